"""Known wrong answers. Each docstring is what the student reads."""

from functools import partial

import numpy as np

from chainrule.authoring.mistakes import Mistake, mistake
from solutions.perceptron import gate, perceptron_update, train_perceptron, xor_network


@mistake("weighted_sum")
def bias_missing(w, x, b):
    """You have the weighted inputs, but the bias is never added."""
    return w @ x


@mistake("weighted_sum")
def bias_subtracted(w, x, b):
    """You take the bias away, as if it were a threshold. A bias is added."""
    return w @ x - b


@mistake("weighted_sum")
def not_summed(w, x, b):
    """You return one number for each input. In NumPy, * multiplies element by element, and sums nothing."""
    return w * x + b


@mistake("weighted_sum")
def bias_once_per_input(w, x, b):
    """Your bias is inside the sum, so it is added once for every input. The neuron has just one."""
    return np.sum(w * x + b)


@mistake("weighted_sum")
def summed_before_multiplying(w, x, b):
    """You multiply the sum of the weights by the sum of the inputs. Each input meets only its own weight."""
    return w.sum() * x.sum() + b


@mistake("weighted_sum")
def last_term_only(w, x, b):
    """Only the last input counts. Every term has to be added to the total, inside the loop."""
    return w[-1] * x[-1] + b


@mistake("weighted_sum")
def first_term_only(w, x, b):
    """Only the first input counts. Every term has to be added before you return."""
    return w[0] * x[0] + b


@mistake("perceptron")
def fires_at_the_threshold(w, x, threshold):
    """You fire when the sum equals the threshold. Some books do; here the sum has to exceed it."""
    return w @ x >= threshold


@mistake("perceptron")
def comparison_reversed(w, x, threshold):
    """Your neuron fires below the threshold, and is silent above it."""
    return w @ x < threshold


@mistake("perceptron")
def threshold_has_no_say(w, x, threshold):
    """Your answer follows the sign of the sum, wherever the threshold is. Do you ignore the threshold, or add it like
    a bias? It is what the sum is compared with."""
    return w @ x > 0


@mistake("perceptron")
def minus_one_for_silence(w, x, threshold):
    """You return −1 for a silent neuron. Some books do; here it is 0."""
    return 1 if w @ x > threshold else -1


@mistake("perceptron")
def each_input_compared(w, x, threshold):
    """You compare each weighted input with the threshold. They are summed first, and the neuron decides once."""
    return w * x > threshold


@mistake("soft_perceptron")
def brackets_missing(w, x, b):
    """You compute 1 + e^(-z), which is above 1. Division comes before addition, so the whole denominator needs
    brackets."""
    return 1 / 1 + np.exp(-(w @ x + b))


@mistake("soft_perceptron")
def exponent_sign(w, x, b):
    """Your output falls as z grows. Look at the sign in the exponent."""
    return 1 / (1 + np.exp(w @ x + b))


@mistake("soft_perceptron")
def bias_sign(w, x, b):
    """Your bias acts with the wrong sign. It is added to the sum, and the minus in the exponent covers both."""
    return 1 / (1 + np.exp(-w @ x + b))


@mistake("soft_perceptron")
def bias_outside(w, x, b):
    """You add the bias after the sigmoid. It is part of z."""
    return 1 / (1 + np.exp(-w @ x)) + b


@mistake("soft_perceptron", "bias-missing")
def soft_without_bias(w, x, b):
    """Your z lacks the bias."""
    return 1 / (1 + np.exp(-w @ x))


@mistake("soft_perceptron")
def rounded(w, x, b):
    """You return only 0 or 1. A soft neuron gives the value in between, as it is."""
    return w @ x + b > 0


@mistake("gate", "sum-equals-threshold")
def gates_that_fire_at_the_threshold(name):
    """Your gates rely on firing when the sum equals the threshold."""
    w, threshold = gate(name)
    return w, threshold + 0.5


