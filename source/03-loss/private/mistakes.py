"""Known wrong answers. Each docstring is what the student reads."""

from functools import partial

import numpy as np

from chainrule.authoring.mistakes import Mistake, mistake
from solutions.loss import (
    confusion_matrix,
    cross_entropy,
    one_hot,
    softmax_cross_entropy,
    softmax_cross_entropy_grad,
    squared_loss,
    squared_loss_grad,
)

# Slips that only scale a loss or its gradient: the factor for k rows and m columns, and the message.
FACTORS = {
    "mean-missing": (
        lambda k, m: m,
        "Your {0} is m times too large. The loss is the mean over the samples, so it needs a 1/m.",
    ),
    "divided-by-rows": (
        lambda k, m: m / k,
        "You divide by the number of rows, which is what len() and shape[0] give. The samples are the columns.",
    ),
    "mean-over-all-entries": (
        lambda k, m: 1 / k,
        "Your {0} is too small by k, the number of rows: you average over all k·m entries. Only the samples are "
        "averaged.",
    ),
    "divided-by-batch-size": (
        lambda k, m: 1 / m,
        "Your {0} is too small by m, so you divide by the batch size twice. A mean has divided already.",
    ),
    "multiplied-by-batch-size": (
        lambda k, m: m * m,
        "You multiply by m where you should divide. Python reads a / b * c from left to right, so a product below the "
        "line needs brackets.",
    ),
}


def scaled(right, factor, first, Y):
    return right(first, Y) * factor(*Y.shape)


def wrong_factors(right, what, others):
    return [
        Mistake(right.__name__, id, message.format(what), partial(scaled, right, factor))
        for id, (factor, message) in (FACTORS | others).items()
    ]


@mistake("error")
def truth_minus_prediction(Y_pred, Y):
    """You take the prediction from the truth. Here it is the other way round: too high is positive."""
    return Y - Y_pred


@mistake("error")
def sign_lost(Y_pred, Y):
    """You return the size of each error. It keeps its sign, which says which way to correct it."""
    return np.abs(Y_pred - Y)


@mistake("error")
def already_squared(Y_pred, Y):
    """You square the errors. That is the loss's job; an error keeps its sign and its units."""
    return (Y_pred - Y) ** 2


squared_loss_factors = wrong_factors(
    squared_loss,
    "loss",
    {
        "half-missing": (lambda k, m: 2, "Your loss is twice too large. Each sample's squared error carries a ½."),
        "half-twice": (
            lambda k, m: 1 / 2,
            "Your loss is half of what it should be. The ½ enters once, and is not squared.",
        ),
        "mean-squared-error": (
            lambda k, m: 2 / k,
            "This is the mean of all the squared entries. Ours sums over each sample's outputs, and carries a ½.",
        ),
        "sum-of-squares": (
            lambda k, m: 2 * m,
            "This is the plain sum of squares. Both the ½ and the mean over the samples are missing.",
        ),
    },
)


@mistake("squared_loss")
def summed_before_squaring(Y_pred, Y):
    """You add the errors and then square, so errors of opposite sign cancel. Each is squared first."""
    return np.sum(Y_pred - Y) ** 2 / (2 * Y.shape[1])


@mistake("squared_loss", "square-missing")
def length_not_squared(Y_pred, Y):
    """You use the length of the error, which has a root in it. The loss wants the squared length."""
    return np.linalg.norm(Y_pred - Y, axis=0).mean() / 2


@mistake("squared_loss", "one-loss-per-sample")
def squares_not_averaged(Y_pred, Y):
    """You return each sample's loss. Their mean is the one number that we want."""
    return np.sum((Y_pred - Y) ** 2, axis=0) / 2


@mistake("squared_loss")
def all_pairs_of_samples(Y_pred, Y):
    """For a batch, eᵀe is an m by m matrix that pairs every sample with every other, and you sum all of it. Each
    sample's error pairs only with itself."""
    return np.sum((Y_pred - Y).T @ (Y_pred - Y)) / (2 * Y.shape[1])


@mistake("squared_loss")
def stray_transpose(Y_pred, Y):
    """One array is transposed before you subtract. With a single output, a column minus a row broadcasts silently to
    all m·m pairs. Both arrive with the same shape."""
    return np.sum((Y_pred.T - Y) ** 2) / (2 * Y.shape[1])


