"""Known wrong answers. Each docstring is what the student reads."""

from functools import partial

import numpy as np

from chainrule.authoring.mistakes import Mistake, mistake
from solutions import cnn as right


def pooled(X, size, stride, reduce=np.max, step=None):
    step = step or stride
    P = np.zeros(right.max_pool_forward(X, size, stride).shape)
    for n, c, i, j in np.ndindex(P.shape):
        P[n, c, i, j] = reduce(X[n, c, step * i : step * i + size, step * j : step * j + size])
    return P


@mistake("max_pool_forward")
def maximum_starts_at_zero(X, size, stride):
    """You return 0 for a window that is entirely negative. The maximum is always one of the window's own numbers."""
    return np.maximum(right.max_pool_forward(X, size, stride), 0)


@mistake("max_pool_forward")
def stride_ignored(X, size, stride):
    """Your windows move by one pixel, whatever the stride. The next output's window starts a stride further on."""
    return pooled(X, size, stride, step=1)


@mistake("max_pool_forward")
def stride_taken_as_size(X, size, stride):
    """Your windows always lie side by side. They do only if the stride equals their size: they can also overlap."""
    return right.max_pool_forward(X, size, size)


@mistake("max_pool_forward")
def size_taken_as_stride(X, size, stride):
    """Your windows are as wide as the stride. `size` says how large a window is, and `stride` only how far it moves."""
    return pooled(X, size, stride, lambda window: window[:stride, :stride].max())


@mistake("max_pool_forward")
def average_pooling(X, size, stride):
    """You take the mean of each window. That is average pooling; this layer keeps the largest value."""
    return pooled(X, size, stride, np.mean)


@mistake("max_pool_forward")
def largest_magnitude(X, size, stride):
    """You keep the value that is furthest from 0. The maximum is the highest one, so 1 beats -5."""
    return pooled(X, size, stride, lambda window: max(window.flat, key=abs))


@mistake("max_pool_forward")
def channels_pooled_together(X, size, stride):
    """Your maximum also runs over the channels. Each channel is pooled on its own."""
    P = right.max_pool_forward(X, size, stride)
    return np.broadcast_to(P.max(axis=1, keepdims=True), P.shape)


@mistake("max_pool_forward")
def batch_pooled_together(X, size, stride):
    """You take one maximum over all samples and channels. Only a window's rows and columns are pooled."""
    P = right.max_pool_forward(X, size, stride)
    return np.broadcast_to(P.max(axis=(0, 1)), P.shape)


@mistake("max_pool_forward")
def height_and_width_swapped(X, size, stride):
    """Height and width have changed places. Axis 2 counts rows and axis 3 columns, in the input and output alike."""
    return right.max_pool_forward(X, size, stride).swapaxes(2, 3)


@mistake("max_pool_forward")
def partial_windows_kept(X, size, stride):
    """You also pool windows that stick out of the image. Only those that fit entirely count."""
    return right.max_pool_forward(np.pad(X, [(0, 0), (0, 0), (0, size - 1), (0, size - 1)], "edge"), size, stride)


def regrouped(X, size, stride, split, axes, crop):
    m, C, H, W = X.shape
    rows, columns = H // size, W // size
    X = X[:, :, : rows * size, : columns * size] if crop else X
    return X.reshape(m, C, *({"i": rows, "j": columns, "k": size}[each] for each in split)).max(axis=axes)


reshapes = [
    Mistake(
        "max_pool_forward",
        "reshape-groups-wrong-cells",
        "Your reshape groups pixels that do not form a window: it cuts the numbers up in their stored order. Besides, "
        "no reshape can make windows that overlap.",
        partial(regrouped, split=split, axes=axes, crop=crop),
    )
    for split, axes in [("ijkk", (4, 5)), ("kikj", (2, 4))]
    for crop in (False, True)
]


@mistake("max_pool_forward", "stride-taken-as-size")
def only_by_reshape(X, size, stride):
    """A reshape makes windows that lie side by side and fill the image. Here they can overlap, or leave a remainder."""
    return regrouped(X, size, stride, "ikjk", (3, 5), crop=False)


def first(window):
    return np.arange(window.size).reshape(window.shape) == window.argmax()


def last(window):
    return first(window[::-1, ::-1])[::-1, ::-1]


def every(window):
    return window == window.max()


