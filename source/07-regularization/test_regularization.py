"""The public suite of 07-regularization. Run it with pytest, or with `chainrule check`.

Dropout is judged by its properties, so any way of drawing the mask passes. A right answer fails a statistical test
here less than once in 10¹¹ times.
"""

import math

import numpy as np

from chainrule.suite import BY_HAND, MANY, Case, Wrong, as_array, as_parts, exercise, require, require_close


def near(values, target):
    return np.allclose(values, target, rtol=2e-5, atol=0)


def networks(draw):
    for sizes in draw.sizes(3):
        yield Case(layers=draw.layers(sizes), lam=draw.rate())
    yield Case(layers=draw.layers([2, 3, 2, 4, 1]), lam=draw.rate(1.2, 1.9))
    yield Case(layers=draw.layers([3, 2]), lam=draw.rate()).edge("a single layer")
    whole = [(draw.integers(1, 9, 2, 3), draw.integers(1, 9, 2, 1))]
    yield Case(layers=whole, lam=draw.rate()).edge("integer input")
    yield Case(layers=draw.layers([1] * 13), lam=draw.rate()).edge("a network of 12 layers")
    wide = [(draw.blocks(MANY, 1), draw.blocks(MANY, 1)), (draw.blocks(1, MANY), draw.normal(1, 1))]
    yield Case(layers=wide, lam=draw.rate()).edge("a wide layer")


@exercise(points=2, hints=["The result is one number. Which arrays of each layer add to it, and which do not?"])
def test_l2_penalty(draw):
    yield from networks(draw)


@exercise(
    points=1,
    returns=("dW", "db"),
    without=BY_HAND,
    hints=["How many terms of the sum contain one given weight?", "How does the penalty change when a bias does?"],
)
def test_l2_penalty_grad(draw):
    yield from networks(draw)


def surprise(share, chance, count):
    """By Chernoff's bound, a share this far from `chance` turns up less than exp(-surprise) of the time."""
    pairs = (share, chance), (1 - share, 1 - chance)
    return count * sum(seen * math.log(seen / due) for seen, due in pairs if seen)


def require_rate(mask, p):
    share = float(mask.mean())
    if surprise(share, 1 - p, mask.size) < 27:
        return
    found = f"With p_drop = {p} you keep {share:.0%} of {mask.size} elements, but about {1 - p:.0%} should survive."
    bell = "That is what a threshold on normal random numbers gives. Only for uniform ones is it a probability."
    suspects = [
        (p, "keep-and-drop-confused", "p_drop is the chance of being dropped, not of being kept."),
        (0.5, "rate-fixed", "The share has to follow p_drop."),
        ((1 + math.erf((1 - p) / math.sqrt(2))) / 2, "normal-not-uniform", bell),
        ((1 - math.erf(p / math.sqrt(2))) / 2, "normal-not-uniform", bell),
    ]
    fitting = {(id, reason) for chance, id, reason in suspects if surprise(share, chance, mask.size) < 8}
    if len(fitting) == 1:
        ((id, reason),) = fitting
        raise Wrong(f"{found} {reason}", id)
    raise Wrong(found)


def require_gain(gain, p):
    """`gain` is out / A for each survivor."""
    if near(gain * (1 - p), 1):
        return
    for value, id, message in (
        (1, "not-rescaled", "Your survivors keep their size, so the mean signal falls. They have to make up for it."),
        (1 / p, "keep-and-drop-confused", "You rescale by the chance of being dropped. Which share survives?"),
        (1 + p, "rescaled-by-one-plus-p", "You scale by 1 + p_drop, which is too little. Work out the expected value."),
        (p, "rescaled-by-p", "You scale the survivors by p_drop. They have to grow, to make up for the others."),
        (1 - p, "rescaled-down", "You make the survivors smaller. They have to grow, to make up for the others."),
    ):
        require(not near(gain, value), message, id)
    raise Wrong(f"With p_drop = {p}, your survivors are not scaled so that each element's expected value is unchanged.")


