"""Formulas from which SymPy works out what each answer must be. The random exercises have judges instead."""

import sympy as sp

from chainrule.authoring.oracle import each


def standardize(s, X_train, X_test):
    m = X_train.shape[1]
    mean = X_train.sum(axis=1, keepdims=True) / m
    deviation = each(sp.sqrt, ((X_train - mean) ** 2).sum(axis=1, keepdims=True) / m)
    return (X_train - mean) / deviation, (X_test - mean) / deviation


def momentum_update(s, w, g, v, lr, beta):
    return w - (v * beta + g) * lr, v * beta + g


def adam_update(s, w, g, m, v, t, lr, beta1, beta2, eps):
    m, v = g + (m - g) * beta1, g**2 + (v - g**2) * beta2
    return w - each(lambda m, v: lr * m / (1 - beta1**t) / (sp.sqrt(v / (1 - beta2**t)) + eps), m, v), m, v
