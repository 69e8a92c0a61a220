"""The public suite of 12-recurrence. Run it with pytest, or with `chainrule check`."""

import numpy as np

from chainrule.suite import BY_HAND, MANY, Case, exercise

STEP = {"x": "m d", "h": "m n", "Wx": "n d", "Wh": "n n"}
GATED = {"x": "m d", "h": "m n"}


def weights(draw, d, n, blocks=1):
    """Modest ones, since a saturated unit would hide every mistake behind a slope near 0."""
    shapes = {"Wx": (blocks * n, d), "Wh": (blocks * n, n), "b": (blocks * n,)}
    return {name: draw.normal(*shape, scale=0.5) for name, shape in shapes.items()}


def steps(draw, blocks=1):
    """The arguments of one step, and what is unusual about them."""

    def step(m, d, n):
        return {"x": draw.normal(m, d, scale=1), "h": draw.normal(m, n, scale=0.5), **weights(draw, d, n, blocks)}

    for m, d, n in [(3, 2, 2), *draw.sizes(3)]:
        yield step(m, d, n), ""
    yield step(1, 3, 2), "a single sample"
    yield step(2, 1, 3), "a single input"
    yield step(3, 2, 1), "a single unit"
    yield step(2, 4, 3) | {"x": draw.integers(-2, 2, 2, 4), "h": draw.integers(-1, 1, 2, 3)}, "integer input"
    yield step(2, 3, 2) | {"b": np.resize([990.0, -990.0], 2 * blocks)}, "pre-activations near ±1000"


@exercise(
    points=2,
    returns="h_next",
    shapes=STEP,
    hints=[
        "Each sum runs over the second index of its weights. Which index does `@` sum over in its right factor?",
        "There is one tanh, and everything is inside it.",
    ],
)
def test_rnn_step(draw):
    for args, label in steps(draw):
        yield Case(**args).edge(label)


def sequences(draw):
    """The arguments of `rnn_forward`, and what is unusual about them."""

    def sequence(m, T, d, n):
        return {"X": draw.normal(m, T, d, scale=1), "h0": draw.normal(m, n, scale=0.5), **weights(draw, d, n)}

    for m, T, d, n in [(2, 3, 2, 2), (2, 2, 3, 2), *draw.sizes(4)]:
        yield sequence(m, T, d, n), ""
    yield sequence(1, 4, 3, 2), "a single sample"
    yield sequence(2, 1, 4, 3), "a single step"
    yield sequence(2, 4, 1, 3), "a single input"
    yield sequence(2, 4, 3, 1), "a single unit"
    yield sequence(2, 4, 2, 3) | {"X": draw.integers(-2, 2, 2, 4, 2), "h0": np.zeros((2, 3), int)}, "integer input"
    # A rotation of small states forgets slowly, so the first step still matters at the last.
    lasting = {"Wh": np.array([[0.6, -0.8], [0.8, 0.6]]), "b": np.zeros(2), "h0": draw.uniform(0.05, 0.1, 1, 2)}
    yield sequence(1, 1, 1, 2) | lasting | {"X": draw.blocks(1, MANY, 1).clip(-1, 1) / 100}, "a long sequence"


@exercise(
    points=2,
    returns="H",
    shapes={"X": "m T d", "h0": "m n", "Wx": "n d", "Wh": "n n"},
    hints=[
        "Which axis of X is time? One step takes a slice across all the samples.",
        "Each step starts from the state that the step before it made. Keep each state as you go.",
    ],
)
def test_rnn_forward(draw):
    for args, label in sequences(draw):
        yield Case(**args).edge(label)


@exercise(
    points=3,
    returns=("dx", "dh", "dWx", "dWh", "db"),
    shapes=STEP,
    without=BY_HAND,
    hints=[
        "Go back through the tanh first, and give the result a name. All five gradients start from it.",
        "`h_next` has been through the tanh already. Which of the two states did Wh multiply?",
        "For each gradient, list the indices that it keeps. Is the summed index that of the samples, or of the units?",
    ],
)
def test_rnn_step_backward(draw):
    rnn_step = draw.solution("12-recurrence").rnn_step

    def case(x, h, Wx, Wh, b, scale=1.5):
        h_next = rnn_step(x, h, Wx, Wh, b)
        return Case(dh_next=draw.normal(*h.shape, scale=scale), x=x, h=h, h_next=h_next, Wx=Wx, Wh=Wh)

    for args, label in steps(draw):
        yield case(**args).edge(label)
    yield case(draw.normal(3, 3), draw.uniform(-1, 1, 3, 2), **weights(draw, 3, 2), scale=500).edge("large gradients")


