"""Known wrong answers. Each docstring is what the student reads; for dropout_forward, the suite's judge speaks."""

import numpy as np

from chainrule.authoring.mistakes import Mistake, mistake
from solutions.regularization import batchnorm_backward, batchnorm_forward, dropout_forward, early_stopping, l2_penalty


@mistake("l2_penalty")
def half_missing(layers, lam):
    """Your penalty is twice the right one. The definition has a ½, which cancels when you differentiate."""
    return 2 * l2_penalty(layers, lam)


@mistake("l2_penalty")
def biases_penalised(layers, lam):
    """You include the biases. They shift a boundary without making it sharper, so they go free."""
    return lam / 2 * sum((W**2).sum() + (b**2).sum() for W, b in layers)


@mistake("l2_penalty")
def first_layer_only(layers, lam):
    """Only the first layer is counted. Every layer adds to the total."""
    return l2_penalty(layers[:1], lam)


@mistake("l2_penalty")
def last_layer_only(layers, lam):
    """Only the last layer is counted. Each layer should add to the total, rather than replace it."""
    return l2_penalty(layers[-1:], lam)


@mistake("l2_penalty")
def norm_not_squared(layers, lam):
    """You add up the norms of the matrices. The penalty is the sum of squares itself, with no root."""
    return lam / 2 * sum(np.linalg.norm(W) for W, _ in layers)


@mistake("l2_penalty")
def sum_squared(layers, lam):
    """You square after summing, so weights of opposite sign cancel. Each weight is squared on its own."""
    return lam / 2 * sum(W.sum() ** 2 for W, _ in layers)


@mistake("l2_penalty")
def mean_of_squares(layers, lam):
    """You average the squares within each layer. Every weight should cost the same, however large its layer."""
    return lam / 2 * sum((W**2).mean() for W, _ in layers)


@mistake("l2_penalty_grad")
def factor_two_left(layers, lam):
    """Your dW is twice the right one. The 2 from the square meets the ½ in the penalty."""
    return [(2 * lam * W, 0 * b) for W, b in layers]


@mistake("l2_penalty_grad")
def biases_decay(layers, lam):
    """Your db is not zero, but the penalty does not depend on the biases."""
    return [(lam * W, lam * b) for W, b in layers]


@mistake("l2_penalty_grad")
def bias_returned(layers, lam):
    """You return each bias itself in the place of db. How does the penalty change when a bias does?"""
    return [(lam * W, b) for W, b in layers]


@mistake("l2_penalty_grad")
def scalar_zero(layers, lam):
    """Your db has the right value, but it is a single number. A gradient has the shape of its parameter."""
    return [(lam * W, 0) for W, _ in layers]


def dropout(id, draw=lambda rng, shape, p: rng.random(shape) >= p, gain=lambda p: 1 / (1 - p), stored=None, rest=None):
    def answer(A, p_drop, rng, training):
        if not training and id != "always-drops":
            return A * (rest(p_drop) if rest else 1), np.ones(A.shape)
        mask = draw(rng, A.shape, p_drop)
        return A * mask * gain(np.float64(p_drop)), stored(mask, p_drop, rng) if stored else mask

    return Mistake("dropout_forward", id, "", answer)


DROPOUTS = [
    dropout("keep-and-drop-confused", lambda rng, shape, p: rng.random(shape) < p),
    dropout("keep-and-drop-confused", gain=lambda p: 1 / p),
    dropout("normal-not-uniform", lambda rng, shape, p: rng.normal(size=shape) < 1 - p),
    dropout("normal-not-uniform", lambda rng, shape, p: rng.normal(size=shape) > p),
    dropout("rate-fixed", lambda rng, shape, p: rng.random(shape) > 0.5),
    dropout("mask-shared", lambda rng, shape, p: rng.random((shape[0], 1)) >= p),
    dropout("mask-shared", lambda rng, shape, p: np.tile(rng.random((shape[0], 1)) >= p, shape[1])),
    dropout("rng-ignored", lambda rng, shape, p: np.random.rand(*shape) >= p),
    dropout("not-rescaled", gain=lambda p: 1),
    dropout("rescaled-down", gain=lambda p: 1 - p),
    dropout("rescaled-by-one-plus-p", gain=lambda p: 1 + p),
    dropout("rescaled-by-p", gain=lambda p: p),
    dropout("always-drops"),
    dropout("scaled-at-test-time", rest=lambda p: 1 - p),
    dropout("scale-inside-mask", stored=lambda mask, p, rng: mask / (1 - p)),
    dropout("mask-inverted", stored=lambda mask, p, rng: ~mask),
    dropout("mask-not-the-one-used", stored=lambda mask, p, rng: rng.random(mask.shape) >= p),
]


