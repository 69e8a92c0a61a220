"""The public suite of 06-training. Run it with pytest, or with `chainrule check`.

Random results are judged by their properties, so any way of shuffling passes. A test of whether something was
shuffled at all is made only where a fair shuffle fails it less than once in 10¹¹ times.
"""

import math
from itertools import pairwise

import numpy as np

from chainrule.suite import MANY, Case, Wrong, as_array, as_parts, exercise, require, require_close


def same(one, other):
    return one.shape == other.shape and np.allclose(one, other, rtol=1e-5, atol=1e-5)


def orders_to_spare(sizes):
    """Whether there are so many ways to deal the samples into groups that no given one turns up by chance."""
    ways = math.factorial(sum(sizes)) // math.prod(map(math.factorial, sizes))
    return ways > 1e11 * sum(sizes) * math.factorial(len(sizes))


def in_one_run(group, m):
    """Whether these samples are neighbours in the original order, which may wrap around."""
    members = set(group)
    return sum((s + 1) % m not in members for s in members) <= 1


def traced(parts, case, names):
    """Which of the case's samples each (X, Y) part holds. No two columns of X are alike, so each can be traced."""
    X, Y = case["X"], case["Y"]
    groups = []
    for (X_part, Y_part), (x_name, y_name) in zip(parts, names):
        X_part, Y_part = as_array(X_part, x_name), as_array(Y_part, y_name)
        for part, whole, name in ((X_part, X, x_name), (Y_part, Y, y_name)):
            found = f"Your {name} has shape {part.shape}, but it should have {len(whole)} rows and a column per sample."
            require(part.ndim == 2, found)
            if len(part) < len(whole) and part.shape[1] == whole.shape[1]:
                raise Wrong(f"{found} You cut along the rows, which are features.", "rows-not-columns")
            require(len(part) == len(whole), found)
        counts = f"Your {x_name} has {X_part.shape[1]} columns, but your {y_name} has {Y_part.shape[1]}."
        require(X_part.shape[1] == Y_part.shape[1], counts)
        require(X_part.shape[1] <= X.shape[1], f"Your {x_name} has more columns than X has samples.")
        distances = np.abs(X_part[:, :, None] - X[:, None, :]).max(axis=0)
        if not (distances.min(axis=1) < 1e-4).all():
            ordered = np.abs(np.sort(X_part, axis=0)[:, :, None] - np.sort(X, axis=0)[:, None, :]).max(axis=0)
            mixed = "You shuffle the rows, which puts the features in another order. The samples are the columns."
            require(not (ordered.min(axis=1) < 1e-4).all(), mixed, "rows-not-columns")
            raise Wrong(f"Your {x_name} has a column that is not a column of X. Each sample has to stay in one piece.")
        groups.append(distances.argmin(axis=1))
        require(
            same(Y_part, Y[:, groups[-1]]),
            f"The columns of your {y_name} do not belong to those of your {x_name}, so samples get another's label. "
            "X and Y have to be put in the same order.",
            "labels-shuffled-apart",
        )
    return [group.tolist() for group in groups]


def require_no_repeats(groups):
    used = [s for group in groups for s in group]
    message = (
        "Some samples appear more than once. That happens when indices are drawn with replacement, "
        "or drawn afresh for each part, or when slices overlap. Each sample has exactly one place."
    )
    require(len(used) == len(set(used)), message, "samples-repeated")


def labelled(draw, n, k, m):
    return {"X": draw.distinct(n, m), "Y": draw.distinct(k, m)}


