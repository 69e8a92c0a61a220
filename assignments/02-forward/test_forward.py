"""The public suite of 02-forward. Run it with pytest, or with `chainrule check`."""

from itertools import pairwise

import numpy as np

from chainrule.suite import MANY, Case, Wrong, arrays, as_array, as_parts, exercise, pre_activations, require


@exercise(
    points=2,
    returns="Z",
    shapes={"W": "n_out n_in", "b": "n_out 1", "A_prev": "n_in m"},
    hints=[
        "Which index is summed over? It has to be the last of one array, and the first of the other.",
        "In NumPy, * works element by element. A column is broadcast across the samples without your help.",
    ],
)
def test_dense_forward(draw):
    yield from arrays(draw)


@exercise(
    points=2,
    returns=("W", "b"),
    shapes={"W1": "n_hidden n_in", "b1": "n_hidden 1", "W2": "n_out n_hidden", "b2": "n_out 1"},
    hints=[
        "Of two matrices in a product, the one that acts first stands next to X.",
        "The bias of a layer is what comes out when X is 0. Follow X = 0 through both layers.",
    ],
)
def test_collapse(draw):
    def case(n_in, n_hidden, n_out):
        (W1, b1), (W2, b2) = draw.layers([n_in, n_hidden, n_out])
        return Case(W1=W1, b1=b1, W2=W2, b2=b2)

    for sizes in draw.sizes(3):
        yield case(*sizes)
    yield case(2, 3, 1).edge("a single output")
    yield case(3, 1, 2).edge("a single hidden neuron")
    W1, W2 = draw.integers(-5, 5, 3, 2), draw.integers(-5, 5, 4, 3)
    yield Case(W1=W1, b1=draw.integers(-5, 5, 3, 1), W2=W2, b2=draw.normal(4, 1)).edge("integer weights")


@exercise(
    points=2,
    returns="A",
    shapes={"Z": "n m"},
    hints=[
        "NumPy's functions work on a whole array at once. Those of the math module do not.",
        "Try your formula on paper at z = 0, and for z very large and very negative. Does inf / inf turn up?",
    ],
)
def test_sigmoid(draw):
    yield from pre_activations(draw, 1000)


@exercise(
    points=1,
    returns="A",
    shapes={"Z": "n m"},
    hints=[
        "The textbook ratio of exponentials is inf / inf at z = 1000.",
        "tanh is a sigmoid that has been stretched and shifted. NumPy also knows its hyperbolic functions.",
    ],
)
def test_tanh(draw):
    yield from pre_activations(draw, 1000)


@exercise(
    points=1,
    returns="A",
    shapes={"Z": "n m"},
    hints=[
        "Each element needs a decision of its own, and Python's `if` makes only one.",
        "NumPy has one function for the largest element of an array, and another that compares element by element.",
    ],
)
def test_relu(draw):
    yield from pre_activations(draw, 1000)


@exercise(
    points=4,
    returns=("Zs", "As"),
    shapes={"X": "n m"},
    hints=[
        "Write out by hand what both lists hold for two layers. Then look for the step that repeats.",
        "Each pass records a layer's input, and what `dense_forward` makes of it. What is the next layer's input?",
        "Count the entries at the end: the activation of the last Z belongs in neither list.",
    ],
)
def test_forward(draw):
    def case(sizes, X, activation):
        return Case(layers=draw.layers(sizes), X=X, activation=activation)

    yield case([2, 3, 1], draw.normal(2, 4), np.sin)
    yield case([4, 2, 3], draw.normal(4, 5), np.arctan)
    yield case([3, 3, 3, 3], draw.normal(3, 3), np.cos)
    yield case([2, 4, 3, 5, 2], draw.normal(2, 6), np.sin)
    yield case([3, 2], draw.normal(3, 4), np.sin).edge("a network of one layer")
    yield case([3, 4, 2], draw.normal(3, 1), np.cos).edge("a single sample")
    yield case([2, 3, 2], draw.integers(-3, 3, 2, 4), np.arctan).edge("integer input")
    yield case([2] * 13, draw.normal(2, 1), np.arctan).edge("a network of 12 layers")


