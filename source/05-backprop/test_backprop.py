"""The public suite of 05-backprop. Run it with pytest, or with `chainrule check`."""

import numpy as np

from chainrule.suite import BY_HAND, Case, arrays, as_array, exercise, pre_activations, require, require_close

DERIVED = ("numerical_gradient", *BY_HAND)


@exercise(
    points=1,
    returns="slope",
    shapes={"Z": "n m"},
    without=DERIVED,
    hints=[
        "Treat σ as u⁻¹ with u = 1 + e^(-z), and use the chain rule. The slope at 0 should come out as ¼.",
        "A form in terms of σ needs the value of σ, and you are given z.",
    ],
)
def test_sigmoid_prime(draw):
    yield from pre_activations(draw, 30)


@exercise(
    points=1,
    returns="slope",
    shapes={"Z": "n m"},
    without=DERIVED,
    hints=[
        "tanh is sinh over cosh. Use the quotient rule.",
        "The slope should be 1 at 0, and positive everywhere. A form in terms of tanh needs its value, not z.",
    ],
)
def test_tanh_prime(draw):
    yield from pre_activations(draw, 30)


def any_slope_at_the_kink(result, case):
    slopes, expected, kink = as_array(result, "slope"), case.expected.copy(), case["Z"] == 0
    if slopes.shape == kink.shape:
        chosen = expected[kink] = slopes[kink]
        require(((chosen >= 0) & (chosen <= 1)).all(), "At exactly 0, your slope has to be a number from 0 to 1.")
    require_close(slopes, expected, "slope")


@exercise(
    points=1,
    returns="slope",
    shapes={"Z": "n m"},
    judge=any_slope_at_the_kink,
    without=DERIVED,
    hints=[
        "ReLU is two straight lines. What is the slope of each?",
        "Comparing an array with a number gives a new array, with an answer for each element.",
    ],
)
def test_relu_prime(draw):
    yield from pre_activations(draw, 30)


@exercise(
    points=1,
    returns="dZ",
    shapes={"dA": "n m", "Z": "n m"},
    hints=[
        "`activation_prime` is a function. At which values do you need the slope?",
        "No index is summed in the formula. Which kind of product is that?",
    ],
)
def test_grad_z(draw):
    # The slopes of sin, cosh and sinh: any activation has to work.
    for (n, m), slope in zip(draw.sizes(2), (np.cos, np.sinh, np.cosh, np.cos)):
        yield Case(dA=draw.normal(n, m), Z=draw.normal(n, m, scale=1), activation_prime=slope)
    yield Case(dA=draw.normal(3, 1), Z=draw.normal(3, 1), activation_prime=np.cos).edge("a single sample")
    yield Case(dA=draw.normal(1, 4), Z=draw.normal(1, 4), activation_prime=np.cos).edge("a single neuron")
    yield Case(dA=draw.integers(1, 5, 2, 3), Z=draw.integers(-3, 3, 2, 3), activation_prime=np.cos).edge(
        "integer input"
    )


@exercise(
    points=2,
    returns="dW",
    shapes={"dZ": "n_out m", "A_prev": "n_in m"},
    without=DERIVED,
    hints=[
        "The result is (n_out, n_in). Which dimension has to disappear?",
        "A matrix product sums over the last index of its left factor and the first of its right. Where is s in each?",
    ],
)
def test_grad_weights(draw):
    yield Case(dZ=draw.normal(2, 2), A_prev=draw.normal(3, 2))
    yield from arrays(draw)


@exercise(
    points=1,
    returns="db",
    shapes={"dZ": "n_out m"},
    without=DERIVED,
    hints=[
        "Each neuron has one bias, which all the samples share. Which axis counts the samples?",
        "A sum drops the axis that it runs along, unless you ask it not to.",
    ],
)
def test_grad_bias(draw):
    yield from arrays(draw)


@exercise(
    points=2,
    returns="dA_prev",
    shapes={"W": "n_out n_in", "dZ": "n_out m"},
    without=DERIVED,
    hints=[
        "The result is (n_in, m). Which dimension has to disappear?",
        "The summed index i comes first in both arrays. A matrix product wants it last in the left factor.",
    ],
)
def test_grad_input(draw):
    yield from arrays(draw)


@exercise(
    points=2,
    returns="dZ",
    shapes={"dP": "k m", "P": "k m"},
    without=DERIVED,
    hints=[
        "Work with one sample first. In the term with the Kronecker delta, only i = j survives.",
        "In the other term, p_j comes out of the sum. What remains is one number for each sample: a weighted average.",
        "Test yourself: every column of the result has to sum to 0.",
    ],
)
def test_softmax_backward(draw):
    for k, m in draw.sizes(2):
        yield Case(dP=draw.normal(k, m), P=draw.probabilities(k, m))
    yield Case(dP=draw.normal(4, 1), P=draw.probabilities(4, 1)).edge("a single sample")
    yield Case(dP=draw.integers(-5, 5, 3, 2), P=draw.probabilities(3, 2)).edge("integer input")


def network(draw, sizes):
    """Modest weights, since a saturated neuron would hide every mistake behind a gradient near 0."""
    return draw.layers(sizes, scale=0.7)


