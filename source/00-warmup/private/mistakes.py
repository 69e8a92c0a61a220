"""Known wrong answers. Each docstring is what the student reads."""

import numpy as np

from chainrule.authoring.mistakes import mistake


@mistake("feature_means")
def flat_result(X):
    """Your means are right, but their shape is (n,), not the column (n, 1). The averaged axis has to stay."""
    return X.mean(axis=1)


@mistake("feature_means")
def mean_over_features(X):
    """You average down each column, which mixes the features of one sample. Samples run along a row."""
    return X.mean(axis=0, keepdims=True)


@mistake("center")
def one_mean_for_all(X):
    """You take away the mean of the whole table. Each feature has a mean of its own."""
    return X - X.mean()


@mistake("bell_prime")
def inner_derivative_missing(x):
    """You have df/du, but left out du/dx. The chain rule needs the slope of the inner function too."""
    return np.exp(-(x**2))