squared_gradient_factors = wrong_factors(
    squared_loss_grad,
    "gradient",
    {
        "error-sign": (
            lambda k, m: -1,
            "Your gradient has the wrong sign. Raising a prediction that is too high raises the loss.",
        ),
        "half-missing": (lambda k, m: 2, "Your gradient is twice too large. The loss's ½ cancels the square's 2."),
        "two-missing": (lambda k, m: 1 / 2, "You kept the ½, but differentiating the square brings down a 2."),
    },
)


@mistake("squared_loss_grad")
def averaged_over_samples(Y_pred, Y):
    """You average the errors over the samples. Every prediction has a derivative of its own, so the shape stays."""
    return (Y_pred - Y).mean(axis=1, keepdims=True)


@mistake("one_hot", "samples-as-rows")
def one_hot_rows(labels, n_classes):
    """Your array has a row for each sample. Here samples are columns, and classes are rows."""
    return one_hot(labels, n_classes).T


@mistake("one_hot")
def reshaped_not_transposed(labels, n_classes):
    """You build a row for each sample and then reshape. That refills the array in reading order, and scatters the
    ones; it does not swap the axes."""
    return one_hot(labels, n_classes).T.reshape(n_classes, -1)


@mistake("one_hot", "classes-counted-from-labels")
def rows_up_to_the_largest_label(labels, n_classes):
    """You take the number of rows from the largest label. A batch may lack a class, so `n_classes` decides."""
    return one_hot(labels, labels.max() + 1)


@mistake("one_hot", "classes-counted-from-labels")
def rows_for_the_labels_present(labels, n_classes):
    """You make a row only for the labels that occur. A batch may lack a class, so `n_classes` decides."""
    return np.unique(labels)[:, None] == labels


@mistake("one_hot")
def whole_rows_filled(labels, n_classes):
    """Whole rows of your result are ones. Each sample should set one element: its label's row, in its own column."""
    Y = np.zeros((n_classes, len(labels)))
    Y[labels] = 1
    return Y


@mistake("one_hot")
def counted_from_one(labels, n_classes):
    """Each 1 is a row too early, and class 0 wraps round to the end. Labels start at 0, like the rows."""
    return np.roll(one_hot(labels, n_classes), -1, axis=0)


LOG_FACTORS = {
    "minus-missing": (
        lambda k, m: -1,
        "Your loss is negative. The logarithm of a probability is below 0, so surprise needs a minus sign.",
    ),
    "log-base-two": (lambda k, m: 1 / np.log(2), "Your loss is in bits. Here the logarithm is the natural one."),
    "log-base-ten": (lambda k, m: 1 / np.log(10), "Your logarithm has the base 10. Here it is the natural one."),
}
cross_entropy_factors = wrong_factors(cross_entropy, "loss", LOG_FACTORS)
logit_loss_factors = wrong_factors(softmax_cross_entropy, "loss", LOG_FACTORS)


def log(P):
    return np.log(np.maximum(P, 1e-12))


@mistake("cross_entropy", "one-loss-per-sample")
def entropies_not_averaged(P, Y):
    """You return each sample's loss. Their mean is the one number that we want."""
    return -np.sum(Y * log(P), axis=0)


@mistake("cross_entropy", "all-pairs-of-samples")
def outer_product_summed(P, Y):
    """You pair the label of every sample with the probabilities of every other, and you sum all of
    it. Each label belongs with its own column only."""
    return -np.sum(Y.T @ log(P)) / Y.shape[1]


@mistake("cross_entropy")
def binary_formula(P, Y):
    """You also add a term in ln(1 − p) for each wrong class. That formula is for separate yes/no outputs. These
    probabilities sum to 1, so the true class tells the whole story."""
    return -np.sum(Y * log(P) + (1 - Y) * log(1 - P)) / Y.shape[1]


@mistake("cross_entropy")
def minus_on_one_term(P, Y):
    """You use the two-term formula for yes/no outputs, and your minus sign covers only its first term. Here the true
    class's term is the only one."""
    return np.sum(-Y * log(P) + (1 - Y) * log(1 - P)) / Y.shape[1]


@mistake("cross_entropy")
def every_class_counted(P, Y):
    """You add the surprise of every class. Only the true one counts, and Y says which that is."""
    return -np.sum(log(P)) / Y.shape[1]


@mistake("cross_entropy")
def entropy_of_the_prediction(P, Y):
    """You weigh each logarithm by P itself, which gives the entropy of the prediction. The truth has to come into
    it."""
    return -np.sum(P * log(P)) / Y.shape[1]


@mistake("cross_entropy")
def log_of_zero(P, Y):
    """A probability of exactly 0 makes your loss inf or nan."""
    return -np.sum(Y * np.log(P)) / Y.shape[1]


