"""Forward formulas, from which SymPy works out what each answer must be."""

import sympy as sp


def weighted_sum(s, w, x, b):
    return (w * x).sum() + b


def perceptron(s, w, x, threshold):
    return sp.Piecewise((1, weighted_sum(s, w, x, 0) > threshold), (0, True))


def soft_perceptron(s, w, x, b):
    return 1 / (1 + sp.exp(-weighted_sum(s, w, x, b)))


def perceptron_update(s, w, b, x, y, lr):
    """Rosenblatt's rule is gradient descent on how far z lies on the wrong side of 0."""
    loss = sp.Max(0, (1 - 2 * y) * weighted_sum(s, w, x, b))
    return w - lr * s.gradient(loss, w).derive(), b - lr * s.gradient(loss, b).derive()
