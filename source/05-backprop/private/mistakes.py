"""Known wrong answers. Each docstring is what the student reads."""

import math
from functools import partial

import numpy as np

from chainrule.authoring.mistakes import Mistake, mistake
from solutions.backprop import backward, numerical_gradient, sgd_update, sigmoid_prime, tanh_prime, two_layer_grads


def sigmoid(Z):
    return 1 / (1 + np.exp(-Z))


@mistake("sigmoid_prime", "z-taken-for-activation")
def sigmoid_shortcut_on_z(Z):
    """You compute z·(1 − z). That shortcut holds for the activation σ(z), and you are given the pre-activation z."""
    return Z * (1 - Z)


@mistake("sigmoid_prime", "activation-applied-twice")
def sigmoid_twice(Z):
    """You apply the sigmoid twice, and so get the slope at σ(z) rather than at z."""
    return sigmoid_prime(sigmoid(Z))


@mistake("sigmoid_prime", "function-instead-of-slope")
def sigmoid_itself(Z):
    """This is the sigmoid itself. Its slope peaks at z = 0, and falls away on both sides."""
    return sigmoid(Z)


@mistake("sigmoid_prime", "inner-sign-missing")
def sigmoid_slope_negative(Z):
    """Your slope is negative, but the sigmoid rises. There are two minus signs, from the power and from the
    exponent, and they cancel."""
    return -sigmoid_prime(Z)


@mistake("sigmoid_prime")
def denominator_not_squared(Z):
    """You have 1 − σ(z), so one factor is missing. Differentiating 1/u gives a square below the line."""
    return 1 - sigmoid(Z)


@mistake("sigmoid_prime")
def one_factor_uses_z(Z):
    """One of your two factors holds σ(z), but the other holds z. Both are built from the activation."""
    return sigmoid(Z) * (1 - Z)


@mistake("sigmoid_prime")
def rule_for_tanh(Z):
    """You compute 1 − σ², which is the pattern for tanh. The sigmoid's slope has to vanish when σ is 0, too."""
    return 1 - sigmoid(Z) ** 2


@mistake("sigmoid_prime", "scalar-only")
def sigmoid_from_math(Z):
    """Something here needs a single number, and gets a whole array. The functions of the math module are like that;
    NumPy's work on every element."""
    return math.exp(-Z) / (1 + math.exp(-Z)) ** 2


@mistake("tanh_prime", "z-taken-for-activation")
def tanh_shortcut_on_z(Z):
    """You compute 1 − z², which turns negative beyond ±1. That shortcut holds for the activation tanh(z), and you are
    given the pre-activation z."""
    return 1 - Z**2


@mistake("tanh_prime", "activation-applied-twice")
def tanh_twice(Z):
    """You apply tanh twice, and so get the slope at tanh(z) rather than at z."""
    return tanh_prime(np.tanh(Z))


@mistake("tanh_prime")
def square_missing(Z):
    """You compute 1 − tanh(z), but the slope is the same at z and at −z. A square has gone missing."""
    return 1 - np.tanh(Z)


@mistake("tanh_prime", "square-missing")
def cosh_not_squared(Z):
    """You compute 1 / cosh(z). The quotient rule leaves a square below the line."""
    return 1 / np.cosh(Z)


@mistake("tanh_prime")
def square_inside(Z):
    """You square z, and then take tanh. It is the value of tanh that is squared."""
    return 1 - np.tanh(Z**2)


@mistake("tanh_prime")
def square_outside(Z):
    """You square the whole difference. Only the value of tanh is squared."""
    return (1 - np.tanh(Z)) ** 2


@mistake("tanh_prime")
def rule_for_tan(Z):
    """You have 1 + tanh², the pattern for the ordinary tangent. tanh flattens out, so its slope must fall to 0."""
    return 1 + np.tanh(Z) ** 2


@mistake("tanh_prime")
def rule_for_sigmoid(Z):
    """You compute a·(1 − a), which is the pattern for the sigmoid. tanh has its own, and the slope 1 at z = 0."""
    return np.tanh(Z) * (1 - np.tanh(Z))


