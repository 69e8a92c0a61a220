"""Known wrong answers. Each docstring is what the student reads."""

import math
from itertools import pairwise

import numpy as np

from chainrule.authoring.mistakes import Mistake, mistake
from solutions.forward import forward, softmax


@mistake("dense_forward")
def bias_missing(W, b, A_prev):
    """You have the weighted sums, but the bias is never added."""
    return W @ A_prev


@mistake("dense_forward")
def bias_subtracted(W, b, A_prev):
    """You take the bias away, as if it were a threshold. A bias is added."""
    return W @ A_prev - b


@mistake("dense_forward")
def flat_bias(W, b, A_prev):
    """Your bias is flat or a row, so NumPy lines it up with the samples instead of the neurons. It arrives as a
    column, which is the shape that broadcasts properly."""
    return W @ A_prev + b.ravel()


@mistake("dense_forward")
def samples_as_rows(W, b, A_prev):
    """Your product has the inputs on the left, as in books where samples are rows. Here they are columns, and the
    summed index is the second of W and the first of A_prev."""
    return A_prev @ W + b


@mistake("dense_forward")
def weights_transposed(W, b, A_prev):
    """You transpose W. Here W[i, j] already goes from input j to neuron i, so each row belongs to one neuron."""
    return W.T @ A_prev + b


@mistake("dense_forward")
def elementwise_product(W, b, A_prev):
    """You multiply W and A_prev element by element, so nothing is summed over the inputs. That takes a matrix
    product."""
    return W * A_prev + b


@mistake("dense_forward")
def bias_once_per_input(W, b, A_prev):
    """Your bias is inside the sum, so it is added once for every input. Each neuron adds it once."""
    return W @ A_prev + len(A_prev) * b


@mistake("dense_forward")
def bias_before_weights(W, b, A_prev):
    """You add the bias to the inputs, and then weigh them. It belongs to the neuron, and comes after the sum."""
    return W @ (A_prev + b)


@mistake("dense_forward")
def relu_applied(W, b, A_prev):
    """Your negative values have become 0, as after a ReLU. This function returns Z, before any activation."""
    return np.maximum(W @ A_prev + b, 0)


@mistake("dense_forward")
def sigmoid_applied(W, b, A_prev):
    """You pass the result through a sigmoid. This function returns Z, before any activation."""
    return 1 / (1 + np.exp(-(W @ A_prev + b)))


@mistake("collapse")
def product_in_wrong_order(W1, b1, W2, b2):
    """Your matrices are multiplied in the wrong order. Layer 1 acts on X first, so it stands nearest to X."""
    return W1 @ W2, W2 @ b1 + b2


@mistake("collapse")
def biases_just_added(W1, b1, W2, b2):
    """You add the two biases as they are. The first is part of the hidden values, so layer 2 weighs it too."""
    return W2 @ W1, b1 + b2


@mistake("collapse")
def first_bias_dropped(W1, b1, W2, b2):
    """Your W is right, but b1 has vanished. It shifts the hidden values, and layer 2 passes that shift on."""
    return W2 @ W1, b2


@mistake("collapse")
def second_bias_dropped(W1, b1, W2, b2):
    """Your W is right, and b1 is carried through layer 2, but that layer's own bias is missing."""
    return W2 @ W1, W2 @ b1


@mistake("collapse")
def both_biases_weighted(W1, b1, W2, b2):
    """You send both biases through W2. The second is added after those weights have acted."""
    return W2 @ W1, W2 @ (b1 + b2)


@mistake("collapse", "elementwise-product")
def weights_multiplied_elementwise(W1, b1, W2, b2):
    """You multiply the weights element by element. Each path through a hidden neuron adds a term, and that sum is a
    matrix product."""
    return W2 * W1, W2 @ b1 + b2


@mistake("sigmoid")
def brackets_missing(Z):
    """You compute 1 + e^(-z), which is above 1. Division comes before addition, so the whole denominator needs
    brackets."""
    return 1 / 1 + np.exp(-Z)


@mistake("sigmoid")
def exponent_sign(Z):
    """Your curve falls from 1 to 0: it is σ(-z). Look at the sign in the exponent."""
    return 1 / (1 + np.exp(Z))