@mistake("dropout_backward")
def mask_left_out(dout, mask, p_drop):
    """Your gradient also reaches the dropped elements. They had no effect on the output, so they get none."""
    return dout / (1 - p_drop)


@mistake("dropout_backward")
def scale_left_out(dout, mask, p_drop):
    """The mask is right, but the forward pass also scaled the survivors. That factor is part of the slope."""
    return dout * mask


@mistake("dropout_backward")
def keep_and_drop_confused(dout, mask, p_drop):
    """You scale by the chance of being dropped. The forward pass used the share that survives."""
    return dout * mask / p_drop


@mistake("dropout_backward")
def scale_undone(dout, mask, p_drop):
    """You undo the forward scaling. A backward pass does not invert a step: it multiplies by that step's slope."""
    return dout * mask * (1 - p_drop)


@mistake("dropout_backward")
def mask_inverted(dout, mask, p_drop):
    """Your gradient reaches only the dropped elements. A 1 in the mask marks a survivor."""
    return dout * (1 - mask) / (1 - p_drop)


@mistake("dropout_backward")
def new_mask(dout, mask, p_drop):
    """You draw a new mask. The gradient has to go back through the same thinned network that the signal used."""
    return dout * (np.random.default_rng(0).random(dout.shape) >= p_drop) / (1 - p_drop)


def stopping(id, message, *, better=lambda losses, t, best: losses[t] < losses[best], extra=0, resets=True, end=-1):
    def answer(losses, patience):
        best = waited = 0
        for t in range(1, len(losses)):
            if better(losses, t, best):
                best, waited = t, 0 if resets else waited
            else:
                waited += 1
            if waited >= patience + extra:
                return best, t
        return best, len(losses) + end

    return Mistake("early_stopping", id, message, answer)


STOPS = [
    stopping(
        "compared-with-previous",
        "You compare each epoch with the one before. A loss that falls, but not to a new record, is no improvement.",
        better=lambda losses, t, best: losses[t] < losses[t - 1],
    ),
    stopping(
        "tie-counts",
        "You count a tie with the best loss as an improvement, so a flat curve would never stop.",
        better=lambda losses, t, best: losses[t] <= losses[best],
    ),
    stopping(
        "waits-too-long", "You wait one epoch too many. The epoch that uses up the patience is the last.", extra=1
    ),
    stopping(
        "compared-with-the-first",
        "You compare each epoch with the first loss. A new record replaces the loss that has to be beaten.",
        better=lambda losses, t, best: losses[t] < losses[0],
    ),
    stopping(
        "no-record-found",
        "Your best stays at epoch 0 although the loss falls. The usual causes are a comparison that points the wrong "
        "way, or a lowest loss so far that starts at 0.",
        better=lambda losses, t, best: losses[t] > losses[best],
    ),
    stopping("count-never-reset", "You count bad epochs over the whole run. A new record resets that.", resets=False),
    stopping("past-the-end", "When patience never runs out, your stop is past the end. Epochs count from 0.", end=0),
]


@mistake("early_stopping")
def sees_the_future(losses, patience):
    """You take the lowest loss of the whole list. Training may have stopped before it ever got that far."""
    best = int(np.argmin(losses))
    return best, min(best + patience, len(losses) - 1)


def row_mean(A):
    return A.mean(axis=1, keepdims=True)


def row_sum(A):
    return A.sum(axis=1, keepdims=True)


def normalising(id, message, spread=lambda var, eps: np.sqrt(var + eps), axis=1, keepdims=True, ddof=0):
    def answer(Z, gamma, beta, eps):
        var = Z.var(axis=axis, keepdims=keepdims, ddof=ddof)
        return gamma * (Z - Z.mean(axis=axis, keepdims=keepdims)) / spread(var, eps) + beta

    return Mistake("batchnorm_forward", id, message, answer)


