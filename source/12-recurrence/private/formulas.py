"""Forward formulas, from which SymPy derives what each answer must be.

A step that is handed an upstream gradient dOut is the gradient of the scalar sum(dOut * Out).
"""

import numpy as np
import sympy as sp

from chainrule.authoring.oracle import each


def _sigmoid(z):
    return 1 / (1 + sp.exp(-z))


def _bias(s, x, h, h_next, Wx, Wh):
    """The backward functions are not given b, but the state that it led to gives it away."""
    return s.symbols("b", np.arctanh(s.at(h_next[0])) - s.at(Wx @ x[0] + Wh @ h[0]))


def rnn_step(s, x, h, Wx, Wh, b):
    return each(sp.tanh, x @ Wx.T + h @ Wh.T + b)


def rnn_forward(s, X, h0, Wx, Wh, b):
    states = [h0]
    for x in X.swapaxes(0, 1):
        states.append(rnn_step(s, x, states[-1], Wx, Wh, b))
    return np.stack(states[1:], axis=1)


def rnn_step_backward(s, dh_next, x, h, h_next, Wx, Wh):
    b = _bias(s, x, h, h_next, Wx, Wh)
    loss = (dh_next * rnn_step(s, x, h, Wx, Wh, b)).sum()
    return tuple(s.gradient(loss, variable) for variable in (x, h, Wx, Wh, b))


def rnn_backward(s, dH, X, h0, H, Wx, Wh):
    b = _bias(s, X[:, 0], h0, H[:, 0], Wx, Wh)
    loss = (dH * rnn_forward(s, X, h0, Wx, Wh, b)).sum()
    return tuple(s.gradient(loss, variable) for variable in (X, h0, Wx, Wh, b))


def clip_by_norm(s, grads, max_norm):
    norm = sp.sqrt(sum((g**2).sum() for g in grads))
    return [g * (max_norm / sp.Max(max_norm, norm)) for g in grads]


def lstm_gates(s, x, h, Wx, Wh, b):
    a, n = x @ Wx.T + h @ Wh.T + b, h.shape[1]
    return tuple(each(f, a[:, k * n : (k + 1) * n]) for k, f in enumerate((_sigmoid, _sigmoid, sp.tanh, _sigmoid)))


def lstm_step(s, x, h, c, Wx, Wh, b):
    i, f, g, o = lstm_gates(s, x, h, Wx, Wh, b)
    return o * each(sp.tanh, f * c + i * g), f * c + i * g


def lstm_step_backward(s, dh_next, dc_next, x, h, c, Wx, Wh, b):
    h_next, c_next = lstm_step(s, x, h, c, Wx, Wh, b)
    loss = (dh_next * h_next + dc_next * c_next).sum()
    return tuple(s.gradient(loss, variable) for variable in (x, h, c, Wx, Wh, b))