@mistake("sigmoid")
def minus_in_denominator(Z):
    """Your denominator is a difference, so it vanishes at z = 0. That is Bose and Einstein's sign; the sigmoid has
    Fermi's."""
    return 1 / (1 - np.exp(-Z))


@mistake("sigmoid", "overflow")
def sigmoid_overflows(Z):
    """Your formula is right on paper, but for a large z it is inf / inf, which is nan. Find a form in which an
    overflow can only happen below the line."""
    return np.exp(Z) / (1 + np.exp(Z))


SCALAR_MATH = (
    "Something here needs a single number, and gets a whole array. The functions of the math module are like that; "
    "NumPy's work on every element."
)
scalar_math = [
    Mistake("sigmoid", "scalar-only", SCALAR_MATH, lambda Z: 1 / (1 + math.exp(-Z))),
    Mistake("tanh", "scalar-only", SCALAR_MATH, lambda Z: math.tanh(Z)),
]


@mistake("tanh", "overflow")
def tanh_overflows(Z):
    """Your formula is right on paper, but far from 0 it is inf / inf, which is nan. Find a form that never divides
    one huge exponential by another."""
    return (np.exp(Z) - np.exp(-Z)) / (np.exp(Z) + np.exp(-Z))


@mistake("tanh")
def overflow_for_large_z(Z):
    """Your formula is right on paper, but for a large positive z it is inf / inf, which is nan. Find a form in which
    an overflow can only happen below the line."""
    return (np.exp(2 * Z) - 1) / (np.exp(2 * Z) + 1)


@mistake("tanh")
def half_the_slope(Z):
    """You compute tanh(z / 2). A sigmoid stretched to run from -1 to 1 has the slope ½ at 0, and tanh has 1."""
    return 2 / (1 + np.exp(-Z)) - 1


@mistake("tanh")
def circular_tangent(Z):
    """This is tan, the tangent of an angle. You need its hyperbolic cousin, which stays between -1 and 1."""
    return np.tan(Z)


@mistake("relu", "scalar-only")
def one_decision_for_all(Z):
    """Python's `if` and `max` make one decision, but Z holds many numbers, and each needs its own. Use an operation
    that works element by element."""
    return max(0, Z)


@mistake("relu")
def max_along_an_axis(Z):
    """You take the largest value of each column: np.max reads its second argument as an axis. ReLU compares each
    element with 0, and keeps the shape."""
    return np.max(Z, 0)


@mistake("relu")
def step_function(Z):
    """You return 1 where z is positive. ReLU lets the value itself through."""
    return Z > 0


@mistake("relu")
def negative_part(Z):
    """You keep the negative values and silence the positive ones. ReLU does the opposite."""
    return np.minimum(Z, 0)


@mistake("relu")
def absolute_value(Z):
    """You turn negative values into positive ones. ReLU turns them into 0."""
    return np.abs(Z)


@mistake("relu")
def leaky(Z):
    """Your negative values are only scaled down. That is the leaky ReLU; the plain one makes them exactly 0."""
    return np.maximum(Z, 0.01 * Z)


@mistake("relu")
def capped_at_one(Z):
    """You cut the values off at 1 as well as at 0. ReLU has no ceiling."""
    return np.clip(Z, 0, 1)


@mistake("relu", "changed-argument")
def overwrites_z(Z):
    """You write the zeros into Z itself, which backpropagation still needs."""
    Z[Z < 0] = 0
    return Z


@mistake("forward")
def one_activation_too_many(layers, X, activation):
    """Your As ends with the activation of the last Z, so it is one entry too long. As holds each layer's input, and
    no layer follows the last."""
    Zs, As = forward(layers, X, activation)
    return Zs, [*As, activation(Zs[-1])]


@mistake("forward")
def output_in_as(layers, X, activation):
    """Your As ends with the network's output, so it is one entry too long. As holds each layer's input; the output
    is already the last of Zs."""
    Zs, As = forward(layers, X, activation)
    return Zs, [*As, Zs[-1]]


@mistake("forward")
def outputs_instead_of_inputs(layers, X, activation):
    """Your As holds what comes out of each layer. It should hold what goes in, starting with X."""
    Zs, As = forward(layers, X, activation)
    return Zs, [*As[1:], activation(Zs[-1])]


