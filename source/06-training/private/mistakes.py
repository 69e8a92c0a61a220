"""Known wrong answers. Each docstring is what the student reads; for a random exercise, the suite's judge speaks."""

import random

import numpy as np

from chainrule.authoring.mistakes import Mistake, mistake
from solutions.training import minibatches, train_epoch


def cut(X, Y, train, test):
    return X[:, train], Y[:, train], X[:, test], Y[:, test]


def halves(order, fraction):
    size = int(fraction * len(order))
    return order[size:], order[:size]


@mistake("train_test_split", "samples-repeated")
def split_with_replacement(X, Y, test_fraction, rng):
    return cut(X, Y, *halves(rng.choice(X.shape[1], X.shape[1]), test_fraction))


@mistake("train_test_split", "labels-shuffled-apart")
def split_with_two_orders(X, Y, test_fraction, rng):
    X, Y = rng.permutation(X, axis=1), rng.permutation(Y, axis=1)
    return cut(X, Y, *halves(np.arange(X.shape[1]), test_fraction))


@mistake("train_test_split", "rows-not-columns")
def split_shuffles_rows(X, Y, test_fraction, rng):
    return cut(rng.permutation(X), Y, *halves(rng.permutation(X.shape[1]), test_fraction))


@mistake("train_test_split", "rows-not-columns")
def split_cuts_rows(X, Y, test_fraction, rng):
    order, size = rng.permutation(X.shape[1]), round((1 - test_fraction) * len(X))
    X, Y = X[:, order], Y[:, order]
    return X[:size], Y[:size], X[size:], Y[size:]


@mistake("train_test_split", "samples-repeated")
def split_with_the_standard_shuffle(X, Y, test_fraction, rng):
    both = np.vstack([X, Y]).T
    random.Random(int(rng.integers(2**32))).shuffle(both)
    return cut(both.T[: len(X)], both.T[len(X) :], *halves(np.arange(X.shape[1]), test_fraction))


@mistake("train_test_split", "rng-ignored")
def split_with_its_own_seed(X, Y, test_fraction, rng):
    return cut(X, Y, *halves(np.random.default_rng(42).permutation(X.shape[1]), test_fraction))


@mistake("train_test_split", "not-shuffled")
def split_cut_before_shuffling(X, Y, test_fraction, rng):
    return cut(X, Y, *map(rng.permutation, halves(np.arange(X.shape[1]), test_fraction)))


@mistake("train_test_split")
def fraction_swapped(X, Y, test_fraction, rng):
    return cut(X, Y, *halves(rng.permutation(X.shape[1]), test_fraction)[::-1])


@mistake("train_test_split")
def samples_lost(X, Y, test_fraction, rng):
    train, test = halves(rng.permutation(X.shape[1]), test_fraction)
    return cut(X, Y, train[1:], test)


@mistake("train_test_split")
def results_reordered(X, Y, test_fraction, rng):
    train, test = halves(rng.permutation(X.shape[1]), test_fraction)
    return X[:, train], X[:, test], Y[:, train], Y[:, test]


def mean(X):
    return X.mean(axis=1, keepdims=True)


def std(X, **options):
    return X.std(axis=1, keepdims=True, **options)


# A fingerprint covers the constant feature too, so a mistake is listed with each way of guarding it that shows.
GUARDS = [lambda d: np.where(d == 0, 1, d), lambda d: d, lambda d: d + 1e-8, lambda d: d + 1e-12]


def guarded(id, message, answer, guards=GUARDS):
    return [Mistake("standardize", id, message, lambda A, B, g=guard: answer(A, B, g)) for guard in guards]


def scaled(A, B, centre, spread):
    return (A - centre) / spread, (B - centre) / spread