def judge_split(result, case):
    X, m, fraction = case["X"], case["X"].shape[1], case["test_fraction"]
    names = ("X_train", "Y_train", "X_test", "Y_test")
    parts = [as_array(part, name) for part, name in zip(as_parts(result, "result", 4), names)]
    if fraction * m < 1:
        require(
            parts[0].size or not parts[2].size,
            "When the test part rounds to 0 samples, yours gets them all, and none are left for training. "
            "In a slice, -0 is the same as 0: it means the start, not the end.",
            "minus-zero-slice",
        )
        # An empty part need not remember how many rows it would have had.
        parts = [part if part.size else whole[:, :0] for part, whole in zip(parts, (X, case["Y"]) * 2)]
    if len(X) != len(case["Y"]) and [part.shape[:1] for part in parts] == [X.shape[:1]] * 2 + [case["Y"].shape[:1]] * 2:
        message = "You return both parts of X first, as scikit-learn does. Here the order is " + ", ".join(names) + "."
        raise Wrong(message, "results-reordered")
    train, test = traced([parts[:2], parts[2:]], case, [names[:2], names[2:]])
    require_no_repeats([train, test])
    lost = f"Your two parts hold {len(train) + len(test)} of the {m} samples."
    counted = "That is the number of rows, which len() and shape[0] give. The samples are the columns."
    require(len(X) == m or sorted(train + test) != list(range(len(X))), f"{lost} {counted}", "rows-counted")
    require(len(train) + len(test) == m, f"{lost} None may fall between them.", "samples-lost")
    if abs(len(test) - fraction * m) > 1 + 1e-9:
        found = f"Your test part has {len(test)} of {m} samples, but test_fraction = {fraction} asks for about"
        found += f" {fraction * m:.0f}."
        require(abs(len(train) - fraction * m) > 1, f"{found} That share went to training.", "fraction-swapped")
        usual = "a size taken from the number of rows, a fixed share, or a separate draw for each sample"
        raise Wrong(f"{found} The usual causes are {usual}.")
    require(
        not (orders_to_spare([len(train), len(test)]) and in_one_run(test, m)),
        "Your test part is a block of neighbouring samples. Tables are often sorted, so shuffle before you cut.",
        "not-shuffled",
    )


@exercise(
    points=3,
    judge=judge_split,
    shapes={"X": "n m", "Y": "k m"},
    hints=[
        "Do not shuffle the data itself. What else could you shuffle once, and then use for both X and Y?",
        "An array of integers can index an axis. Which axis counts the samples?",
    ],
)
def test_train_test_split(draw):
    for n, k, m in (3, 2, 14), (2, 1, 23), (8, 8, 8):
        yield Case(**labelled(draw, n, k, m), test_fraction=draw.rate(0.2, 0.35), rng=draw.rng())
    yield Case(**labelled(draw, 2, 3, 70), test_fraction=draw.rate(0.3, 0.42), rng=draw.rng())
    yield Case(**labelled(draw, 1, 2, 61), test_fraction=draw.rate(0.58, 0.68), rng=draw.rng())
    X, Y = draw.random.permutation(40).reshape(2, 20), draw.targets(3, 20).astype(int)
    yield Case(X=X, Y=Y, test_fraction=draw.rate(0.2, 0.35), rng=draw.rng()).edge("integer input")
    few = labelled(draw, 2, 3, 5)
    yield Case(**few, test_fraction=draw.rate(0.04, 0.09), rng=draw.rng()).edge("a test part of less than one sample")
    yield Case(**labelled(draw, 1, 1, MANY), test_fraction=draw.rate(0.2, 0.35), rng=draw.rng()).edge("many samples")


NARROW = "features whose deviation is below 1"
TINY = "features whose deviation is below 0.001"


def judge_standardize(result, case):
    names = ("X_train", "X_test")
    train, test = (as_array(part, name, case[name].shape) for part, name in zip(as_parts(result, "result", 2), names))
    constant = np.ptp(case["X_train"], axis=1) == 0
    if constant.any():
        require(
            np.isfinite(train[constant]).all() and np.isfinite(test[constant]).all(),
            "A feature that never varies in X_train has a deviation of 0, and your result for it is not finite.",
        )
        # Every finite value is right for such a feature in the test part.
        test = np.where(constant[:, None], case.expected[1], test)
    if case.label == TINY:
        # A guard weighs heavily here: 1e-5 under the root leaves a tenth of the spread. So only the size is judged.
        require(
            not (train.std(axis=1) < 0.03).any(),
            "A feature with a small deviation stays small. It is not constant, only measured in large units, so it "
            "has to be scaled like any other. Your guard takes too much for 0.",
            "guard-too-wide",
        )
        gain = np.clip(train.std(axis=1, keepdims=True), 0.03, 1.05)
        require_close((train, test), tuple(gain * part for part in case.expected), names, slack=100)
        return
    # Beside a small deviation, a guard of 1e-5 shows more.
    require_close((train, test), case.expected, names, slack=100 if case.label == NARROW else 1)