@mistake("forward", "outputs-instead-of-inputs")
def linear_outputs_instead_of_inputs(layers, X, activation):
    """Your As holds what comes out of each layer. It should hold what goes in, starting with X."""
    Zs, As = forward(layers, X, activation)
    return Zs, [*As[1:], Zs[-1]]


@mistake("forward")
def x_missing(layers, X, activation):
    """Your As lacks its first entry. The input of layer 0 is X itself."""
    Zs, As = forward(layers, X, activation)
    return Zs, As[1:]


@mistake("forward")
def last_layer_activated(layers, X, activation):
    """The last of your Zs has been through the activation. The last layer stays linear."""
    Zs, As = forward(layers, X, activation)
    return [*Zs[:-1], activation(Zs[-1])], As


@mistake("forward")
def activation_never_applied(layers, X, activation):
    """Each Z goes into the next layer as it is, so your network would collapse to one layer. The activation belongs
    between them."""
    return forward(layers, X, np.positive)


@mistake("forward")
def input_activated(layers, X, activation):
    """You apply the activation to X too. The first layer gets the measurements as they are."""
    return forward(layers, activation(X), activation)


@mistake("forward")
def lists_swapped(layers, X, activation):
    """Both lists are right, but you return As first. The order is (Zs, As)."""
    return forward(layers, X, activation)[::-1]


@mistake("forward")
def first_layer_only(layers, X, activation):
    """You return the first layer's values alone. Every layer has to be run before you return."""
    return forward(layers[:1], X, activation)


fixed_activations = [
    Mistake(
        "forward",
        f"always-{name.lower()}",
        f"You use {name} whatever you are given. The argument `activation` is a function: call that one.",
        lambda layers, X, activation, fixed=fixed: forward(layers, X, fixed),
    )
    for name, fixed in {
        "ReLU": lambda Z: np.maximum(Z, 0),
        "tanh": np.tanh,
        "sigmoid": lambda Z: 1 / (1 + np.exp(-Z)),
    }.items()
]


def he(rng, n_in, n_out):
    return rng.normal(0, np.sqrt(2 / n_in), (n_out, n_in))


def initialiser(weights=he, bias=lambda rng, n_out: np.zeros((n_out, 1))):
    return lambda sizes, rng: [(weights(rng, n_in, n_out), bias(rng, n_out)) for n_in, n_out in pairwise(sizes)]


def deviation(rule):
    return initialiser(lambda rng, n_in, n_out: rng.normal(0, rule(n_in, n_out), (n_out, n_in)))


def reseeded(sizes, rng):
    seed = rng.integers(2**32)
    return initialiser(lambda rng, *shape: he(np.random.default_rng(seed), *shape))(sizes, rng)


# The suite's judge words these, since random results have no fingerprint.
initialisers = [
    Mistake("init_layers", id, "", answer)
    for id, answer in {
        "weights-of-one-sign": initialiser(lambda rng, n_in, n_out: rng.random((n_out, n_in)) * np.sqrt(2 / n_in)),
        "weights-not-scaled": deviation(lambda n_in, n_out: 1),
        "variance-as-deviation": deviation(lambda n_in, n_out: 2 / n_in),
        "factor-two-missing": deviation(lambda n_in, n_out: np.sqrt(1 / n_in)),
        "two-outside-the-root": deviation(lambda n_in, n_out: 2 / np.sqrt(n_in)),
        "scaled-by-outputs": deviation(lambda n_in, n_out: np.sqrt(2 / n_out)),
        "glorot-variance": deviation(lambda n_in, n_out: np.sqrt(2 / (n_in + n_out))),
        "one-variance-for-all": deviation(lambda n_in, n_out: 0.01),
        "zero-weights": deviation(lambda n_in, n_out: 0),
        "uniform-too-narrow": initialiser(
            lambda rng, n_in, n_out: rng.uniform(-1, 1, (n_out, n_in)) * (2 / n_in) ** 0.5
        ),
        "mean-not-zero": initialiser(lambda rng, n_in, n_out: he(rng, n_in, n_out) + 0.1),
        "weights-transposed": initialiser(lambda *args: he(*args).T),
        "weights-repeated": initialiser(lambda rng, n_in, n_out: np.tile(he(rng, n_in, 1), (n_out, 1))),
        "layers-repeated": reseeded,
        "flat-bias": initialiser(bias=lambda rng, n_out: np.zeros(n_out)),
        "biases-not-zero": initialiser(bias=lambda rng, n_out: rng.normal(size=(n_out, 1))),
        "wrong-number-of-layers": lambda sizes, rng: initialiser()(sizes[:-1], rng),
        "rng-ignored": initialiser(lambda rng, *shape: he(np.random.default_rng(), *shape)),
    }.items()
]


