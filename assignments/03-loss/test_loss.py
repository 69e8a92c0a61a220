"""The public suite of 03-loss. Run it with pytest, or with `chainrule check`."""

import numpy as np

from chainrule.suite import BY_HAND, Case, arrays, as_array, exercise, require, require_close


@exercise(
    points=1,
    returns="error",
    shapes={"Y_pred": "k m", "Y": "k m"},
    hints=["A prediction that is too high has a positive error.", "Nothing is squared or summed yet."],
)
def test_error(draw):
    yield from arrays(draw)


@exercise(
    points=2,
    returns="loss",
    shapes={"Y_pred": "k m", "Y": "k m"},
    hints=[
        "The outputs of one sample are summed, and the samples are averaged. Those are different axes.",
        "Which entry of the shape is m? And mind your brackets: Python reads 1 / 2 * m from left to right.",
    ],
)
def test_squared_loss(draw):
    yield from arrays(draw)


@exercise(
    points=2,
    returns="dY_pred",
    shapes={"Y_pred": "k m", "Y": "k m"},
    without=BY_HAND,
    hints=[
        "Write out the loss for one output and two samples, and differentiate it by the first prediction.",
        "The loss has two constants. One cancels, and the other stays.",
    ],
)
def test_squared_loss_grad(draw):
    yield from arrays(draw)


def every_class(draw, k, m):
    """Labels in which each class appears, in no order."""
    return draw.random.permutation([*range(k), *draw.integers(0, k - 1, m - k)])


@exercise(
    points=2,
    returns="Y",
    shapes={"labels": "m"},
    hints=[
        "Start from the shape. Samples are columns, and a class needs its row even if no sample has it.",
        "For sample s, just one element is not 0. What are its row and its column?",
    ],
)
def test_one_hot(draw):
    for k, m in [(2, 3), (3, 5), (5, 8)]:
        yield Case(labels=every_class(draw, k, m), n_classes=k)
    yield Case(labels=np.roll(np.arange(5), draw.integers(1, 4)), n_classes=5)
    yield Case(labels=draw.integers(0, 3, 1), n_classes=4).edge("a single sample")
    yield Case(labels=every_class(draw, 3, 4), n_classes=6).edge("labels that lack the last classes")
    yield Case(labels=2 * every_class(draw, 2, 5) + 1, n_classes=4).edge("labels that skip some classes")


def allowing_for_a_guard(result, case):
    """A guard may move a probability by 1e-6, which matters more the smaller that probability is."""
    loss, rarest = as_array(result, "loss", ()), case["P"][case["Y"] == 1].min()
    if case["P"].min() == 0:
        require(
            np.isfinite(loss),
            "A probability of exactly 0 makes your loss inf or nan: ln 0 is -inf, and 0 times that is nan. "
            "Keep what goes into the logarithm a little above 0.",
            "log-of-zero",
        )
    if rarest == 0:
        require(loss >= 13.8, f"Your loss is {loss:.6g}, but certain, wrong answers cost at least -ln(1e-6) = 13.8.")
    elif not abs(loss - case.expected) <= 2e-6 / rarest:
        require_close(result, case.expected, "loss")


@exercise(
    points=3,
    returns="loss",
    shapes={"P": "k m", "Y": "k m"},
    judge=allowing_for_a_guard,
    hints=[
        "Each sample adds one term, and you average over the samples, not over all k·m entries.",
        "Guard the probabilities before the logarithm sees them. Afterwards is too late.",
    ],
)
def test_cross_entropy(draw):
    for k, m in draw.sizes(2):
        yield Case(P=draw.probabilities(k, m), Y=draw.targets(k, m))
    yield Case(P=draw.probabilities(4, 1), Y=draw.targets(4, 1)).edge("a single sample")
    yield Case(P=draw.probabilities(3, 4), Y=draw.targets(3, 4).astype(int)).edge("integer targets")
    for label, share in [
        ("a probability of 0 for a wrong class", 1),
        ("a probability of 0 for the true class", 0),
        ("a very small probability", 1e-4),
    ]:
        Y = draw.targets(3, 2)
        yield Case(P=share * Y + (1 - share) * np.roll(Y, 1, axis=0), Y=Y).edge(label)


