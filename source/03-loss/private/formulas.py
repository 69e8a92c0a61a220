"""Forward formulas, from which SymPy derives what each answer must be."""

import sympy as sp

from chainrule.authoring.oracle import each


def error(s, Y_pred, Y):
    return Y_pred - Y


def squared_loss(s, Y_pred, Y):
    return sum(e @ e / 2 for e in error(s, Y_pred, Y).T) / Y.shape[1]


def squared_loss_grad(s, Y_pred, Y):
    return s.gradient(squared_loss(s, Y_pred, Y), Y_pred)


def cross_entropy(s, P, Y):
    return -(Y * each(sp.log, P)).sum() / Y.shape[1]


def softmax_cross_entropy(s, Z, Y):
    weights = each(sp.exp, Z)
    return cross_entropy(s, weights / weights.sum(axis=0), Y)


def softmax_cross_entropy_grad(s, Z, Y):
    return s.gradient(softmax_cross_entropy(s, Z, Y), Z)