def normalised(weights, axis):
    return weights / weights.sum(axis=axis, keepdims=True)


SHIFTS = {
    "none": lambda Z: Z,
    "all": lambda Z: Z - Z.max(),
    "columns": lambda Z: Z - Z.max(axis=0, keepdims=True),
    "rows": lambda Z: Z - Z.max(axis=1, keepdims=True),
}


def softmax_over(axis, shift):
    return lambda Z: normalised(np.exp(SHIFTS[shift](Z)), axis)


wrong_sums = [
    *(
        Mistake(
            "softmax",
            "sum-of-whole-batch",
            "You divide by the sum of the whole array, so the samples share one unit of probability between them. "
            "Each column has a sum of its own.",
            softmax_over(None, shift),
        )
        for shift in ("none", "all", "columns")
    ),
    *(
        Mistake(
            "softmax",
            "rows-normalised",
            "Your rows sum to 1, as they would if samples were rows. Here the classes of one sample run down a column.",
            softmax_over(1, shift),
        )
        for shift in SHIFTS
    ),
]


@mistake("softmax", "overflow")
def softmax_overflows(Z):
    """Your formula is right on paper, but e^1000 is inf and e^-1000 is 0, so the ratio is nan. Shifting all the logits
    of a sample leaves its probabilities alone: use that before you exponentiate."""
    return normalised(np.exp(Z), 0)


@mistake("softmax")
def one_maximum_for_the_batch(Z):
    """You shift the whole batch by one number. A column far below the others then underflows to 0 / 0. Each sample
    needs a shift of its own."""
    return normalised(np.exp(Z - Z.max()), 0)


@mistake("softmax")
def maximum_of_each_row(Z):
    """You shift each row by its own maximum, which changes the gaps between a sample's logits. Only a shift that is
    the same down a column cancels."""
    return softmax_over(0, "rows")(Z)


@mistake("softmax")
def shifted_by_the_mean(Z):
    """You shift each column by its mean, but a logit far above the mean still overflows. Choose a shift that leaves
    no exponent positive."""
    return normalised(np.exp(Z - Z.mean(axis=0)), 0)


@mistake("softmax")
def logits_clipped(Z):
    """You avoid overflow by clipping the logits, which makes all the large ones equal. Their gaps are what counts, and
    a shift keeps those."""
    return normalised(np.exp(np.clip(Z, -500, 500)), 0)


@mistake("softmax")
def exponential_missing(Z):
    """You divide the logits themselves by their sum. They can be negative: the exponential makes them positive
    first."""
    return normalised(Z, 0)


@mistake("softmax")
def boltzmann_sign(Z):
    """Your largest logit gets the smallest probability. A logit is minus an energy, so that sign is already in it."""
    return softmax(-Z)


@mistake("predict")
def largest_in_each_row(Z):
    """You search along each row, which finds the best sample for each class. A sample's logits run down a column."""
    return Z.argmax(axis=1)


@mistake("predict")
def largest_of_all(Z):
    """You find one position in the whole array. Each column needs an answer of its own."""
    return Z.argmax()


@mistake("predict")
def value_instead_of_class(Z):
    """You return the largest logit itself. The label is the row in which it stands."""
    return Z.max(axis=0)


@mistake("predict")
def smallest_logit(Z):
    """You pick the smallest logit, which is the least probable class."""
    return Z.argmin(axis=0)


@mistake("predict")
def labels_as_a_row(Z):
    """Your labels are right, but their shape is (1, m). Labels are flat, (m,)."""
    return Z.argmax(axis=0, keepdims=True)


@mistake("predict")
def counted_from_one(Z):
    """Your classes are counted from 1. They start at 0, like the rows."""
    return Z.argmax(axis=0) + 1


@mistake("predict")
def running_maximum_starts_at_zero(Z):
    """When every logit of a sample is negative, you answer 0. A search cannot assume that some logit is above 0."""
    return np.maximum(Z, 0).argmax(axis=0)


