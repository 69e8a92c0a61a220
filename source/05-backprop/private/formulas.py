"""Forward formulas, from which SymPy derives what each answer must be.

A step that is handed an upstream gradient dOut is the gradient of the scalar sum(dOut * Out).
"""

import numpy as np
import sympy as sp

from chainrule.authoring.oracle import each

# A case names only the slope. If a pair here were wrong, SymPy would disagree with the reference.
ACTIVATION_OF = {np.cos: sp.sin, np.sinh: sp.cosh, np.cosh: sp.sinh}


def _sigmoid(z):
    return 1 / (1 + sp.exp(-z))


def sigmoid_prime(s, Z):
    return s.gradient(each(_sigmoid, Z).sum(), Z)


def tanh_prime(s, Z):
    return s.gradient(each(sp.tanh, Z).sum(), Z)


def relu_prime(s, Z):
    return s.gradient(each(lambda z: sp.Max(0, z), Z).sum(), Z)


def grad_z(s, dA, Z, activation_prime):
    return s.gradient((dA * each(ACTIVATION_OF[activation_prime], Z)).sum(), Z)


def grad_weights(s, dZ, A_prev):
    W, b = s.unknown("W", len(dZ), len(A_prev)), s.unknown("b", len(dZ), 1)
    return s.gradient((dZ * (W @ A_prev + b)).sum(), W)


def grad_bias(s, dZ):
    W, A_prev, b = s.unknown("W", len(dZ), 2), s.unknown("A_prev", 2, dZ.shape[1]), s.unknown("b", len(dZ), 1)
    return s.gradient((dZ * (W @ A_prev + b)).sum(), b)


def grad_input(s, W, dZ):
    A_prev, b = s.unknown("A_prev", W.shape[1], dZ.shape[1]), s.unknown("b", len(W), 1)
    return s.gradient((dZ * (W @ A_prev + b)).sum(), A_prev)


def softmax_backward(s, dP, P):
    Z = s.symbols("Z", np.log(s.at(P)))
    weights = each(sp.exp, Z)
    return s.gradient((dP * weights / weights.sum(axis=0)).sum(), Z)


def two_layer_grads(s, W1, b1, W2, b2, X, Y):
    output = each(_sigmoid, W2 @ each(sp.tanh, W1 @ X + b1) + b2)
    loss = ((output - Y) ** 2).sum() / (2 * X.shape[1])
    return tuple(s.gradient(loss, parameter) for parameter in (W1, b1, W2, b2))


def backward(s, layers, Zs, As, dZ, activation_prime):
    A = As[0]
    for W, b in layers:
        Z = W @ A + b
        A = each(ACTIVATION_OF[activation_prime], Z)
    loss = (dZ * Z).sum()
    return [(s.gradient(loss, W), s.gradient(loss, b)) for W, b in layers]


def numerical_gradient(s, f, x, h):
    """Central differences are exact for a function that is at most quadratic in each element."""
    if f is np.var:
        return s.gradient(((x - x.sum() / x.size) ** 2).sum() / x.size, x)
    if f is np.linalg.det:
        return s.gradient(sp.Matrix(x).det(), x)
    norm = sp.sqrt((x**2).sum())
    return each(lambda element: (norm.subs(element, element + h) - norm.subs(element, element - h)) / (2 * h), x)


def sgd_update(s, layers, grads, lr):
    return [(W - dW * lr, b - db * lr) for (W, b), (dW, db) in zip(layers, grads)]
