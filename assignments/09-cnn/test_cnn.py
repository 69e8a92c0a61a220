"""The public suite of 09-cnn. Run it with pytest, or with `chainrule check`."""

from functools import partial

import numpy as np

from chainrule.suite import BY_HAND, MANY, Case, as_array, exercise, require, require_close
from chainrule.suite.archives import read_arrays, require_arrays, require_finite
from chainrule.teaching.digit_reader import measure
from chainrule.teaching.digits import VALIDATION, validation_digits

IMAGES = "m C H W"
TIES = "tied maxima"


def plateaus(draw, *shape):
    """2 × 2 blocks, each with a height of its own that at least two of its pixels reach."""
    drops = np.zeros((*shape, 4))
    drops[..., 2:] = draw.integers(0, 2, *shape, 2) / 10
    drops = draw.random.permuted(drops, axis=-1)
    blocks = (draw.distinct(*shape, 1) - drops).round(2)
    blocks[0, 0, 0, 0] = 0
    return np.block(
        [[blocks[..., i, j, :].reshape(*shape[:2], 2, 2) for j in range(shape[3])] for i in range(shape[2])]
    )


def pools(draw):
    """Images, the rows and columns of their output, size, stride, and what is unusual about them."""
    yield draw.distinct(1, 1, 2, 4), (1, 2), 2, 2, ""
    yield draw.distinct(1, 1, 4, 4), (2, 2), 2, 2, ""
    yield draw.distinct(2, 3, 4, 6), (2, 3), 2, 2, ""
    yield draw.distinct(*draw.random.permutation([2, 3]), 9, 6), (3, 2), 3, 3, ""
    # The middle pixel wins every window.
    peaked = draw.distinct(1, 2, 3, 3)
    peaked[:, :, 1, 1] = draw.uniform(4, 6, 1, 2)
    yield peaked, (2, 2), 2, 1, ""
    yield draw.distinct(2, 2, 5, 7), (2, 3), 3, 2, ""
    # The large batch is made from the smallest one, and an answer with loops visits every pixel of it.
    yield draw.distinct(2, 2, 2, 4), (1, 2), 2, 2, ""
    yield (draw.distinct(1, 2, 4, 2) - 5).round(2), (2, 1), 2, 2, "windows that are entirely negative"
    yield (draw.distinct(1, 1, 2, 4) * 20 - 50).round() * 1e11, (1, 2), 2, 2, "values that are hugely negative"
    yield draw.distinct(2, 1, 5, 7), (2, 3), 2, 2, "a stride that leaves a remainder"
    yield draw.distinct(1, 2, 6, 8), (2, 3), 2, 3, "a stride that is larger than the window"
    yield draw.distinct(2, 3, 3, 3), (1, 1), 3, 2, "a window as large as the image"
    yield draw.random.permutation(32).reshape(2, 1, 4, 4) - 9, (2, 2), 2, 2, "integer input"
    yield plateaus(draw, 1, 2, 2, 3), (2, 3), 2, 2, TIES
    yield plateaus(draw, 2, 1, 2, 2), (3, 3), 2, 1, TIES
    yield draw.distinct(1, 1, 70, 2), (35, 1), 2, 2, "a tall image"
    yield draw.distinct(1, 1, 2, 70), (1, 35), 2, 2, "a wide image"


@exercise(
    points=3,
    returns="P",
    shapes={"X": IMAGES},
    hints=[
        "The windows lie where those of a convolution without padding would.",
        "A window of all samples and channels at once has four axes. Over which of them is the maximum taken?",
    ],
)
def test_max_pool_forward(draw):
    for X, _, size, stride, edge in pools(draw):
        yield Case(X=X, size=size, stride=stride).edge(edge)


def any_sharing(result, case):
    if case.label != TIES:
        require_close(result, case.expected, "dX")
        return
    # The key shares equally, so it marks every maximum. Pixels that tie have the same value, and form a group.
    X, got = case["X"], as_array(result, "dX", case["X"].shape)
    strays = ~(np.abs(got) < 1e-5) & (case.expected == 0)
    require(not strays.any(), f"Your dX{np.argwhere(strays)[:1].ravel().tolist()} is not 0, but it wins no window.")
    for value in np.unique(X):
        yours, due = got[value == X].sum(), case.expected[value == X].sum()
        message = f"The pixels that tie at {value:g} get {yours:.6g} in all, but their windows hand back {due:.6g}."
        require(abs(yours - due) <= 5e-5 * (1 + due), message)