STANDARDIZE = [
    *guarded(
        "test-statistics",
        "You scale the test part by its own mean and deviation, so one measurement would mean different things in "
        "the two parts. The network knows only the training part's units.",
        lambda A, B, guard: ((A - mean(A)) / guard(std(A)), (B - mean(B)) / guard(std(B))),
        GUARDS[:2],
    ),
    *guarded(
        "pooled-statistics",
        "Your statistics come from both parts together, which lets the test part leak into training.",
        lambda A, B, guard: scaled(A, B, mean(np.hstack([A, B])), std(np.hstack([A, B]))),
        GUARDS[:1],
    ),
    *guarded(
        "divided-by-variance",
        "You divide by the variance. That has the feature's units squared, so the result is not a pure number.",
        lambda A, B, guard: scaled(A, B, mean(A), guard(std(A) ** 2)),
    ),
    *guarded(
        "sample-deviation",
        "Your deviation divides by m − 1. This exercise uses the population deviation, which divides by m.",
        lambda A, B, guard: scaled(A, B, mean(A), guard(std(A, ddof=1))),
    ),
    *guarded(
        "scaled-by-the-range",
        "You squeeze each feature between 0 and 1, by its smallest and largest value. Here its mean becomes 0, and its "
        "deviation 1.",
        lambda A, B, guard: scaled(A, B, A.min(axis=1, keepdims=True), guard(np.ptp(A, axis=1, keepdims=True))),
        GUARDS[:1],
    ),
    *guarded(
        "deviation-from-zero",
        "You divide by the root mean square of the values themselves. A deviation measures distances from the mean.",
        lambda A, B, guard: scaled(A, B, mean(A), np.sqrt(mean(A**2))),
        GUARDS[:1],
    ),
    *guarded(
        "small-deviations-raised",
        "You never divide by less than 1, so a feature in small units is not scaled. Only a deviation of 0 needs help.",
        lambda A, B, guard: scaled(A, B, mean(A), np.maximum(std(A), 1)),
        GUARDS[:1],
    ),
    *guarded(
        "test-part-unscaled",
        "Your training part is right, but the test part comes back as it was. Either it is never scaled, or by the "
        "mean and deviation of the training part after its own scaling, which are 0 and 1.",
        lambda A, B, guard: ((A - mean(A)) / guard(std(A)), B),
        GUARDS[:2],
    ),
]


@mistake("standardize")
def zero_deviation(X_train, X_test):
    """A constant feature has a deviation of 0, and you divide by it. One NaN then spreads through the whole
    network. Such a feature needs some other divisor."""
    return scaled(X_train, X_test, mean(X_train), std(X_train))


@mistake("standardize")
def whole_table_statistics(X_train, X_test):
    """You use one mean and one deviation for the whole table. Each feature has its own units, and needs its own."""
    return scaled(X_train, X_test, X_train.mean(), X_train.std())


@mistake("standardize")
def statistics_per_sample(X_train, X_test):
    """You average down the columns, which mixes the features of one sample. A feature's values run along a row."""
    return scaled(X_train, X_test, X_train.mean(axis=0), X_train.std(axis=0))


@mistake("standardize")
def flat_statistics(X_train, X_test):
    """Your statistics have the shape (n,), which NumPy lines up with the samples. They have to be columns."""
    return scaled(X_train, X_test, X_train.mean(axis=1), GUARDS[0](X_train.std(axis=1)))


@mistake("standardize")
def written_into_the_input(X_train, X_test):
    """You write the results into the arrays that you were given. The caller loses the measurements, and an array
    of integers cuts off the decimals. Build new arrays."""
    X_train[:], X_test[:] = scaled(X_train, X_test, mean(X_train), GUARDS[0](std(X_train)))
    return X_train, X_test


def dealt(X, Y, groups):
    return [(X[:, group], Y[:, group]) for group in groups]


def chunks(order, size):
    return [order[start : start + size] for start in range(0, len(order), size)]