@mistake("cross_entropy")
def zero_probability_skipped(P, Y):
    """You leave out the terms in which the probability is 0. For the true class that is the worst answer possible,
    and you let it go free."""
    return -np.sum(Y * np.log(np.where(P > 0, P, 1))) / Y.shape[1]


coarse_guards = [
    Mistake(
        "cross_entropy",
        "guard-too-large",
        "Your guard against ln 0 is large enough to change the loss of honest probabilities. Keep it within 1e-6.",
        answer,
    )
    for guard in (1e-2, 1e-3, 1e-4, 1e-5)
    for answer in (
        lambda P, Y, guard=guard: cross_entropy(np.maximum(P, guard), Y),
        lambda P, Y, guard=guard: cross_entropy(P + guard, Y),
    )
]


def softmax(Z, axis=0):
    weights = np.exp(Z - Z.max(axis=axis, keepdims=True))
    return weights / weights.sum(axis=axis, keepdims=True)


def shifted_loss(Z, Y):
    return -np.sum(Y * (Z - np.log(np.exp(Z).sum(axis=0)))) / Y.shape[1]


OVERFLOW = (
    "Your formula is right on paper, but e^1000 is inf and e^-1000 is 0. Shifting all the logits of a sample leaves "
    "its probabilities alone: use that before you exponentiate."
)
ONE_MAXIMUM = (
    "You shift the whole batch by one number, so a column far below the others underflows to 0. Each sample needs a "
    "shift of its own."
)
ROWS = (
    "Your softmax runs along each row, as it would if samples were rows. The classes of one sample run down a column."
)


def unshifted(Z):
    return np.exp(Z) / np.exp(Z).sum(axis=0)


BY_WAY_OF_PROBABILITIES = (
    "You work out the probabilities first. A very small one rounds to 0, and its logarithm is then lost, guard or no "
    "guard. Get ln P from the logits directly."
)
unstable_losses = [
    Mistake(
        "softmax_cross_entropy",
        "by-way-of-probabilities",
        BY_WAY_OF_PROBABILITIES,
        lambda Z, Y: -np.mean(np.log(np.sum(Y * softmax(Z), axis=0))),
    ),
    Mistake("softmax_cross_entropy", "overflow", OVERFLOW, shifted_loss),
    Mistake(
        "softmax_cross_entropy", "one-maximum-for-the-batch", ONE_MAXIMUM, lambda Z, Y: shifted_loss(Z - Z.max(), Y)
    ),
    *(
        Mistake(
            "softmax_cross_entropy",
            "by-way-of-probabilities",
            BY_WAY_OF_PROBABILITIES,
            lambda Z, Y, guard=guard: -np.sum(Y * np.log(np.maximum(softmax(Z), guard))) / Y.shape[1],
        )
        for guard in (0, 1e-7, 1e-8, 1e-9, 1e-10, 1e-12, 1e-15, 1e-20, 1e-300)
    ),
]


@mistake("softmax_cross_entropy")
def shift_in_one_term(Z, Y):
    """You shift the logits inside the sum, but not the true class's logit outside it. The shift cancels only if both
    terms have it."""
    return -np.sum(Y * (Z - np.log(np.exp(Z - Z.max(axis=0)).sum(axis=0)))) / Y.shape[1]


@mistake("softmax_cross_entropy")
def logits_taken_for_probabilities(Z, Y):
    """You treat Z as if it held probabilities. These are logits, which have not been through softmax."""
    return cross_entropy(Z, Y)


@mistake("softmax_cross_entropy", "rows-normalised")
def sum_along_rows(Z, Y):
    """Your sum of exponentials runs along each row, over the samples. The classes of one sample run down a column."""
    return softmax_cross_entropy(Z.T, Y.T) * len(Y) / Y.shape[1]


@mistake("softmax_cross_entropy", "one-loss-per-sample")
def surprises_not_averaged(Z, Y):
    """You return each sample's loss. Their mean is the one number that we want."""
    return np.array([softmax_cross_entropy(z[:, None], y[:, None]) for z, y in zip(Z.T, Y.T)])


