"""The public suite of 08-convolution. Run it with pytest, or with `chainrule check`."""

from dataclasses import dataclass

import numpy as np

from chainrule.suite import BY_HAND, MANY, Case, exercise

IMAGES, KERNELS, OUTPUT = "m C H W", "F C kh kw", "m F H_out W_out"


@dataclass(frozen=True)
class Layer:
    X: np.ndarray
    K: np.ndarray
    b: np.ndarray
    dout: np.ndarray
    dcols: np.ndarray
    stride: int
    pad: int
    edge: str


def layers(draw, whole_numbers):
    """Small enough for seven nested loops. In one, the array named by `whole_numbers` holds integers."""
    drawn = tuple(draw.random.permutation([2, 3, 4]).tolist())
    for (m, C, F), image, kernel, output, stride, pad, edge in [
        ((1, 1, 1), (3, 4), (2, 2), (2, 3), 1, 0, ""),
        ((1, 1, 1), (3, 3), (2, 2), (4, 4), 1, 1, ""),
        ((1, 1, 1), (5, 5), (3, 3), (2, 2), 2, 0, ""),
        ((2, 2, 2), (3, 3), (2, 2), (2, 2), 1, 0, ""),
        ((2, 2, 3), (2, 3), (2, 3), (2, 2), 2, 1, ""),
        ((3, 2, 1), (4, 3), (3, 2), (2, 2), 1, 0, ""),
        (drawn, (5, 8), (3, 2), (3, 5), 2, 1, ""),
        ((2, 3, 2), (5, 3), (3, 4), (3, 2), 3, 2, ""),
        ((1, 2, 2), (6, 5), (3, 2), (2, 2), 2, 0, "a stride that leaves a remainder"),
        ((2, 1, 2), (4, 7), (2, 4), (2, 2), 3, 1, "a stride that leaves a remainder"),
        ((2, 2, 3), (2, 3), (2, 3), (1, 1), 1, 0, "a kernel as large as the image"),
        ((1, 1, 1), (2, 3), (4, 5), (3, 3), 2, 3, "a padding of 3"),
        ((1, 2, 3), (3, 5), (1, 1), (3, 4), 2, 1, "a 1 × 1 kernel"),
        ((2, 1, 2), (3, 4), (2, 3), (4, 4), 1, 1, "integer input"),
        ((MANY, 1, 1), (1, 2), (1, 2), (1, 1), 1, 0, "a large batch"),
        ((1, MANY, 1), (1, 2), (1, 2), (1, 1), 1, 0, "many channels"),
        ((1, 1, MANY), (1, 2), (1, 2), (1, 1), 1, 0, "many filters"),
        ((1, 1, 1), (MANY, 1), (2, 1), (MANY - 1, 1), 1, 0, "a tall image"),
        ((1, 1, 1), (1, MANY), (1, 2), (1, MANY - 1), 1, 0, "a wide image"),
    ]:
        shapes = {
            "X": (m, C, *image),
            "K": (F, C, *kernel),
            "b": (F,),
            "dout": (m, F, *output),
            "dcols": (C * np.prod(kernel), m * np.prod(output)),
        }
        arrays = {
            name: (draw.blocks if MANY in (m, C, F, *image) else draw.normal)(*shape) for name, shape in shapes.items()
        }
        if edge == "integer input":
            arrays[whole_numbers] = draw.integers(-9, 9, *shapes[whole_numbers])
        yield Layer(**arrays, stride=stride, pad=pad, edge=edge)


def forward_cases(draw):
    for layer in layers(draw, "X"):
        yield Case(X=layer.X, K=layer.K, b=layer.b, stride=layer.stride, pad=layer.pad).edge(layer.edge)


@exercise(
    points=1,
    returns="y",
    shapes={"signal": "n", "W": "n_out k"},
    hints=["Which inputs does output 0 see, and which output 1?", "Each output pairs one row of W with one slice."],
)
def test_locally_connected(draw):
    for n, k in [(4, 2), (5, 3), (6, 4), (int(draw.integers(8, 12)), 3)]:
        yield Case(signal=draw.normal(n), W=draw.normal(n - k + 1, k))
    yield Case(signal=draw.normal(3), W=draw.normal(1, 3)).edge("a window as long as the signal")
    yield Case(signal=draw.normal(4), W=draw.normal(4, 1)).edge("a window of one input")
    yield Case(signal=draw.integers(-9, 9, 6), W=draw.normal(5, 2)).edge("integer input")
    yield Case(signal=draw.blocks(MANY), W=draw.blocks(MANY - 1, 2)).edge("a long signal")


@exercise(
    points=2,
    returns="y",
    shapes={"signal": "n", "kernel": "k"},
    hints=[
        "Try 4 inputs and a kernel of 2 on paper. Where does the last window start?",
        "This is the layer before, with all of its rows of weights equal.",
    ],
)
def test_conv1d(draw):
    for n, k in [(4, 2), (7, 3), (6, 4), (int(draw.integers(10, 14)), 5)]:
        yield Case(signal=draw.normal(n), kernel=draw.normal(k))
    yield Case(signal=draw.normal(3), kernel=draw.normal(3)).edge("a kernel as long as the signal")
    yield Case(signal=draw.normal(4), kernel=draw.normal(1)).edge("a kernel of one weight")
    yield Case(signal=draw.integers(-9, 9, 8), kernel=draw.normal(3)).edge("integer input")
    yield Case(signal=draw.blocks(MANY), kernel=draw.normal(2)).edge("a long signal")