@exercise(
    points=5,
    returns="dX",
    shapes={"dout": "m C H_out W_out", "X": IMAGES},
    judge=any_sharing,
    without=BY_HAND,
    hints=[
        "Visit the same windows as in the forward pass. In each, find where the maximum is.",
        "One pixel can win two windows that overlap. What should it get then?",
        "Try a window of four equal numbers. What do your four gradients add up to?",
    ],
)
def test_max_pool_backward(draw):
    for X, output, size, stride, edge in pools(draw):
        shape = (*X.shape[:2], *output)
        # Gradients of one sign cannot cancel, and so hide a maximum from the judge.
        dout = draw.uniform(0.5, 3, *shape) if edge == TIES else draw.normal(*shape)
        yield Case(dout=dout, X=X, size=size, stride=stride).edge(edge)


def batches(draw):
    for shape in [(2, 1, 2, 3), (2, 3, 4, 5), (4, 2, 3, int(draw.integers(5, 7))), (3, 3, 3, 3), (4, 1, 2, 2)]:
        yield shape, ""
    yield (1, 2, 3, 2), "a single sample"
    yield (3, 2, 1, 1), "images of one pixel"


@exercise(
    points=2,
    returns="A",
    shapes={"X": IMAGES},
    hints=[
        "Try two tiny images, one of ones and one of twos. Does each column hold one image?",
        "reshape keeps the numbers in their order, and fills rows first. Where does that put one sample?",
    ],
)
def test_flatten(draw):
    for shape, edge in batches(draw):
        yield Case(X=draw.distinct(*shape)).edge(edge)


@exercise(
    points=2,
    returns="X",
    hints=["Which steps did your flatten take?", "To undo several steps, begin with the last."],
)
def test_unflatten(draw):
    for (m, C, H, W), edge in batches(draw):
        yield Case(A=draw.distinct(C * H * W, m), shape=(m, C, H, W)).edge(edge)
    yield Case(A=draw.blocks(2, MANY), shape=(MANY, 1, 1, 2)).edge("a large batch")
    yield Case(A=draw.blocks(MANY, 2), shape=(2, MANY // 2, 2, 1)).edge("many channels")


# The capstone. The grader runs the network on digits that are not here.

NAMES = ("K1", "b1", "K2", "b2", "W3", "b3")
MOST_FILTERS, LARGEST_KERNEL = (32, 64), 7


def well_formed(result, case):
    arrays = require_arrays(result, NAMES)

    def require_shape(name, fits, wanted):
        require(fits, f"Your {name} has shape {arrays[name].shape}, but it should be {wanted}.", "weights-shape")

    channels, sides = 1, np.array([28, 28])
    for layer, most in enumerate(MOST_FILTERS, 1):
        K = arrays[f"K{layer}"]
        fits = K.ndim == 4 and K.size and K.shape[1] == channels and len(K) <= most
        wanted = f"(F, {channels}, kh, kw), with F up to {most} and a kernel of up to {LARGEST_KERNEL} each way"
        require_shape(f"K{layer}", fits and max(K.shape[2:]) <= LARGEST_KERNEL, wanted)
        require_shape(f"b{layer}", arrays[f"b{layer}"].shape == (len(K),), (len(K),))
        channels, sides = len(K), (sides - K.shape[2:] + 1) // 2
    dense = (10, channels * int(sides.prod()))
    require_shape("W3", arrays["W3"].shape == dense, f"{dense} to follow your two convolutions")
    require_shape("b3", arrays["b3"].shape == (10, 1), (10, 1))
    require_finite(arrays)


def by_validation(result, case):
    share, report = measure(result, *validation_digits(), "validation", case["half"])
    # Never quite 0: a perfect score still leaves room for doubt.
    error = np.sqrt(max(share * (1 - share), 1 / VALIDATION) / VALIDATION)
    report += (
        f" That is only an estimate, good to about ±{error:.1%}, of what it reads of the test digits that you do not "
        f"have. All the points need {case['full']:.1%}, and half of them {case['half']:.0%}."
    )
    require(share >= case["full"], report, "accuracy-too-low", minor=share >= case["half"])
    return report


@exercise(
    points=8,
    file="weights.npz",
    probe=partial(read_arrays, NAMES, 4),
    judge=well_formed,
    estimate=by_validation,
    hints=[
        "Does every line of the finite-difference test agree? Start at the first one that does not.",
        "Going back through one block takes three steps. Which array went into the pooling, and which into the ReLU?",
        "If the gradients agree and the loss is still falling at the end, train for longer.",
    ],
)
def test_weights(draw):
    yield Case(full=0.965, half=0.94)