logit_gradient_factors = wrong_factors(
    softmax_cross_entropy_grad,
    "gradient",
    {
        "error-sign": (
            lambda k, m: -1,
            "Your gradient has the wrong sign. Raising the true logit lowers the loss.",
        )
    },
)
wrong_softmaxes = [
    Mistake("softmax_cross_entropy_grad", id, message, lambda Z, Y, P=P: (P(Z) - Y) / Y.shape[1])
    for id, message, P in [
        ("overflow", OVERFLOW, unshifted),
        ("one-maximum-for-the-batch", ONE_MAXIMUM, lambda Z: unshifted(Z - Z.max())),
        ("rows-normalised", ROWS, partial(softmax, axis=1)),
        (
            "sum-of-whole-batch",
            "Your softmax divides by the sum of the whole array. Each column has a sum of its own.",
            partial(softmax, axis=None),
        ),
        (
            "logits-taken-for-probabilities",
            "You compare the logits themselves with the targets. They have to become probabilities first.",
            lambda Z: Z,
        ),
    ]
]


@mistake("softmax_cross_entropy_grad")
def slope_counted_twice(Z, Y):
    """You multiply by a slope p·(1 − p) as well. The logarithm has already cancelled the slope of softmax: that is
    the point of this loss."""
    return softmax_cross_entropy_grad(Z, Y) * softmax(Z) * (1 - softmax(Z))


@mistake("softmax_cross_entropy_grad")
def true_class_only(Z, Y):
    """Only the true class has a gradient in your result. The other logits are in the sum of exponentials too."""
    return softmax_cross_entropy_grad(Z, Y) * Y


@mistake("softmax_cross_entropy_grad")
def only_targets_divided(Z, Y):
    """You divide only Y by m. The mean applies to both terms, so they need brackets."""
    return softmax(Z) - Y / Y.shape[1]


@mistake("accuracy")
def percentage(predicted, labels):
    """You return a percentage. Here accuracy runs from 0 to 1."""
    return 100 * np.mean(predicted == labels)


@mistake("accuracy")
def count_instead_of_share(predicted, labels):
    """You return how many are right. Accuracy is their share of all the samples."""
    return np.sum(predicted == labels)


@mistake("accuracy")
def error_rate(predicted, labels):
    """You return the share that is wrong."""
    return np.mean(predicted != labels)


@mistake("accuracy")
def all_or_nothing(predicted, labels):
    """You give 1 if every prediction is right, and otherwise 0. Is there a whole-number division, or one comparison
    for the whole array?"""
    return np.sum(predicted == labels) // len(labels)


@mistake("accuracy")
def distance_between_labels(predicted, labels):
    """You use the size of the difference between labels, which works only for two classes. A label is a name: any
    miss is one miss."""
    return 1 - np.mean(np.abs(predicted - labels))


@mistake("accuracy")
def all_pairs_compared(predicted, labels):
    """You compare a column with a row, which broadcasts to every prediction against every label. Both arrive flat,
    and can stay so."""
    return np.mean(predicted[:, None] == labels)


@mistake("confusion_matrix", "transposed")
def rows_are_predictions(predicted, labels, n_classes):
    """Your rows are the predicted classes. Here a row belongs to a true class; mind the order of the arguments."""
    return confusion_matrix(labels, predicted, n_classes)


@mistake("confusion_matrix")
def repeats_counted_once(predicted, labels, n_classes):
    """No cell of yours gets past 1. Either you set a cell rather than add to it, or you use += with arrays as
    indices, which counts a repeated cell only once."""
    return confusion_matrix(predicted, labels, n_classes) > 0


@mistake("confusion_matrix", "classes-counted-from-labels")
def sized_by_the_largest_label(predicted, labels, n_classes):
    """You take the size from the classes that occur. A batch may lack a class, so `n_classes` decides."""
    return confusion_matrix(predicted, labels, max(*predicted, *labels) + 1)


@mistake("confusion_matrix")
def shares_instead_of_counts(predicted, labels, n_classes):
    """You divide by the number of samples. The matrix holds plain counts."""
    return confusion_matrix(predicted, labels, n_classes) / len(labels)


@mistake("confusion_matrix")
def diagonal_only(predicted, labels, n_classes):
    """You count only the right predictions. The wrong ones belong off the diagonal, and are the interesting part."""
    return confusion_matrix(predicted, labels, n_classes) * np.eye(n_classes)


def per_sample(exercise, id, message, *losses):
    """A wrong loss for each column, and then the right mean. It may come in several forms."""
    return [Mistake(exercise, id, message, lambda A, Y, loss=loss: np.mean(loss(A, Y))) for loss in losses]


def log_sum(Z):
    return np.logaddexp.reduce(Z, axis=0)