@mistake("relu_prime", "function-instead-of-slope")
def relu_itself(Z):
    """This is ReLU itself. Where z is positive the line climbs at one steady rate, however large z is."""
    return np.maximum(Z, 0)


@mistake("relu_prime")
def sign_of_z(Z):
    """You give −1 where z is negative, which is the slope of |z|. ReLU is flat there."""
    return np.sign(Z)


@mistake("relu_prime")
def sides_swapped(Z):
    """Your two sides are swapped. ReLU is flat for negative z, and climbs for positive z."""
    return Z <= 0


@mistake("relu_prime")
def clipped_z(Z):
    """Between 0 and 1 you return z itself. The slope jumps at 0, and does not grow gradually."""
    return np.clip(Z, 0, 1)


@mistake("relu_prime", "scalar-only")
def one_decision_for_all(Z):
    """Python's `if` makes one decision, but Z holds many numbers, and each needs its own. Use an operation that
    works element by element."""
    return 1 if Z > 0 else 0


@mistake("relu_prime", "changed-argument")
def overwrites_z(Z):
    """You write the slopes into Z itself, which the caller still needs."""
    Z[Z <= 0] = 0
    Z[Z > 0] = 1
    return Z


@mistake("grad_z")
def matrix_product(dA, Z, activation_prime):
    """You take a matrix product, which mixes neurons and samples. Each z feeds only its own activation, so nothing
    is summed."""
    return dA @ activation_prime(Z)


@mistake("grad_z")
def upstream_gradient_missing(dA, Z, activation_prime):
    """You return the slope f′(Z) alone. That says how A changes with Z; the chain also needs how L changes with A."""
    return activation_prime(Z)


@mistake("grad_z")
def slope_missing(dA, Z, activation_prime):
    """You pass dA on unchanged. The link from Z to A, the activation's slope, is missing."""
    return dA


@mistake("grad_z")
def slope_at_the_gradient(dA, Z, activation_prime):
    """You take the slope at dA and multiply by Z. Their roles are the other way round: the slope is taken where
    the neuron was in the forward pass."""
    return activation_prime(dA) * Z


@mistake("grad_z")
def product_inside_the_slope(dA, Z, activation_prime):
    """You take the slope at the product of dA and Z. It is taken at Z alone, and dA is a separate link of the chain."""
    return activation_prime(dA * Z)


@mistake("grad_z")
def always_sigmoid(dA, Z, activation_prime):
    """You use the sigmoid's slope whatever you are given. The argument `activation_prime` is a function: call that."""
    return dA * sigmoid_prime(Z)


@mistake("grad_z", "divided-by-batch-size")
def dz_divided(dA, Z, activation_prime):
    """Your dZ is the right one divided by m, the batch size. dA already carries the 1/m of the loss."""
    return dA * activation_prime(Z) / Z.shape[1]


@mistake("grad_weights")
def divided_by_batch_size(dZ, A_prev):
    """Your dW is the right one divided by m, the batch size (it passes when m = 1). The loss gradient already carries
    the 1/m, so this step only sums over the samples."""
    return dZ @ A_prev.T / dZ.shape[1]


@mistake("grad_weights")
def divided_by_neurons(dZ, A_prev):
    """Your dW is divided by the number of rows of dZ, which counts neurons rather than samples. No division belongs
    here at all: the loss gradient already carries the 1/m."""
    return dZ @ A_prev.T / len(dZ)


@mistake("grad_weights", "transposed")
def dw_transposed(dZ, A_prev):
    """Your dW is the right one transposed. Like W, it has a row for each neuron and a column for each input."""
    return A_prev @ dZ.T


@mistake("grad_weights", "transpose-missing")
def inputs_not_transposed(dZ, A_prev):
    """Your product pairs the samples of dZ with the rows of A_prev. The sum runs over the samples, which are the
    columns of both."""
    return dZ @ A_prev


@mistake("grad_weights", "samples-as-rows")
def dw_for_rows(dZ, A_prev):
    """Your product sums down the rows, as in books where samples are rows. Here they are columns."""
    return A_prev.T @ dZ


@mistake("grad_weights")
def wrong_factor_transposed(dZ, A_prev):
    """You transpose dZ, so the product sums over neurons. It is the sample index that has to disappear."""
    return dZ.T @ A_prev