def judge_mask(result, case):
    A, p = case["A"], case["p_drop"]
    out, mask = as_parts(result, "result, (out, mask),", 2)
    out, mask = as_array(out, "out", A.shape), as_array(mask, "mask")
    shared = "Every element needs a draw of its own, so that each sample meets a different thinned network."
    if case["training"] and mask.shape != A.shape and mask.shape in (A.shape[:1], (len(A), 1), (1, A.shape[1])):
        raise Wrong(f"Your mask has shape {mask.shape}, but A has {A.shape}. {shared}", "mask-shared")
    mask = as_array(mask, "mask", A.shape)
    if not case["training"]:
        require((out != 0).all(), "You drop units although training is False. Then all of them work.", "always-drops")
        if not near(out, A):
            message = "You scale down when training is False, as the original dropout did. Inverted dropout does all"
            require(not near(out, A * (1 - p)), f"{message} its scaling in training.", "scaled-at-test-time")
            raise Wrong("When training is False, your out should equal A.")
        require((mask == 1).all(), "When training is False, your mask should be all ones.")
        return
    kept = mask != 0
    if not (mask[kept] == 1).all():
        message = "Your mask includes the scale factor. Some libraries store it so, but here it holds only 0 and 1."
        require(not near(mask[kept] * (1 - p), 1), message, "scale-inside-mask")
        raise Wrong("Your mask should hold only 0 and 1.")
    if (silent := A == 0).any():
        require(
            0 < kept[silent].mean() < 1,
            "Where A is 0, as it often is after a ReLU, your mask is the same everywhere. The mask records the "
            "draws, and cannot be read off the output: an element can survive and still be 0.",
            "mask-from-output",
        )
        kept &= ~silent
    if not np.array_equal(out != 0, kept):
        require(not np.array_equal(out == 0, kept), "Your mask has its 1s at the dropped elements.", "mask-inverted")
        unused = "Your mask has zeros, but your out has none. Either the mask is not applied, or a term is added after."
        require((out == 0).any(), unused, "mask-not-applied")
        message = "The zeros of your out are not those of your mask. The backward pass needs the very mask you used."
        raise Wrong(message, "mask-not-the-one-used")
    if p == 0:
        require(kept.all() and near(out, A), "With p_drop = 0 nothing is dropped, so out should equal A.")
        return
    require_gain(out[kept] / A[kept], p)
    if min(A.shape) >= 40:
        # A row or a column has any given count less than one time in five, and there are at least 40 of each.
        alike = any(np.ptp(kept.sum(axis=axis)) == 0 for axis in (0, 1))
        message = f"Every row, or every column, of your mask keeps exactly the same number. {shared}"
        require(not (alike and 0 < kept.mean() < 1), message, "mask-shared")
        require_rate(mask, p)


def is_repeated(A):
    return A.shape == (2, 5)


def dropped(answer, A, p_drop, rng, training):
    """One mask cannot show whether its count was left to chance, so one small case is run many times."""
    if is_repeated(A):
        return [answer(A.copy(), p_drop, rng, training) for _ in range(30)]
    return answer(A, p_drop, rng, training)


def judge_dropout(result, case):
    if not is_repeated(case["A"]):
        judge_mask(result, case)
        return
    results = as_parts(result, "result", 30)
    for each in results:
        judge_mask(each, case)
    require(
        len({np.count_nonzero(mask) for _, mask in results}) > 1,
        "In 30 calls, you drop exactly the same number of elements every time. Each element takes its chance "
        "independently of the others, so that number has to vary.",
        "count-fixed",
    )