wrong_terms = [
    *per_sample(
        "squared_loss",
        "summed-before-squaring",
        "You add each sample's errors and then square, so errors of opposite sign cancel. Each is squared first.",
        lambda P, Y: (P - Y).sum(axis=0) ** 2 / 2,
    ),
    *per_sample(
        "squared_loss",
        "absolute-error",
        "You add the sizes of the errors. This loss adds their squares.",
        lambda P, Y: np.abs(P - Y).sum(axis=0) / 2,
    ),
    *per_sample(
        "squared_loss",
        "difference-of-squares",
        "You square the prediction and the truth, and then subtract. It is their difference that is squared.",
        lambda P, Y: (P**2 - Y**2).sum(axis=0) / 2,
    ),
    *per_sample(
        "cross_entropy",
        "mean-inside-the-logarithm",
        "You combine the samples' probabilities, and then take one logarithm. Each sample has a logarithm of its own.",
        lambda P, Y: -np.log((P * Y).sum() / Y.shape[1]),
        lambda P, Y: -np.log((P * Y).sum()) / Y.shape[1],
    ),
    *per_sample(
        "cross_entropy",
        "targets-inside-the-logarithm",
        "Y is inside your logarithm, so each of its zeros costs a huge amount. Y only picks which logarithm counts.",
        *(lambda P, Y, eps=eps: -np.log(P * Y + eps).sum(axis=0) for eps in (1e-7, 1e-8, 1e-9, 1e-10, 1e-12, 1e-15)),
        *(lambda P, Y, eps=eps: -(P * np.log(Y + eps)).sum(axis=0) for eps in (1e-7, 1e-8, 1e-9, 1e-10, 1e-12, 1e-15)),
    ),
    *per_sample(
        "cross_entropy",
        "predicted-class-counted",
        "You take the largest probability of each sample. The one that counts is that of the true class.",
        lambda P, Y: -np.log(P.max(axis=0)),
    ),
    *per_sample(
        "softmax_cross_entropy",
        "logarithm-inside-the-sum",
        "You take the logarithm of each exponential, which only undoes it. The exponentials are summed first.",
        lambda Z, Y: (Z - Y * Z).sum(axis=0),
        lambda Z, Y: ((1 - Y) * (Z - Z.max(axis=0))).sum(axis=0),
    ),
    *per_sample(
        "softmax_cross_entropy",
        "shift-in-one-term",
        "You shift the true class's logit, but the logarithm of the sum is unshifted, or has had its shift added "
        "back. The shift cancels only if both terms have it.",
        lambda Z, Y: log_sum(Z) - (Y * (Z - Z.max(axis=0))).sum(axis=0),
    ),
    *per_sample(
        "cross_entropy",
        "logarithm-missing",
        "You use the true class's probability itself. The surprise is minus its logarithm.",
        lambda P, Y: 1 - (P * Y).sum(axis=0),
        lambda P, Y: -(P * Y).sum(axis=0),
    ),
    *per_sample(
        "softmax_cross_entropy",
        "softmax-applied-twice",
        "You apply softmax twice. The logarithm of the sum of exponentials does its work already.",
        lambda Z, Y: log_sum(P := np.exp(Z - log_sum(Z))) - (Y * P).sum(axis=0),
    ),
    *per_sample(
        "softmax_cross_entropy",
        "sigmoid-for-softmax",
        "You put each logit through a sigmoid of its own. The classes of a sample compete, through softmax.",
        lambda Z, Y: (Y * np.logaddexp(0, -Z)).sum(axis=0),
    ),
    *per_sample(
        "softmax_cross_entropy",
        "every-class-counted",
        "You add the surprise of every class. Only the true one counts, and Y says which that is.",
        lambda Z, Y: (log_sum(Z) - Z).sum(axis=0),
    ),
]


@mistake("softmax_cross_entropy_grad")
def gradient_for_probabilities(Z, Y):
    """This is the derivative by the probabilities. The chain goes one link further, through softmax to the logits."""
    return -Y / np.exp(Z - log_sum(Z)) / Y.shape[1]


@mistake("softmax_cross_entropy_grad")
def targets_missing(Z, Y):
    """You have the probabilities, from the sum of exponentials. The true class's own logit is in the loss too."""
    return np.exp(Z - log_sum(Z)) / Y.shape[1]


@mistake("confusion_matrix", "all-pairs-of-samples")
def every_label_with_every_prediction(predicted, labels, n_classes):
    """You pair every label with every prediction, which counts m·m pairs. Each sample adds to one cell, once."""
    return np.outer(np.bincount(labels, minlength=n_classes), np.bincount(predicted, minlength=n_classes))