@mistake("grad_weights", "elementwise-product")
def dw_elementwise(dZ, A_prev):
    """You multiply element by element, so each neuron meets only one input, and nothing is summed. Every neuron pairs
    with every input, summed over the samples: a matrix product."""
    return dZ * A_prev


@mistake("grad_weights")
def first_sample_only(dZ, A_prev):
    """Only the first sample counts in your dW. A weight acts in every sample, so all of them add a term."""
    return np.outer(dZ[:, 0], A_prev[:, 0])


@mistake("grad_weights")
def last_sample_only(dZ, A_prev):
    """Only the last sample counts in your dW. A weight acts in every sample, so all of them add a term."""
    return np.outer(dZ[:, -1], A_prev[:, -1])


@mistake("grad_weights")
def summed_before_multiplying(dZ, A_prev):
    """You sum each array over the samples, and then multiply. That pairs one sample's gradient with another's input.
    The product comes first."""
    return np.outer(dZ.sum(axis=1), A_prev.sum(axis=1))


@mistake("grad_bias", "divided-by-batch-size")
def db_averaged(dZ):
    """You average over the samples, so your db is too small by m. The loss gradient already carries the 1/m, and this
    step only sums."""
    return dZ.mean(axis=1, keepdims=True)


@mistake("grad_bias")
def flat_result(dZ):
    """Your sums are right, but their shape is (n_out,). Taken from a column b, that would broadcast to a square: db
    has to be a column too."""
    return dZ.sum(axis=1)


@mistake("grad_bias")
def flat_average(dZ):
    """Two things: you average where this step only sums (dZ already carries the 1/m), and your result is flat where
    b is a column."""
    return dZ.mean(axis=1)


@mistake("grad_bias")
def not_summed(dZ):
    """You return one column for each sample. The samples share one bias, so their contributions add up."""
    return dZ


@mistake("grad_bias")
def everything_summed(dZ):
    """You add up the whole array. Each neuron has a bias of its own, and gets only its own row."""
    return dZ.sum()


sums_over_neurons = [
    Mistake(
        "grad_bias",
        "summed-over-neurons",
        "You sum down the columns, which gives a number for each sample. The samples of one neuron run along a row.",
        partial(np.sum, axis=0, keepdims=keep),
    )
    for keep in (True, False)
]


@mistake("grad_input", "transpose-missing")
def weights_not_transposed(W, dZ):
    """You use W as in the forward pass, which sums over its inputs. Going back, the sum runs over the neurons, its
    first index."""
    return W @ dZ


@mistake("grad_input", "transposed")
def da_transposed(W, dZ):
    """Your result is the right one transposed. Like A_prev, it has one column for each sample."""
    return dZ.T @ W


@mistake("grad_input", "samples-as-rows")
def da_for_rows(W, dZ):
    """Your product has dZ on the left, as in books where samples are rows, so it sums over the samples. They stay
    apart here: the sum runs over the neurons."""
    return dZ @ W.T


@mistake("grad_input", "elementwise-product")
def da_elementwise(W, dZ):
    """You multiply element by element. An input feeds every neuron, so its paths add up: a matrix product."""
    return W.T * dZ


@mistake("grad_input", "divided-by-batch-size")
def da_divided(W, dZ):
    """Your result is the right one divided by m, the batch size. dZ already carries the 1/m of the loss."""
    return W.T @ dZ / dZ.shape[1]


@mistake("grad_input")
def layer_inverted(W, dZ):
    """You invert W, as if to undo the layer. Each path just contributes its weight: nothing is being solved for."""
    return np.linalg.pinv(W) @ dZ


@mistake("softmax_backward")
def cross_terms_missing(dP, P):
    """You use the slope p·(1 − p) element by element, as for a sigmoid. That is only the path from each logit to its
    own probability. Each logit also lowers all the others, and those paths add."""
    return dP * P * (1 - P)


@mistake("softmax_backward")
def denominator_held_fixed(dP, P):
    """You have the Kronecker delta's term alone, as if softmax's denominator were a constant. It depends on every
    logit too."""
    return dP * P