@exercise(
    points=1,
    returns="size",
    hints=[
        "How long is the padded image, and how far can the first window move before it sticks out?",
        "Count the whole steps in that distance. Is the number of windows the number of steps?",
    ],
)
def test_conv_output_size(draw):
    yield Case(size=5, kernel=3, stride=1, pad=0)
    yield Case(size=6, kernel=3, stride=2, pad=1)
    size, kernel = int(draw.integers(9, 40)), int(draw.integers(2, 7))
    for stride, pad in [(1, 2), (2, 0), (3, 1), (4, 3)]:
        # Neighbouring sizes leave every possible remainder.
        for more in range(stride):
            yield Case(size=size + more, kernel=kernel, stride=stride, pad=pad)
    yield Case(size=kernel, kernel=kernel, stride=2, pad=0).edge("a kernel as large as the image")
    yield Case(size=2, kernel=5, stride=1, pad=2).edge("a kernel that fits only with the padding")
    yield Case(size=4 * MANY + size, kernel=kernel, stride=3, pad=1).edge("a large image")


@exercise(
    points=3,
    returns="Z",
    shapes={"X": IMAGES, "K": KERNELS, "b": "F"},
    hints=[
        "Pad first, and make an output of the right shape. Only the last two axes get a border.",
        "For output (i, j), where is the top left corner of its window?",
        "One window, across all channels, has the shape of one filter. Together they make one number.",
    ],
)
def test_conv2d_forward(draw):
    yield from forward_cases(draw)


@exercise(
    points=1,
    returns="db",
    shapes={"dout": OUTPUT},
    hints=["Raise one bias by a little. Which outputs move, and by how much?", "Only one of the four axes survives."],
)
def test_conv2d_grad_bias(draw):
    yield Case(dout=draw.normal(2, 2, 2, 2))
    for shape in [(2, 3, 4, 5), (3, 2, 1, 4), (4, int(draw.integers(5, 7)), 3, 2)]:
        yield Case(dout=draw.normal(*shape))
    yield Case(dout=draw.normal(1, 3, 2, 4)).edge("a single sample")
    yield Case(dout=draw.normal(3, 1, 2, 4)).edge("a single filter")
    yield Case(dout=draw.integers(-9, 9, 2, 3, 2, 2)).edge("integer input")


@exercise(
    points=2,
    returns="dK",
    shapes={"dout": OUTPUT, "X": IMAGES},
    without=BY_HAND,
    hints=[
        "Visit the same windows as in the forward pass, padding included.",
        "Each window adds to a filter's gradient. Which single number says how much it counts?",
    ],
)
def test_conv2d_grad_kernel(draw):
    for layer in layers(draw, "X"):
        yield Case(dout=layer.dout, X=layer.X, kernel_shape=layer.K.shape, stride=layer.stride, pad=layer.pad).edge(
            layer.edge
        )


@exercise(
    points=3,
    returns="dX",
    shapes={"dout": OUTPUT, "K": KERNELS},
    without=BY_HAND,
    hints=[
        "Work out the gradient of the padded image first.",
        "Where the forward pass read from a window, this writes to it. What if two windows overlap?",
        "When you remove the border, try your slice with pad = 0.",
    ],
)
def test_conv2d_grad_input(draw):
    for layer in layers(draw, "dout"):
        yield Case(dout=layer.dout, K=layer.K, input_shape=layer.X.shape, stride=layer.stride, pad=layer.pad).edge(
            layer.edge
        )


@exercise(
    points=2,
    returns="cols",
    shapes={"X": IMAGES},
    hints=[
        "The formula has six indices. An array with six axes is easier to fill than the matrix.",
        "Hold (u, v) fixed. Which pixels lie under that weight as the window moves? A slice can have a step.",
        "reshape merges neighbouring axes, and never reorders them. Get their order right before you merge.",
    ],
)
def test_im2col(draw):
    for layer in layers(draw, "X"):
        kh, kw = layer.K.shape[2:]
        yield Case(X=layer.X, kh=kh, kw=kw, stride=layer.stride, pad=layer.pad).edge(layer.edge)


@exercise(
    points=1,
    returns="Z",
    shapes={"X": IMAGES, "K": KERNELS, "b": "F"},
    without=["conv2d_forward", "nested loops"],
    hints=[
        "What shape must the kernels have, to multiply the columns?",
        "In the product, which index changes slowest: the filter or the sample? And in the result?",
    ],
)
def test_conv2d_fast_forward(draw):
    yield from forward_cases(draw)


@exercise(
    points=2,
    returns="dX",
    hints=[
        "Read your im2col from its last line to its first, and undo each change of shape.",
        "Where im2col copied out of the image, this goes into it. A pixel may be reached more than once.",
    ],
)
def test_col2im(draw):
    for layer in layers(draw, "dcols"):
        kh, kw = layer.K.shape[2:]
        case = Case(dcols=layer.dcols, input_shape=layer.X.shape, kh=kh, kw=kw, stride=layer.stride, pad=layer.pad)
        yield case.edge(layer.edge)


@exercise(
    points=2,
    returns=("dX", "dK", "db"),
    shapes={"dout": OUTPUT, "X": IMAGES, "K": KERNELS},
    without=["conv2d_grad_kernel", "conv2d_grad_input", "conv2d_forward", "nested loops"],
    hints=[
        "First give dout the layout that the matrix product had: one row for each filter.",
        "In the dense layer of 05-backprop, what plays the part of W here, and what of A_prev?",
    ],
)
def test_conv2d_fast_backward(draw):
    for layer in layers(draw, "X"):
        yield Case(dout=layer.dout, X=layer.X, K=layer.K, stride=layer.stride, pad=layer.pad).edge(layer.edge)