@mistake("gate", "bias-for-threshold")
def gates_with_biases(name):
    """You return a bias in place of the threshold."""
    w, threshold = gate(name)
    return w, -threshold


@mistake("gate")
def nand_with_the_threshold_of_and(name):
    """For NAND you turn the weights of AND round, but not its threshold. Negating an inequality negates both sides."""
    w, threshold = gate(name)
    return (w, 1.0) if name == "nand" else (w, threshold)


@mistake("xor_network", "sum-equals-threshold")
def network_that_fires_at_the_threshold():
    """Your network relies on firing when a sum equals its threshold."""
    W1, t1, w2, t2 = xor_network()
    return W1, t1 + 0.5, w2, t2 + 0.5


@mistake("xor_network", "bias-for-threshold")
def network_with_biases():
    """You return biases in place of the thresholds."""
    W1, t1, w2, t2 = xor_network()
    return W1, -t1, w2, -t2


@mistake("xor_network", "transposed")
def neurons_in_columns():
    """Each hidden neuron's weights go in a row."""
    W1, t1, w2, t2 = xor_network()
    return W1.T, t1, w2, t2


def miss(w, b, x, y):
    return y - int(w @ x + b > 0)


@mistake("perceptron_update")
def correction_reversed(w, b, x, y, lr):
    """Every correction goes the wrong way. If the neuron should have fired, its z for this example has to rise: look
    at the order in your difference."""
    return perceptron_update(w, b, x, y, -lr)


@mistake("perceptron_update")
def answer_recomputed(w, b, x, y, lr):
    """You ask the neuron again after changing a weight, so later weights see a half-corrected answer. Get the answer
    once, before anything moves."""
    w = w.astype(float)
    for j in range(len(w)):
        w[j] += lr * miss(w, b, x, y) * x[j]
    return w, b + lr * miss(w, b, x, y)


@mistake("perceptron_update", "answer-recomputed")
def answer_recomputed_after_the_bias(w, b, x, y, lr):
    """You ask the neuron again after changing a weight, so later weights see a half-corrected answer. Get the answer
    once, before anything moves."""
    step = lr * miss(w, b, x, y)
    return answer_recomputed.answer(w, b, x, y, lr)[0], b + step


@mistake("perceptron_update")
def bias_from_new_weights(w, b, x, y, lr):
    """Your weights are right, but you ask the neuron again before moving the bias. Both use the old answer."""
    w = perceptron_update(w, b, x, y, lr)[0]
    return w, b + lr * miss(w, b, x, y)


@mistake("perceptron_update")
def bias_once_per_weight(w, b, x, y, lr):
    """Your bias moves n times too far, once for each weight. It has one update of its own."""
    step = lr * miss(w, b, x, y)
    return w + step * x, b + len(w) * step


@mistake("perceptron_update")
def rule_for_plus_and_minus_one(w, b, x, y, lr):
    """A sample of class 0 never changes anything. You use the rule for labels of −1 and +1, which multiplies by y; here
    the labels are 0 and 1."""
    return (w + lr * y * x, b + lr * y) if y * (w @ x + b) <= 0 else (w, b)


@mistake("perceptron_update")
def never_starts(w, b, x, y, lr):
    """With z = 0, neither label leads to an update, so training from zero weights never starts."""
    sign = 2 * y - 1
    return (w + lr * sign * x, b + lr * sign) if sign * (w @ x + b) < 0 else (w, b)


@mistake("perceptron_update")
def bias_not_updated(w, b, x, y, lr):
    """Your weights are right, but the bias stays put. It learns too, like a weight whose input is always 1."""
    return perceptron_update(w, b, x, y, lr)[0], b


@mistake("perceptron_update")
def bias_reversed(w, b, x, y, lr):
    """Your bias moves the wrong way, as a threshold would. Raising the bias makes the neuron fire more readily."""
    step = lr * miss(w, b, x, y)
    return w + step * x, b - step