@mistake("softmax_backward")
def summed_over_samples(dP, P):
    """Your inner sum runs along a row, over the samples. Softmax couples the classes of one sample: a column."""
    return P * (dP - (dP * P).sum(axis=1, keepdims=True))


@mistake("softmax_backward")
def sum_of_whole_batch(dP, P):
    """Your inner sum runs over the whole array, which mixes the samples. Each column has a sum of its own."""
    return P * (dP - (dP * P).sum())


@mistake("softmax_backward")
def sum_not_weighted(dP, P):
    """Your inner sum adds up dP alone. Each of its terms also carries the probability of its class."""
    return P * (dP - dP.sum(axis=0))


@mistake("softmax_backward")
def outer_factor_missing(dP, P):
    """You have the right difference, but both of its terms share a factor p_j, which is missing."""
    return dP - (dP * P).sum(axis=0)


@mistake("softmax_backward")
def cross_terms_added(dP, P):
    """Your cross terms have the wrong sign. Raising one logit lowers the other probabilities."""
    return P * (dP + (dP * P).sum(axis=0))


@mistake("softmax_backward")
def softmax_applied_twice(dP, P):
    """You apply softmax to P. These are already the probabilities."""
    P = np.exp(P) / np.exp(P).sum(axis=0)
    return P * (dP - (dP * P).sum(axis=0))


def two_layers(slip, W1, b1, W2, b2, X, Y):
    """The right steps, but for the one named."""

    def step(name, right, wrong):
        return wrong() if slip == name else right

    m = X.shape[1]
    Z1 = W1 @ X + step("biases-missing", b1, lambda: 0)
    A1 = step("sigmoid-hidden-layer", np.tanh(Z1), lambda: sigmoid(Z1))
    Z2 = W2 @ A1 + step("biases-missing", b2, lambda: 0)
    A2 = step("linear-output", sigmoid(Z2), lambda: Z2)
    slope2 = step("output-slope-at-activation", sigmoid_prime(Z2), lambda: sigmoid_prime(A2))
    slope1 = step("hidden-slope-at-activation", tanh_prime(Z1), lambda: tanh_prime(A1))
    slope1 = step("hidden-shortcut-on-z", slope1, lambda: 1 - Z1**2)
    slope2 = step("output-shortcut-on-z", slope2, lambda: Z2 * (1 - Z2))
    if slip == "slopes-at-activations":
        slope1, slope2 = tanh_prime(A1), sigmoid_prime(A2)
    if slip in ("output-slope-missing", "linear-output"):
        slope2 = 1
    if slip in ("sigmoid-hidden-layer", "hidden-slope-of-sigmoid"):
        slope1 = sigmoid_prime(Z1)
    dZ2 = (A2 - Y) / m * slope2
    dW2 = step("z-taken-for-input", dZ2 @ A1.T, lambda: dZ2 @ Z1.T)
    dW2 = step("weights-taken-for-input", dW2, lambda: dZ2.sum(axis=1, keepdims=True) * W2)
    dA1 = step("back-through-weight-gradient", W2.T @ dZ2, lambda: dW2.T @ dZ2)
    dA1 = step("weights-left-out", dA1, lambda: dZ2)
    dA1 = step("output-slope-not-passed-back", dA1, lambda: W2.T @ (A2 - Y) / m)
    dZ1 = step("hidden-slope-missing", dA1 * slope1, lambda: dA1)
    dZ1 = step("matrix-product-with-slope", dZ1, lambda: dA1 @ slope1)
    dZ1 = step("hidden-layer-divided-again", dZ1, lambda: dZ1 / m)
    return dZ1 @ X.T, dZ1.sum(axis=1, keepdims=True), dW2, dZ2.sum(axis=1, keepdims=True)


