"""Forward formulas, element by element, from which SymPy derives what each answer must be."""

import numpy as np
import sympy as sp


def max_pool_forward(s, X, size, stride):
    rows, columns = ([start for start in range(0, side, stride) if start + size <= side] for side in X.shape[2:])
    P = np.empty((*X.shape[:2], len(rows), len(columns)), object)
    for n, c, i, j in np.ndindex(P.shape):
        # Unevaluated, since SymPy would otherwise try to order every pair of symbols.
        window = (X[n, c, rows[i] + u, columns[j] + v] for u, v in np.ndindex(size, size))
        P[n, c, i, j] = sp.Max(*window, evaluate=False)
    return P


def max_pool_backward(s, dout, X, size, stride):
    return s.gradient((dout * max_pool_forward(s, X, size, stride)).sum(), X)


def flatten(s, X):
    m, C, H, W = X.shape
    A = np.empty((C * H * W, m), object)
    for n, c, y, x in np.ndindex(X.shape):
        A[(c * H + y) * W + x, n] = X[n, c, y, x]
    return A


def unflatten(s, A, shape):
    """The backward pass of flatten."""
    X = s.unknown("X", *shape)
    return s.gradient((A * flatten(s, X)).sum(), X)