def equal(window):
    return every(window) / every(window).sum()


def routed(dout, X, size, stride, *, ties, step=None, keep=1, only=lambda n, c, i, j: True, dtype=float):
    """`ties` gives each pixel's share of a window, and `keep` is 0 to overwrite what is there."""
    dX, step = np.zeros(X.shape, X.dtype if dtype is None else dtype), step or stride
    for n, c, i, j in np.ndindex(dout.shape):
        if only(n, c, i, j):
            window = np.s_[n, c, step * i : step * i + size, step * j : step * j + size]
            dX[window] = keep * dX[window] + dout[n, c, i, j] * ties(X[window])
    return dX


def winner_assigned(dout, X, size, stride, *, ties):
    dX = np.zeros(X.shape)
    for n, c, i, j in np.ndindex(dout.shape):
        window = np.s_[n, c, stride * i : stride * i + size, stride * j : stride * j + size]
        shares = ties(X[window])
        dX[window] = np.where(shares, dout[n, c, i, j] * shares, dX[window])
    return dX


def backward(id, message, answer, rules=(first, last, equal)):
    """The same mistake under each right way of breaking ties."""
    return [Mistake("max_pool_backward", id, message, partial(answer, ties=rule)) for rule in rules]


OVERWRITES = "Where windows overlap, a later one replaces what an earlier one handed back. A pixel collects from each."
RETURNS = "Only the first window gets any gradient. Every window has to be visited before you return."
backwards = [
    *backward("assigned-not-accumulated", OVERWRITES, partial(routed, keep=0)),
    *backward("assigned-not-accumulated", OVERWRITES, winner_assigned),
    *backward(
        "stride-ignored",
        "Your windows move by one pixel, whatever the stride. They must be the same windows as in the forward pass.",
        partial(routed, step=1),
    ),
    *backward("returns-inside-the-loop", RETURNS, partial(routed, only=lambda n, c, i, j: i == j == 0)),
    *backward("returns-inside-the-loop", RETURNS, partial(routed, only=lambda *index: not any(index))),
    *backward(
        "returns-inside-the-loop",
        "Only the first row of windows gets any gradient. Every row has to be visited before you return.",
        partial(routed, only=lambda n, c, i, j: i == 0),
    ),
    *backward(
        "dout-ignored",
        "You find the winners, but give each a 1. That is ∂P/∂X; the chain rule also needs the window's own gradient.",
        lambda dout, *rest, ties: routed(np.ones(dout.shape), *rest, ties=ties),
    ),
    *backward(
        "integer-result",
        "With integer X your dX is cut to whole numbers. An array made in the likeness of another takes its type.",
        partial(routed, dtype=None),
    ),
]


@mistake("max_pool_backward")
def every_tie_gets_it_all(dout, X, size, stride):
    """Each of several tied maxima gets the whole gradient, which multiplies it. Together they should get it once."""
    return routed(dout, X, size, stride, ties=every)


@mistake("max_pool_backward", "average-pooling")
def spread_evenly(dout, X, size, stride):
    """You spread the gradient over the whole window, as for average pooling. Only the maximum affects the output."""
    return routed(dout, X, size, stride, ties=lambda window: 1 / window.size)


@mistake("max_pool_backward")
def whole_window_gets_it(dout, X, size, stride):
    """Every pixel of a window gets its gradient. Only the maximum affects the output."""
    return routed(dout, X, size, stride, ties=lambda window: 1)


STIRRED = "The shape is right, but the samples are stirred together. reshape keeps the numbers in their stored order"


def stirred(exercise, ending, answer):
    return Mistake(exercise, "samples-mixed", f"{STIRRED}, {ending}", answer)


mixed = [
    stirred("flatten", "so one image runs along the rows, not down a column.", lambda X: X.reshape(-1, len(X))),
    stirred("unflatten", "which runs along the rows, across all samples.", lambda A, shape: A.reshape(shape)),
]


@mistake("flatten")
def samples_as_rows(X):
    """Each of your samples is a row. The dense layers want one column for each."""
    return X.reshape(len(X), -1)


@mistake("flatten")
def one_long_vector(X):
    """You flatten the whole batch into one vector. Each sample keeps a column of its own."""
    return X.ravel()


