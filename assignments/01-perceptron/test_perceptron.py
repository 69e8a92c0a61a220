"""The public suite of 01-perceptron. Run it with pytest, or with `chainrule check`."""

import numpy as np

from chainrule.suite import MANY, Case, Wrong, as_array, as_parts, exercise, require, require_close


def neurons(draw):
    for n in (2, 3, 5, 4):
        yield Case(w=draw.normal(n, scale=0.8), x=draw.normal(n, scale=0.8), b=draw.rate(0.6, 1.4) * (-1) ** n)
    yield Case(w=draw.normal(1), x=draw.normal(1), b=draw.rate()).edge("a single input")
    yield Case(w=draw.integers(1, 2, 3) * [1, -1, 1], x=draw.integers(1, 2, 3), b=draw.rate()).edge("integer input")


@exercise(
    points=2,
    returns="z",
    shapes={"w": "n", "x": "n"},
    hints=["Each input meets only its own weight, and then n numbers become one.", "The bias is added just once."],
)
def test_weighted_sum(draw):
    yield from neurons(draw)


def aimed(draw, n, sign):
    """Weights and inputs, and their total, which has this sign and is well away from 0."""
    w, x = draw.distinct(n), draw.uniform(1, 2, n) * draw.random.choice([-1, 1], n)
    while sign * (total := float(np.inner(w, x))) < 0.4:
        w = draw.normal(n)
    return w, x, total


@exercise(
    points=2,
    returns="output",
    shapes={"w": "n", "x": "n"},
    hints=[
        "You can use your weighted sum. With a threshold in play, what is left for its bias to do?",
        "What should happen when the sum is exactly the threshold?",
    ],
)
def test_perceptron(draw):
    for n, sign in [(2, 1), (3, -1), (4, 1), (2, -1)]:
        for side in (1, -1):
            w, x, total = aimed(draw, n, sign)
            yield Case(w=w, x=x, threshold=round(total + side * draw.rate(0.05, 0.3), 2))
    w = draw.integers(1, 5, 3)
    yield Case(w=w, x=np.array([1, 0, 1]), threshold=int(w[0] + w[2])).edge("a sum that equals the threshold")
    yield Case(w=w, x=np.array([0, 1, 1]), threshold=int(w[1] + w[2]) - draw.rate()).edge("integer input")
    for side in (1, -1):
        yield Case(w=np.ones(MANY), x=np.ones(MANY), threshold=MANY + side * draw.rate()).edge("many inputs")


@exercise(
    points=2,
    returns="output",
    shapes={"w": "n", "x": "n"},
    hints=["First the weighted sum, then the curve.", "Test yourself: z = 0 should give ½, and a large z nearly 1."],
)
def test_soft_perceptron(draw):
    yield from neurons(draw)
    for sign in (1, -1):
        yield Case(w=sign * draw.uniform(3, 4, 2), x=draw.uniform(3, 4, 2), b=draw.rate()).edge("a sum far from 0")
    yield Case(w=draw.blocks(MANY) / 100, x=draw.blocks(MANY) / 2, b=draw.rate()).edge("many inputs")


CORNERS = [(0, 0), (0, 1), (1, 0), (1, 1)]
TABLES = {"and": [0, 0, 0, 1], "or": [0, 1, 1, 1], "nand": [1, 1, 1, 0], "xor": [0, 1, 1, 0]}


def numbers(value, name, shape=None):
    array = as_array(value, name, shape)
    require(np.isfinite(array).all(), f"Your {name} holds nan or inf.")
    return array


def at_the_corners(w):
    return np.array([0 * w[0], w[1], w[0], w[0] + w[1]])


def require_table(name, outputs):
    wanted, outputs = TABLES[name], [int(output) for output in outputs]
    if outputs != wanted:
        corner = next(corner for corner, one, other in zip(CORNERS, outputs, wanted) if one != other)
        raise Wrong(
            f"For the inputs {', '.join(map(str, CORNERS))} your {name.upper()} gives {outputs}, but it should give "
            f"{wanted}. Work through {corner} by hand."
        )