@exercise(
    points=3,
    returns=("dX", "dh0", "dWx", "dWh", "db"),
    shapes={"X": "m T d", "h0": "m n", "Wx": "n d", "Wh": "n n"},
    without=BY_HAND,
    hints=[
        "Write it out for three steps without a loop, last step first. What does each step hand to the one before?",
        "Two gradients meet at each state. Do they meet before or after its tanh, on the way back?",
        "Which state did step 0 start from? Python takes an index of -1 without complaint.",
    ],
)
def test_rnn_backward(draw):
    rnn_forward = draw.solution("12-recurrence").rnn_forward

    def case(dH, X, h0, Wx, Wh, b):
        return Case(dH=dH, X=X, h0=h0, H=rnn_forward(X, h0, Wx, Wh, b), Wx=Wx, Wh=Wh)

    for args, label in sequences(draw):
        (m, T, _), n = args["X"].shape, len(args["b"])
        yield case(draw.blocks(m, T, n), **args).edge(label)
    args = {"X": draw.normal(2, 4, 3, scale=1), "h0": draw.normal(2, 2, scale=0.5), **weights(draw, 3, 2)}
    yield case(draw.normal(2, 4, 2) * [[0], [0], [0], [1]] + 0.0, **args).edge("a loss at the last step only")
    yield case(draw.normal(2, 4, 2, scale=500), **args).edge("large gradients")


@exercise(
    points=2,
    returns="clipped",
    shapes={},
    hints=[
        "There is one norm for the whole list, and so one factor. Find it before you scale anything.",
        "Clipping is a limit, not a target. What should happen to a gradient that is short already, or zero?",
    ],
)
def test_clip_by_norm(draw):
    def case(shapes, share, scale=1.5):
        """The limit is this share of the joint norm."""
        grads = [draw.normal(*shape, scale=scale) for shape in shapes]
        return Case(grads=grads, max_norm=float(f"{share * np.linalg.norm(np.concatenate(grads, axis=None)):.3g}"))

    yield case([(2, 2), (3,)], draw.rate(0.2, 0.4))
    yield case([(3, 2), (3, 3), (3,)], draw.rate(0.85, 0.95))
    yield case([(2, 3), (4,)], draw.rate(1.05, 1.15))
    yield case([(3, 3), (3, 3)], draw.rate(0.6, 0.8), scale=0.1)
    yield case([(3, 2), (2, 3)], draw.rate(1.5, 3), scale=0.1)
    yield case([(2, 3)], draw.rate()).edge("a single array")
    yield case([(2, 2, 3), (1,)], draw.rate()).edge("an array with three axes")
    yield case([(2,)] * 12, draw.rate()).edge("a list of 12 arrays")
    yield case([(2, 2), (3,)], draw.rate() / 1e6, scale=1e6).edge("gradients that have exploded")
    yield Case(grads=[np.zeros((2, 3)), np.zeros(2)], max_norm=draw.rate()).edge("gradients that are all zero")
    yield Case(grads=[np.zeros(2), draw.uniform(1, 3, 2, 2)], max_norm=draw.rate()).edge("one array of zeros")
    yield Case(grads=[draw.integers(2, 9, 2, 3), draw.integers(-9, -2, 2)], max_norm=3).edge("integer input")
    yield Case(grads=[np.array([3.0]), np.array([0.0, -4.0])], max_norm=5.0).edge("a norm exactly at the limit")


@exercise(
    points=2,
    returns=("i", "f", "g", "o"),
    shapes=GATED,
    hints=[
        "Compute all 4n pre-activations at once. Along which axis do the four blocks lie, and how wide is each?",
        "A gate is a share, from 0 to 1. The candidate is a value to store, and needs both signs.",
    ],
)
def test_lstm_gates(draw):
    for args, label in steps(draw, 4):
        yield Case(**args).edge(label)


def cells(draw):
    """The arguments of `lstm_step`, and what is unusual about them."""

    def cell(c, x, h, **layer):
        return {"x": x, "h": h, "c": c, **layer}

    for args, label in steps(draw, 4):
        shape = args["h"].shape
        yield cell(draw.integers(-2, 2, *shape) if args["h"].dtype.kind == "i" else draw.normal(*shape), **args), label
    full = draw.uniform(20, 90, 2, 3) * [1, -1, 1]
    yield cell(full, draw.normal(2, 2), draw.uniform(-1, 1, 2, 3), **weights(draw, 2, 3, 4)), "a cell with large values"


@exercise(
    points=2,
    returns=("h_next", "c_next"),
    shapes=GATED,
    hints=[
        "Follow the picture from left to right. Which of the two results does the other need?",
        "No index is summed once you have the gates. And the cell that is passed on has met no tanh.",
    ],
)
def test_lstm_step(draw):
    for args, label in cells(draw):
        yield Case(**args).edge(label)


@exercise(
    points=4,
    returns=("dx", "dh", "dc", "dWx", "dWh", "db"),
    shapes=GATED,
    without=BY_HAND,
    hints=[
        "Run the step forward again, and name the gates and the new cell. Then find the new cell's whole gradient.",
        "Three of the four blocks reach the loss through the new cell. Which does not?",
        "The gates have been through their activations already. Write each slope in terms of that value.",
        "Put the four blocks side by side, in the order of the weights' rows. The rest is as in the plain network.",
    ],
)
def test_lstm_step_backward(draw):
    for args, label in cells(draw):
        dh_next, dc_next = draw.normal(2, *args["h"].shape)
        yield Case(dh_next=dh_next, dc_next=dc_next, **args).edge(label)
    last = Case(dh_next=dh_next * 100, dc_next=np.zeros(dc_next.shape, int), **args | {"c": draw.normal(2, 3)})
    yield last.edge("a large dh_next, and integer zeros as dc_next")