FORTRAN = (
    "Each sample is in its column, but its axes are taken in reverse, which is Fortran order. Transposing an array of "
    "four axes reverses all four. In C order the last index changes fastest."
)
CHANNELS_LAST = "Each sample is in its column, but with the channel changing fastest. In C order the last index does."
orders = [
    Mistake("flatten", "fortran-order", FORTRAN, lambda X: X.T.reshape(-1, len(X))),
    Mistake("flatten", "channels-last", CHANNELS_LAST, lambda X: X.transpose(2, 3, 1, 0).reshape(-1, len(X))),
    Mistake("unflatten", "fortran-order", FORTRAN, lambda A, shape: A.reshape(shape[::-1]).T),
]


@mistake("unflatten")
def samples_last(A, shape):
    """Your images are right, but the samples are still on the last axis. Images have them first."""
    return A.reshape(*shape[1:], shape[0])


@mistake("max_pool_forward")
def window_end_from_size(X, size, stride):
    """Your windows start a stride apart, but end a size apart, so they grow. Each ends `size` after its own start."""
    P = right.max_pool_forward(X, size, stride)
    for i, j in np.ndindex(P.shape[2:]):
        P[:, :, i, j] = X[:, :, stride * i : size * (i + 1), stride * j : size * (j + 1)].max(axis=(2, 3))
    return P


def misplaced(id, message, place):
    """The right winner, (u, v) within the window (i, j), and the wrong pixel for it."""

    def answer(dout, X, size, stride):
        dX = np.zeros(X.shape)
        for n, c, i, j in np.ndindex(dout.shape):
            u, v = divmod(X[n, c, stride * i : stride * i + size, stride * j : stride * j + size].argmax(), size)
            dX[n, c, *place(i, j, u, v, stride)] += dout[n, c, i, j]
        return dX

    return Mistake("max_pool_backward", id, message, answer)


misplacements = [
    misplaced(
        "window-corner-left-out",
        "All your gradient lands in the first window. A winner's position counts from its own window's corner, and "
        "dX counts from the image's.",
        lambda i, j, u, v, stride: (u, v),
    ),
    misplaced(
        "corner-without-stride",
        "You find the right winners, but place them as if the windows began one pixel apart. They are a stride apart.",
        lambda i, j, u, v, stride: (i + u, j + v),
    ),
    misplaced(
        "row-and-column-swapped",
        "Within each window, your winner's row and column have changed places. A flat position counts along the rows.",
        lambda i, j, u, v, stride: (stride * i + v, stride * j + u),
    ),
    misplaced(
        "corner-gets-it",
        "Each window's gradient goes to its top left pixel. It belongs to the pixel that holds the maximum.",
        lambda i, j, u, v, stride: (stride * i, stride * j),
    ),
]


@mistake("max_pool_backward")
def one_winner_for_the_batch(dout, X, size, stride):
    """You look for one maximum across all samples and channels. Each of them has its own winner in every window."""
    dX = np.zeros(X.shape)
    for i, j in np.ndindex(dout.shape[2:]):
        window = np.s_[:, :, stride * i : stride * i + size, stride * j : stride * j + size]
        dX[window] += every(X[window]) * dout[:, :, i, j, None, None]
    return dX


@mistake("max_pool_backward")
def smallest_gets_it(dout, X, size, stride):
    """The gradient goes to the smallest pixel of each window. Only the maximum affects the output."""
    return right.max_pool_backward(dout, -X, size, stride)


@mistake("max_pool_forward")
def position_instead_of_value(X, size, stride):
    """You return where each window's maximum is. The layer passes on the value itself."""
    return pooled(X, size, stride, np.argmax)


GUESS = "Your search starts from a fixed low number, and a window can be lower still. Start from one of its own values."


def floored(start, X, size, stride):
    return np.maximum(right.max_pool_forward(X, size, stride), start)


def floored_backward(dout, X, size, stride):
    return right.max_pool_backward(dout * (right.max_pool_forward(X, size, stride) > -1e9), X, size, stride)


guesses = [
    *(
        Mistake("max_pool_forward", "maximum-starts-at-a-guess", GUESS, partial(floored, -start))
        for start in (100, 999, 1000, 9999, 1e6, 1e9, 1e10)
    ),
    Mistake("max_pool_backward", "maximum-starts-at-a-guess", GUESS, floored_backward),
]