two_layer_slips = [
    Mistake("two_layer_grads", slip, message, partial(two_layers, slip))
    for slip, message in {
        "biases-missing": "Your forward pass leaves out the biases, so every slope is taken at the wrong point.",
        "sigmoid-hidden-layer": "Your hidden layer uses the sigmoid. Here it is tanh; only the output is a sigmoid.",
        "linear-output": "Your output layer has no activation. In this network it ends in a sigmoid.",
        "output-slope-missing": "You use the error as dZ2, and skip the link from Z2 to A2. The sigmoid's slope "
        "cancels for cross-entropy, but not for the squared loss.",
        "output-slope-at-activation": "You take the sigmoid's slope at A2, which applies the sigmoid twice. "
        "`sigmoid_prime` wants the pre-activation.",
        "hidden-slope-at-activation": "Layer 2 is right, but you take the slope of tanh at A1, which applies tanh "
        "twice. `tanh_prime` wants the pre-activation.",
        "slopes-at-activations": "You take both slopes at the activations, which applies each function twice. The "
        "`_prime` functions want the pre-activations.",
        "hidden-shortcut-on-z": "Layer 2 is right, but your slope of tanh is 1 − z². That holds for the activation.",
        "output-shortcut-on-z": "Your slope of the sigmoid is z·(1 − z). That shortcut holds for the activation.",
        "hidden-slope-of-sigmoid": "Layer 2 is right, but you go back through the hidden layer with the sigmoid's "
        "slope. That layer uses tanh.",
        "hidden-slope-missing": "Layer 2 is right, but you use dA1 as dZ1. The link through tanh is missing.",
        "z-taken-for-input": "Your dW2 is built from Z1. What layer 2 weighs is the activation that comes after it.",
        "weights-taken-for-input": "Your dW2 is built from W2 itself. The slope of w·a by w is a: the layer's input.",
        "back-through-weight-gradient": "You send the gradient back through dW2. It has the same shape, but the "
        "signal went forward through the weights, so it returns through them.",
        "weights-left-out": "You take dZ2 straight into the hidden layer. Each hidden neuron acts on the output "
        "through its weights in W2, and that link is missing.",
        "output-slope-not-passed-back": "Layer 2 is right, but what you send back through W2 is dA2. It has to pass "
        "through the sigmoid first.",
        "matrix-product-with-slope": "You take a matrix product with the slope of tanh. Each hidden z feeds only its "
        "own activation, so that step sums nothing.",
        "hidden-layer-divided-again": "Layer 2 is right, but layer 1 is too small by m. The 1/m enters once, at the "
        "loss, and travels back with the gradient.",
    }.items()
]


def rescaled(factors, W1, b1, W2, b2, X, Y):
    weights, biases = factors(*Y.shape)
    dW1, db1, dW2, db2 = two_layer_grads(W1, b1, W2, b2, X, Y)
    return weights * dW1, biases * db1, weights * dW2, biases * db2


two_layer_factors = [
    Mistake("two_layer_grads", id, message, partial(rescaled, factors))
    for id, factors, message in [
        (
            "mean-missing",
            lambda k, m: (m, m),
            "All four gradients are m times too large. The loss is a mean, so its gradient starts with a 1/m.",
        ),
        (
            "divided-by-batch-size",
            lambda k, m: (1 / m, 1 / m),
            "All four gradients are too small by m: you divide twice. The 1/m enters once, at the loss.",
        ),
        (
            "divided-by-rows",
            lambda k, m: (m / k, m / k),
            "You divide by the number of rows of Y, which counts the outputs. The samples are its columns.",
        ),
        (
            "mean-over-all-entries",
            lambda k, m: (1 / k, 1 / k),
            "You average over the outputs as well as the samples. A sample's squared errors are summed.",
        ),
        (
            "half-missing",
            lambda k, m: (2, 2),
            "All four gradients are twice too large. The ½ in the loss cancels the 2 from the square.",
        ),
        (
            "error-sign",
            lambda k, m: (-1, -1),
            "All four gradients have the wrong sign. The loss grows as the output rises above the target.",
        ),
        (
            "biases-divided-again",
            lambda k, m: (1, 1 / m),
            "Your weight gradients are right, but db1 and db2 are too small by m. They sum over the samples too.",
        ),
        (
            "biases-not-divided",
            lambda k, m: (1, m),
            "Your weight gradients are right, but db1 and db2 lack the 1/m. Put it in the loss's gradient, and it "
            "reaches all four.",
        ),
    ]
]


@mistake("two_layer_grads")
def last_layer_first(W1, b1, W2, b2, X, Y):
    """Your gradients are right, but layer 2 comes first. Return them in the order of the arguments."""
    dW1, db1, dW2, db2 = two_layer_grads(W1, b1, W2, b2, X, Y)
    return dW2, db2, dW1, db1


