"""Forward formulas, from which SymPy derives what each answer must be."""

import sympy as sp

from chainrule.authoring.oracle import each


def feature_means(s, X):
    return X.sum(axis=1, keepdims=True) / X.shape[1]


def center(s, X):
    return X - feature_means(s, X)


def bell_prime(s, x):
    return s.gradient(each(lambda x: sp.exp(-(x**2)), x).sum(), x)