@exercise(
    points=3,
    returns=("dW1", "db1", "dW2", "db2"),
    shapes={
        "W1": "n_hidden n_in",
        "b1": "n_hidden 1",
        "W2": "n_out n_hidden",
        "b2": "n_out 1",
        "X": "n_in m",
        "Y": "n_out m",
    },
    without=DERIVED,
    hints=[
        "Go forward first, and give Z1, A1, Z2 and A2 a name each.",
        "The relay starts with the derivative of L by A2. That is the only place where m appears.",
        "From there on, each arrow of the diagram, taken backwards, is a function that you have already written.",
    ],
)
def test_two_layer_grads(draw):
    def case(X, n_hidden, Y):
        (W1, b1), (W2, b2) = network(draw, [len(X), n_hidden, len(Y)])
        return Case(W1=W1, b1=b1, W2=W2, b2=b2, X=X, Y=Y)

    for n_in, n_hidden, n_out, m in [(2, 3, 1, 4), *draw.sizes(4)]:
        yield case(draw.normal(n_in, m, scale=1), n_hidden, draw.uniform(0, 1, n_out, m))
    yield case(draw.normal(3, 1, scale=1), 4, draw.uniform(0, 1, 2, 1)).edge("a single sample")
    yield case(draw.integers(-2, 2, 3, 5), 4, draw.integers(0, 1, 2, 5)).edge("integer input")


@exercise(
    points=3,
    returns=("dW", "db"),
    shapes={"dZ": "n_out m"},
    without=DERIVED,
    hints=[
        "Write it out for three layers without a loop, and note the index of every W, Z and A that you use.",
        "To leave layer k you pass back through its own weights, and then the activation of the layer before.",
        "Nothing comes before layer 0, and Python takes an index of -1 without complaint. Check your list's order too.",
    ],
)
def test_backward(draw):
    forward = draw.solution("02-forward").forward

    def case(sizes, X, activation=np.sin, slope=np.cos):
        layers = network(draw, sizes)
        Zs, As = forward(layers, X, activation)
        return Case(layers=layers, Zs=Zs, As=As, dZ=draw.normal(*Zs[-1].shape), activation_prime=slope)

    yield case([2, 3, 1], draw.normal(2, 4))
    yield case([4, 2, 3], draw.uniform(-1, 1, 4, 5), np.cosh, np.sinh)
    yield case([3, 3, 3, 3], draw.normal(3, 3))
    yield case([2, 4, 3, 5, 2], draw.normal(2, 6))
    yield case([3, 2], draw.normal(3, 4)).edge("a network of one layer")
    yield case([3, 4, 2], draw.normal(3, 1)).edge("a single sample")
    yield case([2, 3, 2], draw.integers(-3, 3, 2, 4)).edge("integer input")
    yield case([1] * 13, draw.normal(1, 2)).edge("a network of 12 layers")


@exercise(
    points=2,
    returns="gradient",
    shapes={},
    hints=[
        "Move one element at a time, and leave the rest where they were. np.ndindex visits every position of a shape.",
        "`y = x` makes no copy. And an array of integers cannot hold a small step, nor a gradient.",
    ],
)
def test_numerical_gradient(draw):
    # The steps are large, so that the formula's own error shows which formula it is.
    yield Case(f=np.var, x=draw.normal(3), h=draw.rate(0.2))
    yield Case(f=np.linalg.norm, x=draw.distinct(4), h=draw.rate(0.2))
    yield Case(f=np.linalg.norm, x=draw.distinct(2, 3), h=draw.rate(0.2))
    yield Case(f=np.linalg.det, x=draw.normal(3, 3, scale=1), h=draw.rate(0.2))
    yield Case(f=np.var, x=draw.normal(4, 1), h=draw.rate(0.2)).edge("a column")
    yield Case(f=np.linalg.norm, x=draw.distinct(2, 3, 2), h=draw.rate(0.2)).edge("an array with three axes")
    yield Case(f=np.linalg.norm, x=draw.integers(1, 3, 2, 2), h=draw.rate(0.2)).edge("integer input")
    yield Case(f=np.linalg.norm, x=draw.blocks(34), h=draw.rate(0.2)).edge("many elements")


@exercise(
    points=1,
    returns=("W", "b"),
    shapes={},
    hints=[
        "Walk through the two lists side by side. Both parts of every layer move.",
        "An operator such as -= changes an array in place, even when you reach it through a copy of the list.",
    ],
)
def test_sgd_update(draw):
    for sizes in ([2, 3, 1], [4, 2, 3], [3, 3, 3, 3]):
        yield Case(layers=network(draw, sizes), grads=network(draw, sizes), lr=draw.rate())
    yield Case(layers=network(draw, [3, 2]), grads=network(draw, [3, 2]), lr=draw.rate()).edge("a network of one layer")
    whole_numbers = [(draw.integers(-5, 5, 2, 3), draw.integers(-5, 5, 2, 1))]
    yield Case(layers=whole_numbers, grads=network(draw, [3, 2]), lr=draw.rate()).edge("integer weights")
    deep = [1] * 13
    yield Case(layers=network(draw, deep), grads=network(draw, deep), lr=draw.rate()).edge("a network of 12 layers")