# The statistical checks below reject a right answer with a chance under exp(-SURPRISE), which is 1e-10.
SURPRISE = 23
ENOUGH_WEIGHTS = 1000
OTHER_VARIANCES = {
    "weights-not-scaled": (lambda n_in, n_out: 1, "is 1: they are not scaled to the size of their layer"),
    "variance-as-deviation": (
        lambda n_in, n_out: (2 / n_in) ** 2,
        "is (2 / n_in)². Scaling random numbers by a factor scales their variance by its square",
    ),
    "factor-two-missing": (lambda n_in, n_out: 1 / n_in, "is 1 / n_in. The 2 makes up for the half that ReLU silences"),
    "two-outside-the-root": (lambda n_in, n_out: 4 / n_in, "is 4 / n_in. The 2 belongs to the variance, not its root"),
    "scaled-by-outputs": (
        lambda n_in, n_out: 2 / n_out,
        "is 2 / n_out. What counts is the number of terms in each neuron's sum, which is its number of inputs",
    ),
    "glorot-variance": (
        lambda n_in, n_out: 2 / (n_in + n_out),
        "is 2 / (n_in + n_out), which is Glorot's rule. He's counts the inputs alone",
    ),
    "divided-by-the-deviation": (
        lambda n_in, n_out: n_in / 2,
        "is n_in / 2, which is upside down. The more inputs a neuron has, the smaller each weight must be",
    ),
    "inputs-outside-the-root": (
        lambda n_in, n_out: 2 / n_in**2,
        "is 2 / n_in². Scaling random numbers by a factor scales their variance by its square",
    ),
    "uniform-too-narrow": (
        lambda n_in, n_out: 2 / (3 * n_in),
        "is a third of what it should be. A uniform draw between -a and a has the variance a² / 3",
    ),
}


def has_variance(W, variance):
    """Laurent and Massart's bounds on a chi-squared sum."""
    excess, room = np.mean(W**2) / variance - 1, SURPRISE / W.size
    return -2 * room**0.5 <= excess <= 2 * room**0.5 + 2 * room


def require_he_statistics(weights):
    for W in weights.values():
        require(
            W.min() < 0 < W.max(),
            "Your weights all have the same sign, as draws between 0 and 1 do. They should be spread around 0.",
            "weights-of-one-sign",
        )
        require(
            not any(len(lines) > 1 and (lines == lines[0]).all() for lines in (W, W.T)),
            "Your weights repeat along the rows or columns of W. Each one needs a draw of its own.",
            "weights-repeated",
        )
    for k, W in weights.items():
        require(
            abs(W.mean()) <= (2 * (SURPRISE + 1) * np.mean(W**2) / W.size) ** 0.5,
            f"The weights of layer {k} have the mean {W.mean():.3g}, but it should be 0.",
            "mean-not-zero",
        )
        if not has_variance(W, 2 / W.shape[1]):
            for mistake, (variance, story) in OTHER_VARIANCES.items():
                if all(has_variance(each, variance(*each.shape[::-1])) for each in weights.values()):
                    raise Wrong(f"The variance of your weights {story}.", mistake)
            one_for_all = len({each.shape[1] for each in weights.values()}) > 1 and all(
                has_variance(each, np.mean(W**2)) for each in weights.values()
            )
            require(
                not one_for_all,
                f"All your layers have about the same variance, {W.var():.2g}. Each needs its own, from the number of "
                "inputs of that layer.",
                "one-variance-for-all",
            )
            raise Wrong(
                f"The weights of layer {k} have the variance {W.var():.3g}, but with {W.shape[1]} inputs "
                f"it should be about {2 / W.shape[1]:.3g}.",
                "wrong-variance",
            )
    for one, other in pairwise(weights.values()):
        require(
            not np.array_equal(one, other),
            "Two of your layers have the very same weights. Each layer needs fresh draws from `rng`.",
            "layers-repeated",
        )