def measurements(draw, n, m):
    """Each feature has a centre and a spread of its own, and none is near constant."""
    ranks = draw.random.permuted(np.tile(np.arange(m), (n, 1)), axis=1)
    return (draw.normal(n, 1, scale=20) + draw.uniform(8, 20, n, 1) * (ranks + draw.uniform(0, 0.4, n, m))).round(2)


@exercise(
    points=3,
    judge=judge_standardize,
    returns=("X_train", "X_test"),
    shapes={"X_train": "n m", "X_test": "n m_test"},
    hints=[
        "There are only two statistics to compute, each a column. From which of the two tables?",
        "What is the deviation of a constant feature? Any harmless divisor will do for it, since its numerator is 0.",
    ],
)
def test_standardize(draw):
    for n, m_test, m in draw.sizes(3):
        yield Case(X_train=measurements(draw, n, m), X_test=measurements(draw, n, m_test))
    yield Case(X_train=measurements(draw, 3, 5), X_test=measurements(draw, 3, 1)).edge("a single test sample")
    whole = {"X_train": measurements(draw, 2, 5).astype(int), "X_test": measurements(draw, 2, 3).astype(int)}
    yield Case(**whole).edge("integer input")
    yield Case(X_train=(measurements(draw, 2, 4) / 50).round(4), X_test=draw.normal(2, 3)).edge(NARROW)
    tiny = (draw.distinct(2, 1) * 10 + draw.random.permuted([[-8, -2, 3, 7], [-6, -4, 1, 9]], axis=1)) / 1e4
    yield Case(X_train=tiny.round(6), X_test=draw.integers(-9, 9, 2, 2) / 1e4).edge(TINY)
    X_train = measurements(draw, 3, 4)
    X_train[1] = draw.integers(2, 9)
    yield Case(X_train=X_train, X_test=measurements(draw, 3, 2)).edge("a constant feature")


SHORT_SLICES = "There are enough of them, so look at where each slice ends. A slice leaves out its end."


