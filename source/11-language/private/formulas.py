"""Forward formulas, from which SymPy derives what each answer must be.

A step that is handed an upstream gradient dOut is the gradient of the scalar sum(dOut * Out).
"""

from itertools import pairwise

import numpy as np
import sympy as sp

from chainrule.authoring.oracle import each


def bigram_probabilities(s, tokens, V, alpha):
    pairs = list(pairwise(tokens.tolist()))
    smoothed = np.array([[pairs.count((a, b)) + sp.sympify(alpha) for b in range(V)] for a in range(V)])
    return smoothed / smoothed.sum(axis=1, keepdims=True)


def sequence_loss(s, Z, targets):
    surprises = [sp.log(each(sp.exp, Z[at]).sum()) - Z[at][targets[at]] for at in np.ndindex(targets.shape)]
    return sum(surprise / targets.size for surprise in surprises)


def sequence_loss_grad(s, Z, targets):
    return s.gradient(sequence_loss(s, Z, targets), Z)


def embedding_backward(s, dout, tokens, V):
    E = s.unknown("E", V, dout.shape[-1])
    return s.gradient((dout * E[tokens]).sum(), E)


def dense_backward(s, dZ, X, W):
    b = s.unknown("b", len(W))
    loss = (dZ * (X @ W.T + b)).sum()
    return tuple(s.gradient(loss, variable) for variable in (X, W, b))