@mistake("sigmoid")
def two_forms_mixed(Z):
    """Your numerator is e^z, and your denominator has e^(-z). Those come from two different forms of the sigmoid."""
    return np.exp(Z) / (1 + np.exp(-Z))


@mistake("softmax")
def divided_by_the_maximum(Z):
    """You divide the logits by their largest value, which changes the gaps between them. Only a shift leaves the
    probabilities alone."""
    return softmax(Z / Z.max(axis=0))


other_divisors = [
    Mistake(
        "softmax", divided_by_the_maximum.id, divided_by_the_maximum.message, lambda Z, top=top: softmax(Z / top(Z))
    )
    for top in (np.max, lambda Z: np.abs(Z).max(), lambda Z: np.abs(Z).max(axis=0))
]


@mistake("softmax")
def shift_in_the_numerator_only(Z):
    """You shift the logits above the line, but not in the sum below it. The shift cancels only if both have it."""
    return np.exp(Z - Z.max(axis=0)) / np.exp(Z).sum(axis=0)


@mistake("softmax")
def shift_in_the_denominator_only(Z):
    """You shift the logits in the sum, but not above the line. The shift cancels only if both have it."""
    return np.exp(Z) / np.exp(Z - Z.max(axis=0)).sum(axis=0)


summed_first = [
    Mistake(
        "softmax",
        "exponential-of-the-sum",
        "You divide by the exponential of the summed logits. It is the exponentials that are summed.",
        lambda Z, shift=shift: np.exp(shift(Z)) / np.exp(shift(Z).sum(axis=0)),
    )
    for shift in (SHIFTS["none"], SHIFTS["columns"])
]


@mistake("softmax")
def divided_by_the_largest_weight(Z):
    """Your largest value in each column is 1. You have the exponentials, but they are never divided by their sum."""
    return np.exp(Z - Z.max(axis=0))


def passing(id, message, onward=None, noted=None, stored=None):
    """`forward`, with another input for the next layer, or another entry in As or Zs."""

    def answer(layers, X, activation):
        Zs, As, A = [], [X], X
        for W, b in layers:
            Zs.append(W @ A + b)
            A = onward(Zs[-1], b, activation) if onward else activation(Zs[-1])
            As.append(noted(Zs[-1], activation) if noted else A)
        return [*(stored(Z, b, activation) if stored else Z for Z, (_, b) in zip(Zs[:-1], layers)), Zs[-1]], As[:-1]

    return Mistake("forward", id, message, answer)


passes = [
    passing(
        "activation-not-passed-on",
        "You store each activation, but the next layer gets the Z from before it. What is stored is what goes on.",
        onward=lambda Z, b, f: Z,
        noted=lambda Z, f: f(Z),
    ),
    passing(
        "pre-activations-in-as",
        "Your Zs is right, but As holds values from before the activation. It lists what each layer really gets.",
        noted=lambda Z, f: Z,
    ),
    passing(
        "activations-in-zs",
        "Your Zs holds values that have been through the activation. Note each Z before the activation acts on it.",
        stored=lambda Z, b, f: f(Z),
    ),
    passing(
        "bias-after-activation",
        "You add the bias after the activation. It is part of Z, which the activation then acts on.",
        onward=lambda Z, b, f: f(Z - b) + b,
    ),
]


@mistake("forward")
def every_layer_gets_x(layers, X, activation):
    """Every layer is given X. Only the first is: each later one gets what the layer before it made."""
    Zs = [W @ X + b for W, b in layers]
    return Zs, [X, *map(activation, Zs[:-1])]


@mistake("forward", "bias-missing")
def forward_without_biases(layers, X, activation):
    """Your layers never add their biases."""
    return forward([(W, 0 * b) for W, b in layers], X, activation)


@mistake("softmax")
def sigmoids_normalised(Z):
    """You normalise the sigmoids of the logits. Softmax normalises their exponentials."""
    return normalised(np.exp(-np.logaddexp(0, -Z)), 0)


@mistake("predict")
def running_maximum_starts_at_a_guess(Z):
    """Your search starts from a fixed low number, and logits can be lower still. Start from one of the logits."""
    return np.maximum(Z, -1e9).argmax(axis=0)