def batches_of(batches, case):
    """Judge one pass through the data, and return the samples in each batch."""
    m, size = case["X"].shape[1], case["batch_size"]
    groups = traced(batches, case, [(f"X_b of batch {i}", f"Y_b of batch {i}") for i in range(len(batches))])
    require_no_repeats(groups)
    sizes = [len(group) for group in groups]
    found = f"With {m} samples and batch_size = {size}, your batches have the sizes {sizes}."
    if sum(sizes) < m:
        if sizes == [size] * (m // size):
            raise Wrong(f"{found} The samples left over make a last, shorter batch.", "short-batch-lost")
        require(len(sizes) != 1, f"{found} Only the first batch is there.", "first-batch-only")
        require(len(sizes) < math.ceil(m / size), f"{found} {SHORT_SLICES}", "slices-too-short")
        raise Wrong(f"{found} Every sample has to be in one. Check how many batches you count, and along which axis.")
    require(all(sizes), f"{found} When no samples are left over, there is no further batch.", "empty-batch")
    if not all(each == size for each in sizes[:-1]) or sizes[-1] > size:
        require(len(sizes) != size, f"{found} batch_size counts samples, not batches.", "size-taken-as-count")
        raise Wrong(f"{found} All but the last should have exactly batch_size, and the last no more.", "uneven-batches")
    require(
        not (orders_to_spare(sizes) and all(in_one_run(group, m) for group in groups)),
        "Each of your batches is a block of neighbouring samples. Shuffle the samples before you cut them up.",
        "not-shuffled",
    )
    return groups


def judge_minibatches(result, case):
    batches_of([as_parts(pair, f"batch {i}", 2) for i, pair in enumerate(as_parts(result))], case)


@exercise(
    points=3,
    judge=judge_minibatches,
    shapes={"X": "n m", "Y": "k m"},
    hints=[
        "Shuffle once, as you did for the split. Then there are several cuts instead of one.",
        "A slice that runs past the end of an array is not an error. What does it give?",
    ],
)
def test_minibatches(draw):
    for n, k, m, size in (3, 2, 12, 4), (2, 1, 40, 8), (6, 6, 6, 2), (2, 3, 7, 1):
        yield Case(**labelled(draw, n, k, m), batch_size=size, rng=draw.rng())
    for m in 11, int(draw.integers(36, 39)):
        yield Case(**labelled(draw, 2, 3, m), batch_size=5, rng=draw.rng()).edge("a short last batch")
    yield Case(**labelled(draw, 3, 2, 5), batch_size=8, rng=draw.rng()).edge("fewer samples than one batch")
    yield Case(**labelled(draw, 1, 1, 2 * MANY), batch_size=MANY, rng=draw.rng()).edge("large batches")


def watched(train, layers, X, Y, *options):
    """Train on a toy loss, and note what it was asked each time and what it said."""
    calls = []

    def loss_and_grads(layers, X_b, Y_b):
        now = [(np.array(W, float), np.array(b, float)) for W, b in layers]
        X_b, Y_b = np.array(X_b, float), np.array(Y_b, float)
        shift = np.sin(X_b).sum() + np.cos(Y_b).sum()
        loss = float(sum((2 * part + np.sin(part + shift) + 9).sum() for layer in now for part in layer))
        grads = [(2 + np.cos(W + shift), 2 + np.cos(b + shift)) for W, b in now]
        # Asking the same thing twice in a row is harmless.
        if not (calls and loss == calls[-1][3] and np.array_equal(X_b, calls[-1][1])):
            calls.append((now, X_b, Y_b, loss, grads))
        return loss, [(dW.copy(), db.copy()) for dW, db in grads]

    return train(layers, X, Y, loss_and_grads, *options), calls


def flat(layers, like, name):
    """Every weight in one array, and every bias in another."""
    pairs = [as_parts(pair, f"{name}[{k}]", 2) for k, pair in enumerate(as_parts(layers, name, len(like)))]
    return [
        np.concatenate(
            [as_array(pair[i], f"{letter} of {name}[{k}]", like[k][i].shape).ravel() for k, pair in enumerate(pairs)]
        )
        for i, letter in enumerate("Wb")
    ]


def record_of(result, case, second):
    """What was returned, and the calls to loss_and_grads: the layers, the batch, the loss and the gradients of each."""
    returned, calls = as_parts(result, "result", 2)
    require(returned is not None, "Your function returns nothing. Is its `return` missing?", "no-return")
    layers, losses = as_parts(returned, f"result, (layers, {second}),", 2)
    calls = [as_parts(call, "call", 5) for call in as_parts(calls)]
    require(calls, "Your function never calls loss_and_grads.")
    like = case["layers"]
    states = [*(flat(call[0], like, "layers") for call in calls), flat(layers, like, "layers")]
    grads = [flat(call[4], like, "grads") for call in calls]
    return (
        states,
        grads,
        [call[1:3] for call in calls],
        [float(as_array(call[3], "loss", ())) for call in calls],
        losses,
    )


def require_descent(states, grads, case):
    """Between one call and the next, every parameter has moved downhill by lr per unit of its gradient."""
    start, lr = flat(case["layers"], case["layers"], "layers"), case["lr"]
    require(all(map(same, states[0], start)), "Your first call to loss_and_grads should get the layers you were given.")
    for step, ((before, after), slopes) in enumerate(zip(pairwise(states), grads), 1):
        rate_W, rate_b = ((old - new) / slope for old, new, slope in zip(before, after, slopes))

        def moved(W, b, rate_W=rate_W, rate_b=rate_b):
            return np.allclose(rate_W, W, rtol=0, atol=2e-5) and np.allclose(rate_b, b, rtol=0, atol=2e-5)

        if moved(lr, lr):
            continue
        if all(map(same, after, start)):
            where = "you return" if step == len(grads) else "loss_and_grads gets"
            message = f"After minibatch {step}, the layers that {where} are the ones you started with."
            raise Wrong(f"{message} Each step has to build on the one before.", "progress-discarded")
        require(not moved(-lr, -lr), "You step along the gradient, and that is the way uphill.", "gradient-added")
        require(not moved(lr, 0), "Your weights move, but your biases stay. They have gradients too.", "biases-frozen")
        require(not moved(lr, 1), "Your biases move by their whole gradient. lr scales it too.", "biases-without-rate")
        if moved(rate_W[0], rate_W[0]) and abs(rate_W[0]) > 1e-4:
            found = f"Your step is {rate_W[0]:.4g} times the gradient, but lr is {lr}."
            raise Wrong(f"{found} The gradient is a mean over the batch already, so only lr scales it.", "wrong-rate")
        raise Wrong(f"After minibatch {step}, your layers are not one gradient-descent step on from the ones before.")


def require_mean_loss(got, losses, groups, name):
    got = as_array(got, name, ())
    means = np.mean(losses), np.average(losses, weights=[len(group) for group in groups])
    if not any(same(got, mean) for mean in means):
        found = f"Your {name} is {got:.6g}, but the mean over the minibatches is {means[0]:.6g}."
        for value, id, reason in (
            (losses[-1], "last-loss-only", "That is the loss of the last minibatch alone."),
            (sum(losses), "losses-summed", "That is their sum."),
            (
                sum(losses) / sum(map(len, groups)),
                "losses-divided-by-m",
                "Each loss is a mean over its samples already.",
            ),
            (losses[0], "first-loss-only", "That is the loss of the first minibatch alone."),
            (
                sum(losses) / max(len(losses) - 1, 1),
                "batches-miscounted",
                "You divide by one less than their number. A short last batch counts too, and so does batch 0.",
            ),
        ):
            require(not same(got, np.asarray(value)), f"{found} {reason}", id)
        raise Wrong(found)


def require_minibatches_used(batches, case):
    whole = [np.shape(as_array(X_b, "X_b")) == case["X"].shape for X_b, _ in batches]
    message = "You give loss_and_grads all the samples at once. Each step should see one minibatch only."
    require(case["batch_size"] >= case["X"].shape[1] or not all(whole), message, "whole-data-each-step")
    require(case["batch_size"] >= case["X"].shape[1] or not any(whole), "Call loss_and_grads on minibatches only.")


def judge_epoch(result, case):
    states, grads, batches, losses, loss = record_of(result, case, "loss")
    require_minibatches_used(batches, case)
    groups = batches_of(batches, case)
    require_descent(states, grads, case)
    require_mean_loss(loss, losses, groups, "loss")


def training_runs(draw):
    for sizes, m, batch_size in ((2, 3, 1), 12, 4), ((3, 2), 11, 3), ((2, 2, 2, 2), 37, 8), ((2, 1), 5, 9):
        layers = draw.layers(sizes)
        data = labelled(draw, sizes[0], sizes[-1], m)
        label = "fewer samples than one batch" if m < batch_size else ""
        yield {"layers": layers, **data, "lr": draw.rate(), "batch_size": batch_size}, label
    large = {"layers": draw.layers([1, 1]), **labelled(draw, 1, 1, MANY), "lr": draw.rate(), "batch_size": MANY // 2}
    yield large, "many samples"


@exercise(
    points=4,
    probe=watched,
    judge=judge_epoch,
    hints=[
        "For each minibatch there are three things to do: ask, step, and make a note of the loss.",
        "Which layers should the second call to loss_and_grads get?",
        "`layers` and `grads` line up pair by pair. Build a new list from them, and leave the old arrays alone.",
    ],
)
def test_train_epoch(draw):
    for run, label in training_runs(draw):
        yield Case(**run, rng=draw.rng()).edge(label)


def judge_fit(result, case):
    states, grads, batches, losses, history = record_of(result, case, "losses")
    require_minibatches_used(batches, case)
    epochs, count = case["epochs"], math.ceil(case["X"].shape[1] / case["batch_size"])
    if len(batches) != epochs * count:
        ran = f"You run {len(batches) // count} of {epochs} epochs. Check where your loop starts, ends and returns."
        require(len(batches) % count, ran, "wrong-epoch-count")
        raise Wrong(f"You take {len(batches)} steps, but {epochs} epochs of {count} minibatches make {epochs * count}.")
    spans = [slice(epoch * count, (epoch + 1) * count) for epoch in range(epochs)]
    passes = [batches_of(batches[span], case) for span in spans]
    require_descent(states, grads, case)
    require(
        not (epochs > 1 and orders_to_spare([len(group) for group in passes[0]]) and passes[0] == passes[1]),
        "Two epochs see the very same minibatches. Each epoch needs a fresh shuffle from the same running `rng`.",
        "same-order-every-epoch",
    )
    history = as_array(history, "losses")
    found = f"Your losses should have one entry per epoch, {epochs} here, but"
    require(history.ndim or epochs == 1, f"{found} you return a single number.", "no-history")
    require(history.size == epochs, f"{found} they have {history.size}.")
    for epoch, (got, span, groups) in enumerate(zip(history.ravel(), spans, passes)):
        require_mean_loss(got, losses[span], groups, f"losses[{epoch}]")


@exercise(
    points=2,
    probe=watched,
    judge=judge_fit,
    hints=["You have written nearly all of it already.", "What does one epoch have to hand on to the next?"],
)
def test_fit(draw):
    for (run, label), epochs in zip(training_runs(draw), (3, 2, 2, 4, 1)):
        yield Case(**run, epochs=epochs, rng=draw.rng()).edge(label)


@exercise(
    points=2,
    returns=("w", "v"),
    hints=["There are two assignments, and their order matters.", "Which velocity moves w: the old one or the new?"],
)
def test_momentum_update(draw):
    def rates():
        return {"lr": draw.rate(), "beta": draw.rate(0.6, 0.95)}

    for shape in draw.sizes(2):
        yield Case(w=draw.normal(*shape), g=draw.normal(*shape), v=draw.normal(*shape), **rates())
    yield Case(w=draw.normal(3, 1), g=draw.normal(3, 1), v=np.zeros((3, 1)), **rates()).edge("a start from rest")
    w, g, v = draw.integers(1, 9, 3, 2, 4)
    yield Case(w=w, g=-g, v=v, **rates()).edge("integer input")


@exercise(
    points=3,
    returns=("w", "m", "v"),
    hints=[
        "Take the three lines of the lesson in order: the averages, their corrections, the step.",
        "The corrected averages are for this step only. Which ones does the next step need?",
    ],
)
def test_adam_update(draw):
    # eps is either tiny or comes with a late step, so the form that folds both corrections into lr agrees too.
    def step(shape, t, eps=1e-8, **given):
        g = draw.uniform(0.3, 3, *shape) * np.sign(draw.normal(*shape))
        state = {"w": draw.normal(*shape), "g": g, "m": draw.normal(*shape), "v": draw.uniform(0.2, 3, *shape)}
        betas = {"beta1": draw.rate(0.6, 0.75), "beta2": draw.rate(0.8, 0.88)}
        return Case(**state | given, t=t, lr=draw.rate(), **betas, eps=eps)

    for shape, t in zip(draw.sizes(2), (2, 3, int(draw.integers(4, 9)), 5)):
        yield step(shape, t)
    yield step((3, 2), 1, m=np.zeros((3, 2)), v=np.zeros((3, 2)))
    yield step((2, 3), int(draw.integers(150, 300)), eps=draw.rate()).edge("an eps that is not tiny")
    still = {name: np.zeros((2, 1)) for name in "gmv"}
    yield step((2, 1), 1, **still).edge("a gradient of zero")