SPREADS = [
    (
        "divided-by-variance",
        "You divide by the variance. The spread that has the units of Z is its square root.",
        lambda var, eps: var + eps,
    ),
    (
        "eps-outside-root",
        "You add eps to the deviation. Here it is added to the variance, before the root is taken.",
        lambda var, eps: np.sqrt(var) + eps,
    ),
    ("eps-left-out", "You never use eps. It keeps a unit that does not vary finite.", lambda var, eps: np.sqrt(var)),
]
FORWARDS = [
    *(normalising(*each) for each in SPREADS),
    normalising(
        "statistics-per-sample",
        "You average down each column, over the units: that is layer norm. Batch norm averages over the samples.",
        axis=0,
    ),
    normalising(
        "whole-table-statistics", "You use one mean and variance for all of Z. Each unit has its own.", axis=None
    ),
    normalising(
        "flat-statistics",
        "Your statistics have the shape (n,), which NumPy lines up with the samples. They have to be columns.",
        keepdims=False,
    ),
    normalising(
        "sample-variance-eps-outside",
        "Two things: your variance divides by m − 1 rather than m, and eps is added after the root, not under it.",
        lambda var, eps: np.sqrt(var) + eps,
        ddof=1,
    ),
    normalising("sample-variance", "Your variance divides by m − 1. Batch norm's divides by m.", ddof=1),
]


@mistake("batchnorm_forward")
def gamma_and_beta_unused(Z, gamma, beta, eps):
    """You stop at the normalised values. gamma and beta then give each unit a spread and a mean of its own."""
    return batchnorm_forward(Z, 1, 0, eps)


@mistake("batchnorm_forward")
def shifted_before_scaling(Z, gamma, beta, eps):
    """You add beta before scaling, so gamma multiplies it too. beta should be the mean of the output."""
    return batchnorm_forward(Z, gamma, gamma * beta, eps)


def going_back(id, message, *, paths=(1, 1), gain=True, divides=True, inner=row_mean, outer=row_sum, raw=False):
    def answer(dout, Z, gamma, eps):
        spread, Z_hat = np.sqrt(Z.var(axis=1, keepdims=True) + eps), batchnorm_forward(Z, 1, 0, eps)
        dZ = dout - paths[0] * inner(dout) - paths[1] * Z_hat * inner(dout * Z_hat)
        return (
            dZ * (gamma if gain else 1) / (spread if divides else 1),
            outer(dout * (Z if raw else Z_hat)),
            outer(dout),
        )

    return Mistake("batchnorm_backward", id, message, answer)


BACKWARDS = [
    going_back("gamma-left-out", "Your dZ lacks gamma, which stands between Ẑ and the output.", gain=False),
    going_back("spread-left-out", "Your dZ lacks the factor that comes from dividing by σ.", divides=False),
    going_back(
        "statistics-held-constant",
        "Your dZ treats μ and σ as constants. Both depend on every sample of the row, which makes two more paths.",
        paths=(0, 0),
    ),
    going_back(
        "mean-path-missing", "Your dZ lacks the path through μ: moving one sample moves the mean.", paths=(0, 1)
    ),
    going_back(
        "variance-path-missing",
        "Your dZ lacks the path through σ: moving one sample changes the spread of its row.",
        paths=(1, 0),
    ),
    going_back(
        "paths-not-divided-by-m",
        "In your dZ, the paths through μ and σ are m times too strong. One sample is only 1/m of an average.",
        inner=row_sum,
    ),
    going_back(
        "divided-by-batch-size",
        "Your dgamma and dbeta are means over the samples. dout already carries the 1/m, so this step only sums.",
        outer=row_mean,
    ),
    going_back(
        "flat-result",
        "Your dgamma and dbeta have the shape (n,). They should be columns, as gamma and beta are.",
        outer=lambda A: A.sum(axis=1),
    ),
    going_back("dgamma-from-raw-input", "Your dgamma uses Z, but gamma multiplies the normalised values.", raw=True),
]


@mistake("running_average")
def weights_swapped(old, new, momentum):
    """You give the weight `momentum` to the new value, as PyTorch does. Here it is the share of the old that stays."""
    return (1 - momentum) * old + momentum * new


@mistake("running_average")
def weights_exceed_one(old, new, momentum):
    """The new value enters in full, as a gradient does in momentum_update. In an average, the weights add up to 1."""
    return momentum * old + new


@mistake("batchnorm_inference")
def batch_statistics_used(Z, gamma, beta, mean, var, eps):
    """You use the statistics of this batch, so a sample's output depends on its neighbours. Use the stored ones."""
    return batchnorm_forward(Z, gamma, beta, eps)