@mistake("perceptron_update")
def bias_has_no_say(w, b, x, y, lr):
    """Your neuron's answer does not use the bias as it should. Is it left out, or passed as a threshold? A threshold
    is a bias with the opposite sign."""
    step = lr * miss(w, 0, x, y)
    return w + step * x, b + step


@mistake("perceptron_update")
def input_missing(w, b, x, y, lr):
    """All your weights move by the same amount. Each should move in proportion to its own input."""
    step = lr * miss(w, b, x, y)
    return w + step, b + step


@mistake("perceptron_update")
def rate_ignored(w, b, x, y, lr):
    """Your step is not scaled by the learning rate."""
    return perceptron_update(w, b, x, y, 1)


@mistake("perceptron_update")
def sum_instead_of_answer(w, b, x, y, lr):
    """You compare the label with z itself. This rule compares it with the neuron's answer, which is 0 or 1."""
    step = lr * (y - (w @ x + b))
    return w + step * x, b + step


@mistake("perceptron_update")
def soft_answer(w, b, x, y, lr):
    """You use the soft neuron, so even a right answer moves the weights. This rule is for the hard one."""
    step = lr * (y - 1 / (1 + np.exp(-(w @ x + b))))
    return w + step * x, b + step


def trained_with(update, X, labels, lr, epochs):
    w, b = np.zeros(len(X)), 0.0
    for _ in range(epochs):
        for x, y in zip(X.T, labels):
            w, b = update(w, b, x, y, lr)
    return w, b


bad_updates = [
    Mistake("train_perceptron", each.id, each.message, partial(trained_with, each.answer))
    for each in (correction_reversed, rule_for_plus_and_minus_one)
]


@mistake("train_perceptron", "never-starts")
def stays_at_zero(X, labels, lr, epochs):
    """Your w and b are still 0. Either no update's result is kept, or at the start, where z = 0, no sample counts as
    a mistake."""
    return trained_with(never_starts.answer, X, labels, lr, epochs)


@mistake("train_perceptron")
def one_epoch_only(X, labels, lr, epochs):
    """You get what a single pass gives. Is the loop over the epochs missing, do you return from inside it, or does
    each epoch start again from zero?"""
    return train_perceptron(X, labels, lr, 1)


@mistake("train_perceptron", "bias-not-updated")
def line_through_the_origin(X, labels, lr, epochs):
    """Your bias stays 0, so your line has to pass through the origin. The bias learns too."""
    return trained_with(bias_not_updated.answer, X, labels, lr, epochs)


@mistake("train_perceptron")
def samples_as_rows(X, labels, lr, epochs):
    """You take the rows of X as the samples. Each sample is a column, so there is one weight for each row."""
    return train_perceptron(X.T, labels, lr, epochs)


@mistake("train_perceptron")
def threshold_returned(X, labels, lr, epochs):
    """Your weights are right, but you return a threshold. The bias has the opposite sign."""
    w, b = train_perceptron(X, labels, lr, epochs)
    return w, -b


@mistake("perceptron_update")
def correction_always_upwards(w, b, x, y, lr):
    """After any wrong answer you move the same way. A neuron that fired when it should not needs the opposite."""
    step = lr * (int(w @ x + b > 0) != y)
    return w + step * x, b + step


@mistake("soft_perceptron")
def each_term_squashed(w, x, b):
    """You put each weighted input through the sigmoid, and then add. They are summed first, and squashed once."""
    return np.sum(1 / (1 + np.exp(-(w * x + b))))


@mistake("train_perceptron")
def last_sample_skipped(X, labels, lr, epochs):
    """You never learn from the last sample. A range already stops one short of its end."""
    return train_perceptron(X[:, :-1], labels[:-1], lr, epochs)


@mistake("train_perceptron")
def first_sample_skipped(X, labels, lr, epochs):
    """You never learn from the first sample. Python counts from 0."""
    return train_perceptron(X[:, 1:], labels[1:], lr, epochs)