@mistake("two_layer_grads")
def flat_biases(W1, b1, W2, b2, X, Y):
    """Your numbers are right, but db1 and db2 are flat. Each has to be a column, like its bias."""
    dW1, db1, dW2, db2 = two_layer_grads(W1, b1, W2, b2, X, Y)
    return dW1, db1.ravel(), dW2, db2.ravel()


def stepping_back(previous):
    """`backward`, with another rule for the dZ of layer k - 1."""

    def answer(layers, Zs, As, dZ, activation_prime):
        grads = []
        for k in reversed(range(len(layers))):
            grads.insert(0, (dZ @ As[k].T, dZ.sum(axis=1, keepdims=True)))
            if k:
                known = {"W": layers[k][0], "W_before": layers[k - 1][0], "dW": grads[0][0], "dZ": dZ}
                dZ = previous(**known, f=activation_prime, Z=Zs[k - 1], Z_after=Zs[k], A=As[k])
        return grads

    return answer


backward_slips = [
    Mistake("backward", id, message, stepping_back(previous))
    for id, previous, message in [
        (
            "slope-missing",
            lambda W, dZ, **_: W.T @ dZ,
            "The last layer is right, but you use dA as if it were dZ. Between two layers lies an activation.",
        ),
        (
            "slope-at-activation",
            lambda W, dZ, f, A, **_: W.T @ dZ * f(A),
            "You take the slope at an entry of As, which has been through the activation already. "
            "`activation_prime` wants a pre-activation.",
        ),
        (
            "slope-of-the-wrong-layer",
            lambda W, dZ, f, Z_after, **_: W.T @ dZ * f(Z_after),
            "Your index into Zs is off by one. The input of layer k was made from the Z of the layer before it.",
        ),
        (
            "weights-of-the-wrong-layer",
            lambda W_before, dZ, f, Z, **_: W_before.T @ dZ * f(Z),
            "Your index into `layers` is off by one. The dZ of a layer goes back through that same layer's weights.",
        ),
        (
            "back-through-weight-gradient",
            lambda dW, dZ, f, Z, **_: dW.T @ dZ * f(Z),
            "You send the gradient back through dW. It has the same shape, but the signal went forward through the "
            "weights, so it returns through them.",
        ),
        (
            "weights-left-out",
            lambda dZ, f, Z, **_: dZ * f(Z),
            "You take one layer's dZ straight into the activation before it. The link through the weights is missing.",
        ),
        (
            "transpose-missing",
            lambda W, dZ, f, Z, **_: W @ dZ * f(Z),
            "You go back with W as in the forward pass. Going back, the sum runs over the neurons, its first index.",
        ),
        (
            "matrix-product-with-slope",
            lambda W, dZ, f, Z, **_: W.T @ dZ @ f(Z),
            "You take a matrix product with the slope. Each z feeds only its own activation, so nothing is summed.",
        ),
        (
            "divided-at-every-layer",
            lambda W, dZ, f, Z, **_: W.T @ dZ * f(Z) / dZ.shape[1],
            "The last layer is right, but each step back divides by m again. The dZ that you get has the only 1/m.",
        ),
        (
            "gradient-never-passed-back",
            lambda dZ, **_: dZ,
            "Every layer gets the last layer's dZ. After each layer, work out the dZ of the one before it.",
        ),
    ]
]

fixed_slopes = [
    Mistake(
        "backward",
        f"always-{name.lower()}",
        f"You use the slope of {name} whatever you are given. `activation_prime` is a function: call that.",
        lambda layers, Zs, As, dZ, activation_prime, fixed=fixed: backward(layers, Zs, As, dZ, fixed),
    )
    for name, fixed in {"ReLU": lambda Z: Z > 0, "tanh": tanh_prime, "sigmoid": sigmoid_prime}.items()
]


@mistake("backward")
def reverse_order(layers, Zs, As, dZ, activation_prime):
    """Your gradients are right, but they are in the order in which you found them, last layer first. They have to
    line up with `layers`."""
    return backward(layers, Zs, As, dZ, activation_prime)[::-1]