@mistake("minibatches")
def short_batch_lost(X, Y, batch_size, rng):
    return list(minibatches(X, Y, batch_size, rng))[: X.shape[1] // batch_size]


@mistake("minibatches")
def empty_batch(X, Y, batch_size, rng):
    order = rng.permutation(X.shape[1])
    return dealt(X, Y, (order[i * batch_size : (i + 1) * batch_size] for i in range(len(order) // batch_size + 1)))


@mistake("minibatches")
def first_batch_only(X, Y, batch_size, rng):
    return list(minibatches(X, Y, batch_size, rng))[:1]


@mistake("minibatches")
def size_taken_as_count(X, Y, batch_size, rng):
    return dealt(X, Y, np.array_split(rng.permutation(X.shape[1]), batch_size))


@mistake("minibatches")
def uneven_batches(X, Y, batch_size, rng):
    return dealt(X, Y, np.array_split(rng.permutation(X.shape[1]), -(-X.shape[1] // batch_size)))


@mistake("minibatches", "samples-repeated")
def each_batch_drawn_afresh(X, Y, batch_size, rng):
    m = X.shape[1]
    return dealt(X, Y, (rng.choice(m, len(each), replace=False) for each in chunks(range(m), batch_size)))


@mistake("minibatches", "labels-shuffled-apart")
def only_inputs_shuffled(X, Y, batch_size, rng):
    return dealt(rng.permutation(X, axis=1), Y, chunks(np.arange(X.shape[1]), batch_size))


@mistake("minibatches", "rows-not-columns")
def batches_shuffle_rows(X, Y, batch_size, rng):
    return dealt(rng.permutation(X), Y, chunks(np.arange(X.shape[1]), batch_size))


@mistake("minibatches", "not-shuffled")
def batches_in_order(X, Y, batch_size, rng):
    return dealt(X, Y, map(rng.permutation, chunks(np.arange(X.shape[1]), batch_size)))


def descend(layers, grads, lr):
    return [(W - lr * dW, b - lr * db) for (W, b), (dW, db) in zip(layers, grads)]


def epoch(id, *, step=descend, report=lambda losses, m: np.mean(losses), whole=False, carried=True, steps=None):
    def answer(layers, X, Y, loss_and_grads, lr, batch_size, rng):
        losses = []
        for batch in list(minibatches(X, Y, batch_size, rng))[:steps]:
            loss, grads = loss_and_grads(layers, *((X, Y) if whole else batch))
            new = step(layers, grads, lr)
            layers = new if carried else layers
            losses.append(loss)
        return new, report(losses, X.shape[1])

    return Mistake("train_epoch", id, "", answer)


def step_in_place(layers, grads, lr):
    for (W, b), (dW, db) in zip(layers, grads):
        W -= lr * dW
        b -= lr * db
    return layers


EPOCHS = [
    epoch("gradient-added", step=lambda layers, grads, lr: descend(layers, grads, -lr)),
    epoch("biases-frozen", step=lambda layers, grads, lr: descend(layers, [(dW, 0) for dW, _ in grads], lr)),
    epoch(
        "biases-without-rate",
        step=lambda layers, grads, lr: descend(layers, [(dW, db / lr) for dW, db in grads], lr),
    ),
    epoch("first-loss-only", report=lambda losses, m: losses[0]),
    epoch("batches-miscounted", report=lambda losses, m: sum(losses) / max(len(losses) - 1, 1)),
    epoch("wrong-rate", step=lambda layers, grads, lr: descend(layers, grads, 0.01)),
    epoch("changed-argument", step=step_in_place),
    epoch("progress-discarded", carried=False),
    epoch("whole-data-each-step", whole=True),
    epoch("first-batch-only", steps=1),
    epoch("last-loss-only", report=lambda losses, m: losses[-1]),
    epoch("losses-summed", report=lambda losses, m: sum(losses)),
    epoch("losses-divided-by-m", report=lambda losses, m: sum(losses) / m),
]


def run(id, *, carried=True, fewer=0, reseeded=False, report=list):
    def answer(layers, X, Y, loss_and_grads, lr, batch_size, epochs, rng):
        seed, losses = rng.integers(2**32), []
        for _ in range(epochs - fewer):
            source = np.random.default_rng(seed) if reseeded else rng
            new, loss = train_epoch(layers, X, Y, loss_and_grads, lr, batch_size, source)
            layers = new if carried else layers
            losses.append(loss)
        return new, report(losses)

    return Mistake("fit", id, "", answer)


FITS = [
    run("progress-discarded", carried=False),
    run("wrong-epoch-count", fewer=1),
    run("same-order-every-epoch", reseeded=True),
    run("no-history", report=lambda losses: losses[-1]),
]


@mistake("momentum_update")
def velocity_reset(w, g, v, lr, beta):
    """Your velocity starts from zero on every call, so this is plain gradient descent. The v that you are given
    is the memory of the earlier steps."""
    return w - lr * g, g


@mistake("momentum_update")
def old_velocity_used(w, g, v, lr, beta):
    """Your new velocity is right, but w moves by the old one, so each gradient acts a step late."""
    return w - lr * v, beta * v + g


@mistake("momentum_update")
def old_velocity_returned(w, g, v, lr, beta):
    """Your w is right, but you hand back the velocity that you were given. The next step needs the new one."""
    return w - lr * (beta * v + g), v


@mistake("momentum_update")
def averaged_velocity(w, g, v, lr, beta):
    """You weight the gradient by 1 − β, as some books do. That shortens every step. Here it enters in full."""
    v = beta * v + (1 - beta) * g
    return w - lr * v, v


@mistake("momentum_update")
def velocity_is_the_step(w, g, v, lr, beta):
    """Your v points downhill and includes lr. From rest that follows the same path, but it is another convention:
    here v adds up plain gradients, and the sign and lr come in when w moves."""
    v = beta * v - lr * g
    return w + v, v


@mistake("momentum_update")
def rate_inside_velocity(w, g, v, lr, beta):
    """Your v includes lr. From rest that follows the same path, but it is another convention: here v adds up
    plain gradients, and lr comes in when w moves."""
    v = beta * v + lr * g
    return w - v, v


@mistake("momentum_update")
def velocity_points_downhill(w, g, v, lr, beta):
    """Your v collects minus the gradient. From rest that follows the same path, but it is another convention:
    here v points uphill, as the gradient does."""
    v = beta * v - g
    return w + lr * v, v


@mistake("momentum_update")
def velocity_added(w, g, v, lr, beta):
    """Your velocity is right, but w moves along it. It is a sum of gradients, so it points uphill."""
    return w + lr * (beta * v + g), beta * v + g


def adam(
    id,
    message,
    *,
    averages=lambda g, m, v, beta1, beta2: (beta1 * m + (1 - beta1) * g, beta2 * v + (1 - beta2) * g**2),
    correction=lambda beta, t: 1 - beta**t,
    scale=lambda v, eps: np.sqrt(v) + eps,
    keeps_corrected=False,
):
    def answer(w, g, m, v, t, lr, beta1, beta2, eps):
        m, v = averages(g, m, v, beta1, beta2)
        m_hat, v_hat = m / correction(beta1, t), v / correction(beta2, t)
        return w - lr * m_hat / scale(v_hat, eps), *((m_hat, v_hat) if keeps_corrected else (m, v))

    return Mistake("adam_update", id, message, answer)


ADAMS = [
    adam(
        "moments-reset",
        "Your averages start from zero on every call. The m and v that you are given carry the earlier steps.",
        averages=lambda g, m, v, beta1, beta2: ((1 - beta1) * g, (1 - beta2) * g**2),
    ),
    adam(
        "moments-shared",
        "Your v is built on the new m, so one average overwrites the other. Each continues from its own old value.",
        averages=lambda g, m, v, beta1, beta2: (m := beta1 * m + (1 - beta1) * g, beta2 * m + (1 - beta2) * g**2),
    ),
    adam(
        "gradient-not-squared",
        "Your v averages the gradient itself, so it can turn negative. It measures size, whatever the sign.",
        averages=lambda g, m, v, beta1, beta2: (beta1 * m + (1 - beta1) * g, beta2 * v + (1 - beta2) * g),
    ),
    adam(
        "weights-swapped",
        "Your averages give the weight β to the new gradient. β says how much of the past is kept.",
        averages=lambda g, m, v, beta1, beta2: ((1 - beta1) * m + beta1 * g, (1 - beta2) * v + beta2 * g**2),
    ),
    adam(
        "no-bias-correction",
        "Your m and v are right, but the step uses them as they are. Early on they are too small, having begun at 0.",
        correction=lambda beta, t: 1,
    ),
    adam(
        "correction-without-power",
        "Your correction is right only at t = 1. It has to fade as the averages forget that they began at zero.",
        correction=lambda beta, t: 1 - beta,
    ),
    adam(
        "correction-times-t",
        "Your correction multiplies β by t, so it soon turns negative. The weight of the zero start is a power of β.",
        correction=lambda beta, t: 1 - beta * t,
    ),
    adam(
        "correction-in-brackets",
        "You raise the whole of 1 − β to the power t, so your correction grows without end. It has to fade to 1.",
        correction=lambda beta, t: (1 - beta) ** t,
    ),
    adam(
        "step-counted-twice",
        "Your correction belongs to step t + 1. The caller does the counting, and t is already 1 on the first step.",
        correction=lambda beta, t: 1 - beta ** (t + 1),
    ),
    adam(
        "step-counted-from-zero",
        "Your correction belongs to step t − 1, and divides by zero on the first step. Use t as it is given.",
        correction=lambda beta, t: 1 - beta ** (t - 1),
    ),
    adam(
        "corrected-moments-returned",
        "Your w is right, but you return the corrected averages, which the next step would correct again.",
        keeps_corrected=True,
    ),
    adam(
        "no-square-root",
        "You divide by the mean square of the gradient. The step should not depend on the gradient's units.",
        scale=lambda v, eps: v + eps,
    ),
    adam(
        "eps-inside-root",
        "Your eps is under the square root, where 1e-8 acts like 1e-4. In Adam it has the units of the gradient.",
        scale=lambda v, eps: np.sqrt(v + eps),
    ),
    adam(
        "eps-left-out",
        "You never use eps, so a weight whose gradient has always been zero gets 0/0.",
        scale=lambda v, eps: np.sqrt(v),
    ),
    adam(
        "eps-fixed",
        "You use a tiny constant of your own, rather than the eps that is passed in.",
        scale=lambda v, eps: np.sqrt(v) + 1e-8,
    ),
]


@mistake("adam_update")
def old_averages_used(w, g, m, v, t, lr, beta1, beta2, eps):
    """Your new m and v are right, but w moves by the old ones, so each gradient acts a step late."""
    step = m / (1 - beta1**t) / (np.sqrt(v / (1 - beta2**t)) + eps)
    return w - lr * step, beta1 * m + (1 - beta1) * g, beta2 * v + (1 - beta2) * g**2


@mistake("momentum_update")
def velocity_updated_twice(w, g, v, lr, beta):
    """Your v is right, but w moves by a velocity that has been updated twice. That is Nesterov's look-ahead."""
    v = beta * v + g
    return w - lr * (beta * v + g), v


@mistake("train_test_split")
def rows_counted(X, Y, test_fraction, rng):
    return cut(X, Y, *halves(rng.permutation(len(X)), test_fraction))


@mistake("minibatches")
def slices_too_short(X, Y, batch_size, rng):
    return dealt(X, Y, (group[:-1] for group in chunks(rng.permutation(X.shape[1]), batch_size)))


@mistake("train_test_split")
def minus_zero_slice(X, Y, test_fraction, rng):
    order, size = rng.permutation(X.shape[1]), int(test_fraction * X.shape[1])
    return cut(X, Y, order[:-size], order[-size:])


@mistake("standardize")
def guard_too_wide(X_train, X_test):
    """A feature with a small deviation stays small. It is not constant, only measured in large units, so it has to be
    scaled like any other. Your guard takes too much for 0."""
    return scaled(X_train, X_test, mean(X_train), np.where(std(X_train) < 1e-3, 1, std(X_train)))