def logits(draw):
    for k, m in draw.sizes(2):
        yield Case(Z=draw.normal(k, m), Y=draw.targets(k, m))
    yield Case(Z=draw.normal(4, 1), Y=draw.targets(4, 1)).edge("a single sample")
    yield Case(Z=draw.integers(-3, 3, 3, 4), Y=draw.targets(3, 4).astype(int)).edge("integer input")
    yield Case(Z=draw.logits(997, 3, 2), Y=draw.targets(3, 2)).edge("logits near 1000")
    yield Case(Z=draw.logits(-997, 3, 2), Y=draw.targets(3, 2)).edge("logits near -1000")
    yield Case(Z=draw.logits(np.array([997, 0, -997]), 2, 3), Y=draw.targets(2, 3)).edge("columns that lie 1000 apart")
    for label, offset in [("above", 997), ("below", -997)]:
        Y = draw.targets(3, 2)
        yield Case(Z=draw.logits(offset * (2 * Y - 1), 3, 2), Y=Y).edge(f"a true class far {label} the others")


@exercise(
    points=4,
    returns="loss",
    shapes={"Z": "k m", "Y": "k m"},
    hints=[
        "Do not go by way of the probabilities: once one has rounded to 0, its logarithm is lost.",
        "Shifting a column of logits changes neither P nor ln P. Shift both terms of the formula alike.",
        "With the right shift the sum lies between 1 and k, so its logarithm needs no guard.",
    ],
)
def test_softmax_cross_entropy(draw):
    yield from logits(draw)


@exercise(
    points=3,
    returns="dZ",
    shapes={"Z": "k m", "Y": "k m"},
    without=BY_HAND,
    hints=[
        "The derivative of ln u is u′ / u. Where have you seen the ratio that this gives?",
        "Test yourself: each column should sum to 0, and only the true class should be negative.",
        "Overflow is still a danger, and the loss is still a mean.",
    ],
)
def test_softmax_cross_entropy_grad(draw):
    yield from logits(draw)


def guesses(draw, k, m, wrong):
    """Predictions and labels, of which exactly `wrong` disagree."""
    labels = every_class(draw, k, m)
    misses = draw.random.permutation(m) < wrong
    return {"predicted": (labels + misses * draw.integers(1, k - 1, m)) % k, "labels": labels}


@exercise(
    points=1,
    returns="accuracy",
    shapes={"predicted": "m", "labels": "m"},
    hints=[
        "A prediction is right or wrong: being close counts for nothing.",
        "In arithmetic, True is 1 and False is 0.",
    ],
)
def test_accuracy(draw):
    for k, m, wrong in [(3, 4, 1), (2, 7, 5), (5, 11, 4), (4, 13, int(draw.integers(1, 5)))]:
        yield Case(**guesses(draw, k, m, wrong))
    yield Case(**guesses(draw, 3, 5, 0)).edge("predictions that are all right")
    yield Case(**guesses(draw, 3, 5, 5)).edge("predictions that are all wrong")
    label = draw.integers(0, 3, 1)
    yield Case(predicted=label.copy(), labels=label).edge("a single sample")


@exercise(
    points=2,
    returns="counts",
    shapes={"predicted": "m", "labels": "m"},
    hints=[
        "Each sample adds 1 to one cell. Which of its two classes picks the row?",
        "With arrays as indices, += counts a repeated cell only once. A plain loop has no such trap.",
    ],
)
def test_confusion_matrix(draw):
    # An odd number of misses cannot make a symmetric matrix.
    for k, m, wrong in [(2, 5, 1), (3, 10, 5), (4, 17, 7)]:
        yield Case(**guesses(draw, k, m, wrong), n_classes=k)
    yield Case(predicted=draw.integers(0, 1, 1), labels=np.array([2]), n_classes=3).edge("a single sample")
    yield Case(**guesses(draw, 2, 6, 3), n_classes=4).edge("samples that lack the last classes")
    gaps = {name: 2 * classes for name, classes in guesses(draw, 2, 6, 3).items()}
    yield Case(**gaps, n_classes=3).edge("samples that skip a class")