@mistake("backward")
def slope_on_last_layer(layers, Zs, As, dZ, activation_prime):
    """You multiply by the activation's slope at the last layer too. That layer is linear, and the dZ that you get is
    already the gradient for its Z."""
    return backward(layers, Zs, As, dZ * activation_prime(Zs[-1]), activation_prime)


@mistake("backward", "divided-by-batch-size")
def all_divided(layers, Zs, As, dZ, activation_prime):
    """Every gradient is the right one divided by m, the batch size. The dZ that you get already carries the 1/m."""
    return backward(layers, Zs, As, dZ / dZ.shape[1], activation_prime)


@mistake("backward")
def first_layer_skipped(layers, Zs, As, dZ, activation_prime):
    """Your loop stops before layer 0, which has weights to train too. A range leaves out its end."""
    return backward(layers, Zs, As, dZ, activation_prime)[1:]


@mistake("backward")
def last_layer_only(layers, Zs, As, dZ, activation_prime):
    """You return the last layer's gradients alone. Every layer has a pair."""
    return backward(layers, Zs, As, dZ, activation_prime)[-1:]


def nudged(x, index, step):
    moved = x.astype(float)
    moved[index] += step
    return moved


@mistake("numerical_gradient")
def one_sided_difference(f, x, h):
    """You step only upwards, which has an error of order h. A central difference steps to both sides."""
    return np.reshape([(f(nudged(x, index, h)) - f(x)) / h for index in np.ndindex(x.shape)], x.shape)


@mistake("numerical_gradient")
def step_down_only_returns(f, x, h):
    """Your second value of f is taken at x itself. After a step up, one step down only brings you back."""
    return np.reshape([(f(nudged(x, index, h)) - f(x)) / (2 * h) for index in np.ndindex(x.shape)], x.shape)


@mistake("numerical_gradient")
def divided_by_h(f, x, h):
    """Your gradient is twice too large. How far apart are the two points at which you evaluate f?"""
    return 2 * numerical_gradient(f, x, h)


@mistake("numerical_gradient")
def multiplied_by_h(f, x, h):
    """You divide by 2 and then multiply by h. The whole width of the interval belongs below the line, in brackets."""
    return numerical_gradient(f, x, h) * h**2


@mistake("numerical_gradient")
def half_steps(f, x, h):
    """You step by h/2 to each side. That is a central difference too, but here h is the step to each side."""
    return numerical_gradient(f, x, h / 2)


@mistake("numerical_gradient")
def step_ignored(f, x, h):
    """You use a tiny step of your own. The caller chooses it, with the argument h."""
    return numerical_gradient(f, x, 1e-5)


@mistake("numerical_gradient")
def all_moved_at_once(f, x, h):
    """You move every element together, which gives one number. A partial derivative moves one element, and holds the
    others fixed."""
    return (f(x + h) - f(x - h)) / (2 * h)


@mistake("numerical_gradient")
def not_moved_back(f, x, h):
    """Each element stays where your last step left it, so later derivatives are taken at another point. Put it back
    before you go on to the next."""
    x, gradient = x.astype(float), np.zeros(x.shape)
    for index in np.ndindex(x.shape):
        up, x = f(nudged(x, index, h)), nudged(x, index, -h)
        gradient[index] = (up - f(x)) / (2 * h)
    return gradient


@mistake("numerical_gradient")
def same_array_twice(f, x, h):
    """Your gradient is 0 everywhere. Either f sees the same point twice, as when two names share one array, or
    the differences are never stored."""
    return np.zeros(x.shape)


def in_the_type_of_x(gradient_type, f, x, h):
    gradient = np.zeros(x.shape, gradient_type or x.dtype)
    for index in np.ndindex(x.shape):
        up, down = x.copy(), x.copy()
        up[index] += h
        down[index] -= h
        gradient[index] = (f(up) - f(down)) / (2 * h)
    return gradient


truncations = [
    Mistake(
        "numerical_gradient",
        "integer-truncation",
        "When x holds integers, so does a copy of it, or any array made like it, and fractions stored there are cut "
        "off. Work in floats.",
        answer,
    )
    for answer in (
        partial(in_the_type_of_x, float),
        partial(in_the_type_of_x, None),
        lambda f, x, h: numerical_gradient(f, x, h).astype(x.dtype),
    )
]


