"""Forward formulas, from which SymPy works out what each answer must be."""

import sympy as sp

from chainrule.authoring.oracle import each

ACTIVATIONS = {"sin": sp.sin, "cos": sp.cos, "arctan": sp.atan}


def dense_forward(s, W, b, A_prev):
    return (W[:, :, None] * A_prev[None]).sum(axis=1) + b


def collapse(s, W1, b1, W2, b2):
    """The slopes of the two layers together, and their value at x = 0."""
    x = s.unknown("x", W1.shape[1], 1)
    z = W2 @ (W1 @ x + b1) + b2
    slopes = sp.Matrix(z).jacobian(list(x.ravel()))
    return each(sp.expand, slopes.tolist()), each(lambda out: out.subs(dict.fromkeys(x.ravel(), 0)), z)


def sigmoid(s, Z):
    return each(lambda z: 1 / (1 + sp.exp(-z)), Z)


def tanh(s, Z):
    return each(lambda z: (sp.exp(z) - sp.exp(-z)) / (sp.exp(z) + sp.exp(-z)), Z)


def relu(s, Z):
    return each(lambda z: sp.Max(0, z), Z)


def forward(s, layers, X, activation):
    Zs, As = [], [X]
    for W, b in layers:
        Zs.append(dense_forward(s, W, b, As[-1]))
        As.append(each(ACTIVATIONS[activation.__name__], Zs[-1]))
    return Zs, As[:-1]


def softmax(s, Z):
    weights = each(sp.exp, Z)
    return weights / weights.sum(axis=0)