def he_initialised(result, case):
    sizes, layers = case["sizes"], as_parts(result, "layers")
    require(
        len(layers) == len(sizes) - 1,
        f"You return {len(layers)} entries for {len(sizes)} sizes. There is one (W, b) for each neighbouring pair of "
        "sizes, since the inputs have no weights of their own.",
        "wrong-number-of-layers",
    )
    weights = {}
    for k, (pair, (n_in, n_out)) in enumerate(zip(layers, pairwise(sizes))):
        W, b = (as_array(part, f"layer {k}") for part in as_parts(pair, f"layer {k}", 2))
        require(
            n_in == n_out or W.shape != (n_in, n_out),
            f"Your W of layer {k} has shape {W.shape}, which is (n_in, n_out). It needs one row for each neuron.",
            "weights-transposed",
        )
        as_array(W, f"W of layer {k}", (n_out, n_in))
        require(
            b.shape != (n_out,),
            f"Your b of layer {k} has shape {b.shape}. It has to be a column, or it would be added along the samples.",
            "flat-bias",
        )
        as_array(b, f"b of layer {k}", (n_out, 1))
        require(not b.any(), "Your biases should all start at 0. Only the weights are random.", "biases-not-zero")
        require(np.isfinite(W).all(), f"Your W of layer {k} holds nan or inf.")
        require(W.any(), "Your weights are all 0, so the neurons of a layer would stay copies.", "zero-weights")
        if W.size >= ENOUGH_WEIGHTS:
            weights[k] = W
    require_he_statistics(weights)


@exercise(
    points=3,
    returns="layers",
    shapes={},
    judge=he_initialised,
    hints=[
        "Each layer lies between two neighbouring entries of `sizes`. Which of them counts the rows of W?",
        "A generator's normal distribution is set by its standard deviation, and you were given a variance.",
    ],
)
def test_init_layers(draw):
    wide, narrow = (int(draw.integers(low, low + 9)) for low in (120, 24))
    yield Case(sizes=[3, 4, 2], rng=draw.rng())
    yield Case(sizes=[wide, narrow, 70], rng=draw.rng())
    yield Case(sizes=[2, 1500, 1], rng=draw.rng())
    yield Case(sizes=[90, 32, 32, 32], rng=draw.rng())
    yield Case(sizes=[int(draw.integers(4, 9)), 3], rng=draw.rng()).edge("a network of one layer")
    yield Case(sizes=[3, 2] * 6 + [4], rng=draw.rng()).edge("a network of 12 layers")


@exercise(
    points=3,
    returns="P",
    shapes={"Z": "k m"},
    hints=[
        "The sum runs over the classes of one sample. Which axis is that?",
        "Adding a constant to all the logits of a sample changes nothing. Show this on paper.",
        "For each column, pick the constant so that no exponent is positive, and one of them is 0.",
    ],
)
def test_softmax(draw):
    for k, m in draw.sizes(2):
        yield Case(Z=draw.normal(k, m))
    yield Case(Z=draw.normal(4, 1)).edge("a single sample")
    yield Case(Z=draw.integers(-3, 3, 3, 4)).edge("integer input")
    yield Case(Z=draw.logits(997, 3, 2)).edge("logits near 1000")
    yield Case(Z=draw.logits(-997, 3, 2)).edge("logits near -1000")
    yield Case(Z=draw.logits(np.array([997, 0, -997]), 2, 3)).edge("columns that lie 1000 apart")
    yield Case(Z=draw.logits(np.array([[-997], [997], [997], [-997]]), 4, 2)).edge("logits far apart in one column")


@exercise(
    points=2,
    returns="labels",
    shapes={"Z": "k m"},
    hints=[
        "The exponential only ever rises, so softmax keeps the order of the logits.",
        "You want the position of the largest value rather than the value, and one position for each column.",
    ],
)
def test_predict(draw):
    for k, m in draw.sizes(2):
        yield Case(Z=draw.distinct(k, m))
    yield Case(Z=draw.distinct(4, 12))
    yield Case(Z=draw.distinct(4, 1)).edge("a single sample")
    yield Case(Z=(draw.distinct(3, 7) - 5).round(2)).edge("logits that are all negative")
    yield Case(Z=(draw.distinct(3, 5) * 10 - 50).round() * 1e11).edge("logits that are hugely negative")
    yield Case(Z=(draw.distinct(3, 7) + 990).round(2)).edge("logits near 1000")
    yield Case(Z=draw.random.permutation(15).reshape(3, 5) - 7).edge("integer input")
    yield Case(Z=np.arange(MANY)[:, None] * [1, -1]).edge("many classes")