def has_the_truth_table(result, case):
    name, (w, threshold) = case["name"], as_parts(result, "(w, threshold)", 2)
    totals, threshold = at_the_corners(numbers(w, "w", (2,))), numbers(threshold, "threshold", ())
    if (totals > threshold).tolist() != TABLES[name]:
        require(
            (totals >= threshold).tolist() != TABLES[name],
            f"Your {name.upper()} relies on firing when the sum equals the threshold. The sum has to exceed it.",
            "sum-equals-threshold",
        )
        require(
            (totals > -threshold).tolist() != TABLES[name],
            f"Your {name.upper()} works with the opposite threshold. A threshold changes sign with the weights, "
            "and has the opposite sign to a bias.",
            "bias-for-threshold",
        )
    require_table(name, totals > threshold)


@exercise(
    points=3,
    returns=("w", "threshold"),
    shapes={},
    judge=has_the_truth_table,
    hints=[
        "Try equal weights. List the four sums, and put the threshold in a gap between them.",
        "NAND fires with no input at all, and is silenced by input. What does that say about the signs?",
    ],
)
def test_gate(draw):
    for name in ("and", "or", "nand"):
        yield Case(name=name)


def computes_xor(result, case):
    W1, t1, w2, t2 = (numbers(*pair) for pair in zip(as_parts(result, "result", 4), ("W1", "t1", "w2", "t2")))
    require(
        W1.ndim == 2 and W1.shape[1] == 2 and len(W1),
        f"Your W1 has shape {W1.shape}. It needs a row for each hidden neuron, and a column for each input.",
    )
    t1, w2, t2 = as_array(t1, "t1", (len(W1),)), as_array(w2, "w2", (len(W1),)), as_array(t2, "t2", ())

    def outputs(rows, fires=np.greater, sign=1):
        active = fires(at_the_corners(rows.T), sign * t1)
        return [int(fires(w2[each].sum(), sign * t2)) for each in active]

    if outputs(W1) != TABLES["xor"]:
        require(
            outputs(W1, np.greater_equal) != TABLES["xor"],
            "Your network relies on firing when a sum equals its threshold. The sum has to exceed it.",
            "sum-equals-threshold",
        )
        require(
            outputs(W1, sign=-1) != TABLES["xor"],
            "Your network works with the opposite thresholds. A threshold has the opposite sign to a bias.",
            "bias-for-threshold",
        )
        require(
            len(W1) != 2 or outputs(W1.T) != TABLES["xor"],
            "Your network works with W1 transposed. Each hidden neuron's weights go in a row.",
            "transposed",
        )
        sums, fires = (at_the_corners(W1.T) > t1) @ w2, np.array(TABLES["xor"]) == 1
        require(
            sums[fires].min() <= sums[~fires].max(),
            "Your hidden layer and w2 would do, but t2 does not tell the corners apart. At (0, 0), (0, 1), (1, 0) "
            f"and (1, 1), the output neuron's sums are {sums.round(3).tolist()}. Which of them should exceed t2?",
            "output-threshold",
        )
    require_table("xor", outputs(W1))


@exercise(
    points=3,
    returns=("W1", "t1", "w2", "t2"),
    shapes={},
    judge=computes_xor,
    hints=[
        "Say XOR in words, using only 'and', 'or' and 'not'.",
        "The two corners that fire lie in a strip between two lines. Give each line a hidden neuron.",
    ],
)
def test_xor_network(draw):
    yield Case()


def on_the_border(w, b):
    return not (w.any() or b)


def one_step(answer, w, b, x, y, lr):
    """At z = 0 a neuron may give either answer, so there it is shown both labels."""
    if on_the_border(w, b):
        return [answer(w.copy(), b, x.copy(), label, lr) for label in (0, 1)]
    return answer(w, b, x, y, lr)


def follows_the_rule(result, case):
    try:
        if not on_the_border(case["w"], case["b"]):
            require_close(result, case.expected, ("w", "b"))
            return
        still, (w, b) = case.expected
        moves = 0
        for outcome, moved in zip(as_parts(result, "result", 2), [(-w, -b), (w, b)]):
            try:
                require_close(outcome, still, ("w", "b"))
            except Wrong:
                require_close(outcome, moved, ("w", "b"))
                moves += 1
    except Wrong as wrong:
        if on_the_border(case["w"], case["b"]):
            wrong.message += " At z = 0, try both y = 0 and y = 1."
        raise
    require(
        moves,
        "With all weights 0, so that z = 0, you count both labels as right, and training would never start. "
        "The neuron gives one answer there, so the other label is a mistake.",
        "never-starts",
    )