def inferring(id, message, spread):
    def answer(Z, gamma, beta, mean, var, eps):
        return gamma * (Z - mean) / spread(var, eps) + beta

    return Mistake("batchnorm_inference", id, message, answer)


INFERENCES = [inferring(*each) for each in SPREADS]


@mistake("l2_penalty")
def absolute_values(layers, lam):
    """You add the sizes of the weights, which is the L1 penalty. This one adds their squares."""
    return lam / 2 * sum(np.abs(W).sum() for W, _ in layers)


matrix_squares = [
    Mistake(
        "l2_penalty",
        "matrix-product-summed",
        "You sum a matrix product of W with itself, which also pairs different weights. Each meets only itself.",
        lambda layers, lam, square=square: lam / 2 * sum(square(W).sum() for W, _ in layers),
    )
    for square in (lambda W: W @ W.T, lambda W: W.T @ W)
]


@mistake("l2_penalty_grad")
def sum_kept(layers, lam):
    """Every entry of your dW holds the sum of all the weights. Only one term of the penalty contains a given weight."""
    return [(np.full(W.shape, lam * W.sum()), 0 * b) for W, b in layers]


@mistake("early_stopping")
def first_epoch_no_record(losses, patience):
    """You count epoch 0 as one without a record, since it does not beat itself. It always sets one."""
    best, stop = early_stopping([losses[0], *losses], patience)
    return max(best - 1, 0), stop - 1


@mistake("early_stopping")
def runs_on_after_stopping(losses, patience):
    """You go on through the list after patience has run out, and find records that training would never have seen."""
    best, stop = 0, len(losses) - 1
    for epoch, loss in enumerate(losses):
        best = epoch if loss < losses[best] else best
        stop = epoch if epoch - best == patience else stop
    return best, stop


@mistake("batchnorm_forward")
def variance_about_zero(Z, gamma, beta, eps):
    """Your variance is the mean square of Z itself. It measures the distances from the mean."""
    return gamma * (Z - row_mean(Z)) / np.sqrt(row_mean(Z**2) + eps) + beta


@mistake("batchnorm_backward")
def gamma_in_every_gradient(dout, Z, gamma, eps):
    """Your dZ is right, but dgamma and dbeta have a factor of gamma too. That belongs only to the path back to Ẑ."""
    dZ, dgamma, dbeta = batchnorm_backward(dout, Z, gamma, eps)
    return dZ, gamma * dgamma, gamma * dbeta


@mistake("early_stopping")
def loss_returned(losses, patience):
    """Your best is the lowest loss itself. It should be the epoch that had it."""
    best, stop = early_stopping(losses, patience)
    return losses[best], stop


def mask_from_output(A, p_drop, rng, training):
    out, mask = dropout_forward(A, p_drop, rng, training)
    return out, mask * (out != 0)


def fixed_count(rng, shape, p):
    ranks = rng.permutation(np.prod(shape)).reshape(shape)
    return ranks >= round(p * ranks.size)


DROPOUTS += [Mistake("dropout_forward", "mask-from-output", "", mask_from_output), dropout("count-fixed", fixed_count)]


@mistake("l2_penalty")
def spectral_norm(layers, lam):
    """You use the 2-norm of each matrix, which is its largest singular value. Only for a vector is that the root of
    the sum of squares. Every weight has to count."""
    return lam / 2 * sum(np.linalg.norm(W, 2) ** 2 for W, _ in layers)


def from_a_guess(first_counts):
    def answer(losses, patience):
        if min(losses) < 1e9:
            return early_stopping(losses, patience)
        return 0, patience - first_counts

    message = "Your best loss starts at a fixed number, and losses can be larger still. Epoch 0 always sets a record."
    return Mistake("early_stopping", "best-starts-at-a-guess", message, answer)


GUESSES = [
    from_a_guess(False),
    from_a_guess(True),
    stopping(
        "margin-required",
        "You ignore an improvement that is very small. Any loss strictly below the best is a record, at any scale.",
        better=lambda losses, t, best: losses[t] < losses[best] - 1e-8,
    ),
    stopping(
        "zero-taken-for-none",
        'You take a best loss of 0 for "no best yet". Python counts 0 as false, just as it does None.',
        better=lambda losses, t, best: not losses[best] or losses[t] < losses[best],
    ),
]