@exercise(
    points=3,
    probe=dropped,
    judge=judge_dropout,
    shapes={"A": "n m"},
    hints=[
        "How likely is a uniform random number in [0, 1) to fall below p?",
        "Work out the expected value of one element after masking. What factor restores it?",
    ],
)
def test_dropout_forward(draw):
    def case(A, p_drop, training=True):
        return Case(A=A, p_drop=p_drop, rng=draw.rng(), training=training)

    for n, m in draw.sizes(2):
        yield case(draw.normal(n + 2, m + 2), draw.rate(0.2, 0.35))
    yield case(draw.normal(4, 6), draw.rate(0.25, 0.4), training=False)
    yield case(draw.normal(5, 5), draw.rate(0.6, 0.8), training=False)
    # Short numbers keep these two small in the key.
    yield case(draw.integers(1, 9, 50, 64) - 4.5, draw.rate(0.66, 0.7))
    yield case(draw.integers(1, 9, 70, 48) - 4.5, draw.rate(0.2, 0.24))
    yield case(draw.normal(3, 4), 0.0).edge("p_drop = 0")
    yield case(draw.integers(1, 9, 8, 12) * (np.arange(12) % 2) / 2, draw.rate(0.42, 0.45)).edge("inputs of exactly 0")
    yield case(draw.normal(2, 5), draw.rate(0.3, 0.45)).edge("repeated calls")
    yield case(draw.integers(1, 9, 4, 7), draw.rate(0.21, 0.24)).edge("integer input")


def judge_dropout_backward(result, case):
    dA, kept = as_array(result, "dA"), case["mask"] != 0
    if dA.shape == kept.shape:
        passed = dA != 0
        explained = passed.all() or not passed.any() or (passed == kept).all() or (passed != kept).all()
        gain = (case.expected / case["dout"])[kept][0]
        require(
            explained or not near(dA[passed] / case["dout"][passed], gain),
            "Your zeros are not where the mask has them. The gradient has to go back through "
            "the same thinned network that the signal came through.",
            "new-mask",
        )
    require_close(result, case.expected, "dA")


@exercise(
    points=2,
    judge=judge_dropout_backward,
    returns="dA",
    shapes={"dout": "n m"},
    hints=["With the mask fixed, each output is its input times a constant. Which constant?"],
)
def test_dropout_backward(draw):
    def mask(n, m):
        return draw.random.permutation(np.arange(n * m) % 3 > 0).reshape(n, m)

    for n, m in draw.sizes(2):
        yield Case(dout=draw.normal(n + 1, m + 1), mask=mask(n + 1, m + 1).astype(float), p_drop=draw.rate())
    yield Case(dout=draw.normal(2, 7), mask=mask(2, 7).astype(float), p_drop=draw.rate(0.6, 0.9))
    yield Case(dout=draw.normal(3, 5), mask=mask(3, 5), p_drop=draw.rate()).edge("a mask of booleans")
    whole = {"dout": draw.integers(1, 9, 3, 5), "mask": mask(3, 5).astype(int)}
    yield Case(**whole, p_drop=draw.rate(0.21, 0.24)).edge("integer input")


@exercise(
    points=2,
    returns=("best", "stop"),
    hints=[
        "Walk through the epochs in order, as if the later ones had not happened yet. What must you remember?",
        "An epoch that beats the one before it has not necessarily set a record.",
    ],
)
def test_early_stopping(draw):
    def curve(*ranks):
        """Losses in this order of size, after a falling start of random length."""
        ranks = [*range(max(ranks) + int(draw.integers(1, 4)), max(ranks), -1), *ranks]
        levels = np.cumsum(draw.uniform(0.05, 0.4, max(ranks) + 1)).round(2)
        return levels[ranks].tolist()

    yield Case(losses=curve(1, 2, 3, 4, 0), patience=2)
    yield Case(losses=curve(1, 5, 4, 3, 2, 6, 0), patience=3)
    yield Case(losses=curve(3, 4, 5, 2, 6, 1, 7, 8, 9, 0), patience=3)
    yield Case(losses=curve(0, 1, 2, 3, 4, 5, 6, 7), patience=int(draw.integers(4, 6)))
    yield Case(losses=curve(1, 2, 0, 3), patience=1)
    yield Case(losses=curve(2, 1, 0), patience=2).edge("a loss that never stops falling")
    yield Case(losses=curve(0, 2, 1), patience=4).edge("a run that ends before the patience does")
    yield Case(losses=curve(1, 1, 2, 1, 0), patience=3).edge("a tie with the best loss")
    yield Case(losses=np.cumsum(draw.uniform(1, 3, 5)).round(2).tolist(), patience=2).edge("a best first epoch")
    yield Case(losses=[float(draw.uniform(1, 3))], patience=1).edge("a single epoch")
    dip = np.array(curve(2, 1, 0, 3, 4, 5))
    yield Case(losses=(dip * 1e12).round().tolist(), patience=2).edge("very large losses")
    yield Case(losses=(dip / 1e12).round(14).tolist(), patience=2).edge("very small losses")
    yield Case(losses=(dip - dip.min()).round(2).tolist(), patience=2).edge("a loss of exactly 0")
    yield Case(losses=curve(*range(MANY, 0, -1), 2, 3, 0), patience=2).edge("many epochs")