@exercise(
    points=4,
    returns=("w", "b"),
    shapes={"w": "n", "x": "n"},
    probe=one_step,
    judge=follows_the_rule,
    hints=[
        "First get the neuron's answer, once, with the old weights. Your `perceptron` takes a threshold, not a bias.",
        "y minus that answer is -1, 0 or 1, which covers all three situations.",
        "An operator such as += changes the caller's array. Make a new one.",
    ],
)
def test_perceptron_update(draw):
    # Each z is near 0, so that the bias decides the answer, and one changed weight can overturn it.
    for n, y, side, sign in [(2, 1, -1, 1), (3, 0, 1, -1), (2, 1, 1, -1), (3, 0, -1, 1), (4, 1, -1, -1), (5, 0, 1, 1)]:
        w, x, total = aimed(draw, n, sign)
        yield Case(w=w, b=round(side * draw.rate(0.05, 0.15) - total, 2), x=x, y=y, lr=draw.rate(0.2))
    w, x = draw.integers(1, 3, 3), draw.integers(1, 3, 3)
    yield Case(w=w, b=1, x=x, y=0, lr=draw.rate()).edge("integer input")
    yield Case(w=np.zeros(3), b=0.0, x=draw.normal(3), y=1, lr=draw.rate()).edge("weights that are all 0")


def separates(result, case):
    X, fires = case["X"], case["labels"] == 1
    w, b = as_parts(result, "(w, b)", 2)
    w, b = numbers(w, "w", (len(X),)), numbers(b, "b", ())
    require(
        w.any() or b,
        "Your w and b are still 0. Either no update's result is kept, or at the start, where z = 0, no sample "
        "counts as a mistake.",
        "never-starts",
    )
    heights = np.einsum("j,js->s", w, X) + b

    def splits(high):
        # A sample on the line may belong to either class, as long as the other class keeps off it.
        lowest, highest, rounding = heights[high].min(), heights[~high].max(), 1e-9 * np.abs(heights).max()
        return lowest >= -rounding and highest <= rounding and lowest > highest

    if not splits(fires):
        require(not splits(~fires), "Your line splits the classes, but it fires for class 0.", "classes-swapped")
        misses = np.count_nonzero((heights > 0) != fires)
        raise Wrong(f"Your w = {w.round(3)} and b = {b:.3g} get {misses} of the {fires.size} samples wrong.")


def two_classes(draw, n, m, near_class):
    """Two slabs on one side of the origin, so that no line through the origin separates them."""
    far = np.arange(m) % 2
    points = draw.uniform(-0.7, 0.7, n, m)
    points[0] = np.where(far, draw.uniform(1.6, 1.9, m), draw.uniform(0.2, 0.4, m))
    points[1:, :2] = 0
    rotation, order = np.linalg.qr(draw.random.normal(size=(n, n)))[0], draw.random.permutation(m)
    return {"X": (rotation @ points).round(2)[:, order], "labels": (far ^ near_class)[order]}


@exercise(
    points=4,
    returns=("w", "b"),
    shapes={"X": "n m", "labels": "m"},
    judge=separates,
    hints=[
        "Two loops: one over the epochs, and inside it one over the samples. How many weights do you need?",
        "Looping over an array gives its rows, and the samples are columns.",
        "Your update returns new values. Each step has to start from the result of the one before.",
    ],
)
def test_train_perceptron(draw):
    # By Novikoff's bound the rule makes fewer than 40 mistakes on each of these, in any order.
    for n, m, near_class in [(2, 6, 0), (3, 8, 1), (2, 7, 1), (4, 4, 0)]:
        yield Case(**two_classes(draw, n, m, near_class), lr=draw.rate(0.2), epochs=40)
    # One class has a single sample, at either end, so a loop that misses it cannot succeed.
    for end in (1, -1):
        X, labels = two_classes(draw, 2, 6, 1).values()
        chosen = np.argsort(-labels, kind="stable")[:4][::end]
        yield Case(X=X[:, chosen], labels=labels[chosen], lr=draw.rate(0.2), epochs=40)
    corners = draw.random.permutation(4)
    X, labels = np.transpose(CORNERS)[:, corners], np.array(TABLES["or"])[corners]
    yield Case(X=X, labels=labels, lr=0.375, epochs=40).edge("integer input")
    # Two corners, which the rule tells apart in two epochs. The last few samples alone show the second.
    X, labels = np.diag(draw.uniform(2, 3, 2))[:, [0] * 20 + [1]], np.array([1] * 20 + [0])
    times = MANY // 20
    yield Case(X=X.repeat(times, 1), labels=labels.repeat(times), lr=draw.rate(0.2), epochs=3).edge("a large batch")