@mistake("sgd_update")
def uphill(layers, grads, lr):
    """You add the gradient, which points uphill, so the loss would grow. Descent goes the other way."""
    return sgd_update(layers, grads, -lr)


@mistake("sgd_update")
def biases_not_updated(layers, grads, lr):
    """Your weights move, but the biases stay as they were. They are parameters too."""
    return [(W - lr * dW, b) for (W, b), (dW, _) in zip(layers, grads)]


@mistake("sgd_update")
def biases_without_rate(layers, grads, lr):
    """Your weights are right, but the biases move by their whole gradient. The learning rate scales both."""
    return [(W - lr * dW, b - db) for (W, b), (dW, db) in zip(layers, grads)]


@mistake("sgd_update")
def rate_on_everything(layers, grads, lr):
    """You scale the old values by the learning rate too. It sets only the size of the step."""
    return [(lr * (W - dW), lr * (b - db)) for (W, b), (dW, db) in zip(layers, grads)]


@mistake("sgd_update")
def nothing_updated(layers, grads, lr):
    """You return the layers as they came. Either you return the old list, or the new values stay in loop variables,
    which puts them in no list."""
    return layers


@mistake("sgd_update")
def first_layer_only(layers, grads, lr):
    """You return only the first layer. The new list needs every one."""
    return sgd_update(layers, grads, lr)[:1]


fixed_rates = [
    Mistake(
        "sgd_update",
        "rate-ignored",
        f"Your step is always {rate:g} times the gradient. The caller chooses that factor, with the argument lr.",
        lambda layers, grads, lr, rate=rate: sgd_update(layers, grads, rate),
    )
    for rate in (1, 0.1, 0.01, 0.001)
]


@mistake("sigmoid_prime")
def exponents_disagree(Z):
    """The exponents above and below the line have opposite signs. Differentiating an exponential keeps its exponent."""
    return np.exp(Z) / (1 + np.exp(-Z)) ** 2


@mistake("tanh_prime")
def slope_of_arctan(Z):
    """You compute 1 / (1 + z²), which is the slope of arctan. tanh is sinh over cosh."""
    return 1 / (1 + Z**2)


@mistake("relu_prime")
def negatives_left(Z):
    """Where z is negative you return z itself. ReLU is flat there."""
    return np.where(Z > 0, 1, Z)


@mistake("softmax_backward")
def inner_for_outer_product(dP, P):
    """Your cross terms are all one number, the sum of the squared probabilities. Transposing a flat array does
    nothing, so its product with itself is a number and not a matrix."""
    return P * dP - (P * P).sum(axis=0) * dP.sum(axis=0)


@mistake("numerical_gradient")
def steps_pile_up(f, x, h):
    """The steps of the earlier elements are still there when you move the next. Only one element moves at a time."""
    steps = h * np.tri(x.size).reshape(x.size, *x.shape)
    return np.reshape([(f(x + step) - f(x - step)) / (2 * h) for step in steps], x.shape)


@mistake("numerical_gradient")
def whole_rows_moved(f, x, h):
    """With more than one axis, you move a whole row of x at once. One index picks a row; an element needs them all."""
    gradient = np.zeros(x.shape)
    for row in range(len(x)):
        step = np.zeros(x.shape)
        step[row] = h
        gradient[row] = (f(x + step) - f(x - step)) / (2 * h)
    return gradient


@mistake("backward")
def first_slope_missing(layers, Zs, As, dZ, activation_prime):
    """You leave out the activation's slope on the step back into layer 0. That layer has an activation after it too."""
    return backward(layers, Zs, As, dZ, lambda Z: 1 if Z is Zs[0] else activation_prime(Z))


@mistake("relu_prime")
def second_mask_sees_the_first(Z):
    """Your slope is 1 everywhere. If you overwrite an array in two steps, the second test sees what the first one
    wrote, and the new zeros count as "not negative". Make both decisions from Z itself."""
    slope = np.where(Z < 0, 0, Z)
    return np.where(slope >= 0, 1, slope)