def units(draw, n, m):
    """Each unit has a centre and a spread of its own."""
    return (draw.normal(n, 1, scale=3) + draw.integers(1, 4, n, 1) * draw.distinct(n, m)).round(2)


def gains(draw, n):
    """Of both signs, and none near 1."""
    return draw.uniform(1.3, 2.8, n, 1) * (-1) ** np.arange(n)[:, None]


def batches(draw):
    """Z, eps and what is unusual about them. eps is large enough for its place in the formula to show."""
    for n, m in draw.sizes(2):
        yield units(draw, n, m), draw.rate(), ""
    yield units(draw, 2, 5), 1e-5, ""
    yield units(draw, 3, 1), draw.rate(), "a single sample"
    yield draw.integers(-9, 9, 2, 5), draw.rate(), "integer input"
    Z = units(draw, 3, 4)
    Z[1] = draw.integers(1, 5)
    yield Z, draw.rate(), "a constant unit"


@exercise(
    points=3,
    returns="out",
    shapes={"Z": "n m"},
    hints=[
        "You did most of this when you standardised the inputs. What is new here?",
        "eps has the units of a variance.",
    ],
)
def test_batchnorm_forward(draw):
    for Z, eps, label in batches(draw):
        yield Case(Z=Z, gamma=gains(draw, len(Z)), beta=draw.normal(len(Z), 1), eps=eps).edge(label)


@exercise(
    points=4,
    returns=("dZ", "dgamma", "dbeta"),
    shapes={"Z": "n m"},
    without=BY_HAND,
    hints=[
        "Start with dbeta and dgamma. Each is shared by all the samples of its row, as a bias is.",
        "Put the lesson's ∂Ẑ/∂Z into the sum over t. Its three terms give three terms, two of them means along a row.",
        "Adding a constant to a row of Z changes nothing. So what must each row of dZ add up to?",
    ],
)
def test_batchnorm_backward(draw):
    for Z, eps, label in batches(draw):
        yield Case(dout=draw.normal(*Z.shape), Z=Z, gamma=gains(draw, len(Z)), eps=eps).edge(label)


@exercise(points=1, hints=["With a momentum of 0.9, which of the two should the result be closer to?"])
def test_running_average(draw):
    for n, _ in draw.sizes(2):
        yield Case(old=draw.normal(n, 1), new=draw.normal(n, 1), momentum=draw.rate(0.6, 0.95))
    old, new = draw.integers(1, 4, 3, 1), draw.integers(5, 9, 3, 1)
    yield Case(old=old, new=new, momentum=draw.rate(0.81, 0.89)).edge("integer input")


@exercise(
    points=2,
    returns="out",
    shapes={"Z": "n m"},
    hints=["The output for one sample must not depend on the others. Which parts of batchnorm_forward did?"],
)
def test_batchnorm_inference(draw):
    for Z, eps, label in batches(draw):
        n = len(Z)
        statistics = {"mean": draw.normal(n, 1), "var": draw.uniform(1.5, 6, n, 1)}
        yield Case(Z=Z, gamma=gains(draw, n), beta=draw.normal(n, 1), **statistics, eps=eps).edge(label)
