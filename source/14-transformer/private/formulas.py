"""Forward formulas, from which SymPy derives what each answer must be.

A step that is handed an upstream gradient dout is the gradient of the scalar sum(dout * out).
"""

from functools import partial

import numpy as np
import sympy as sp

from chainrule.authoring.oracle import each


def _gradients(s, dout, out, *arrays):
    loss = (dout * out).sum()
    return tuple(s.gradient(loss, array) for array in arrays)


def _attend(Q, K, V, last_key):
    """Query i sees the keys up to last_key(i)."""
    A = np.zeros((*Q.shape[:-1], K.shape[-2]), object)
    for *head, i in np.ndindex(Q.shape[:-1]):
        seen = K[(*head, slice(last_key(i) + 1))]
        powers = each(sp.exp, seen @ Q[(*head, i)] / sp.sqrt(Q.shape[-1]))
        A[(*head, i, slice(len(seen)))] = powers / powers.sum()
    return A @ V, A


def attention_forward(s, Q, K, V, causal):
    return _attend(Q, K, V, lambda i: i if causal else K.shape[-2])


def attention_backward(s, dout, Q, K, V, A):
    return _gradients(s, dout, attention_forward(s, Q, K, V, True)[0], Q, K, V)


def layernorm_forward(s, X, gamma, beta, eps):
    d = X.shape[-1]
    centred = X - X.sum(axis=-1, keepdims=True) / d
    return gamma * centred / each(sp.sqrt, (centred**2).sum(axis=-1, keepdims=True) / d + eps) + beta


def layernorm_backward(s, dout, X, gamma, eps):
    beta = s.unknown("beta", len(gamma))
    return _gradients(s, dout, layernorm_forward(s, X, gamma, beta, eps), X, gamma, beta)


def Linear_forward(s, W, b, X):
    Y = np.empty((*X.shape[:-1], len(b)), object)
    for *token, i in np.ndindex(Y.shape):
        Y[(*token, i)] = sum(X[(*token, j)] * W[i, j] for j in range(W.shape[1])) + b[i]
    return Y


def Linear_backward(s, W, b, X_before, X, dout):
    return _gradients(s, dout, Linear_forward(s, W, b, X), X, W, b)


def MLP_forward(s, W1, b1, W2, b2, X):
    """No case is at a kink, so near it each neuron is either z or 0. SymPy is far quicker with those than with Max."""
    Z = Linear_forward(s, W1, b1, X)
    return Linear_forward(s, W2, b2, np.where(s.at(Z) > 0, Z, 0))


def MLP_backward(s, W1, b1, W2, b2, X, dout):
    return _gradients(s, dout, MLP_forward(s, W1, b1, W2, b2, X), X, W1, b1, W2, b2)


# As one expression each, the next two layers are too large for SymPy. So it takes them a step at a time.


def _in_steps(s, X, steps):
    """Each step is (weights, function). Returns (weights, input, output) for each, with fresh symbols in between."""
    taken = []
    for weights, function in steps:
        before = s.symbols("between", s.at(X))
        taken.append((weights, before, X := function(before)))
    return taken


def _back_through(s, taken, dout):
    """The gradient for the input, and those for each step's weights. SymPy's result for one step is the next's dout."""
    grads = []
    for weights, before, after in reversed(taken):
        dX, *of_weights = _gradients(s, dout, after, before, *weights)
        grads.insert(0, of_weights)
        dout = s.symbols("upstream", s.at(dX.derive()))
    return dX, grads


def _attention_steps(s, W_qkv, b_qkv, W_out, b_out, heads):
    def look_up(R):
        d = len(b_out)
        merged = np.empty((*R.shape[:2], d), object)
        for features in np.arange(d).reshape(heads, -1):
            merged[..., features] = _attend(*(R[..., third * d + features] for third in range(3)), lambda i: i)[0]
        return merged

    project, mix = partial(Linear_forward, s, W_qkv, b_qkv), partial(Linear_forward, s, W_out, b_out)
    return [((W_qkv, b_qkv), project), ((), look_up), ((W_out, b_out), mix)]


def SelfAttention_forward(s, W_qkv, b_qkv, W_out, b_out, heads, X):
    return _in_steps(s, X, _attention_steps(s, W_qkv, b_qkv, W_out, b_out, heads))[-1][2]


def SelfAttention_backward(s, W_qkv, b_qkv, W_out, b_out, heads, X, dout):
    taken = _in_steps(s, X, _attention_steps(s, W_qkv, b_qkv, W_out, b_out, heads))
    dX, (of_project, _, of_mix) = _back_through(s, taken, dout)
    return dX, *of_project, *of_mix


def _block_steps(s, norm1, attention, norm2, mlp, heads):
    """While a branch is under way, its features stand after the stream's d."""
    d, eps = len(norm1[0]), sp.Rational(1, 100_000)

    def fork(norm):
        return norm, lambda stream: np.dstack([stream, layernorm_forward(s, stream, *norm, eps)])

    def on_branch(weights, function):
        return weights, lambda both: np.dstack([both[..., :d], function(both[..., d:])])

    join = (), lambda both: both[..., :d] + both[..., d:]
    attending = [on_branch(*step) for step in _attention_steps(s, *attention, heads)]
    return [fork(norm1), *attending, join, fork(norm2), on_branch(mlp, partial(MLP_forward, s, *mlp)), join]


def Block_forward(s, norm1, attention, norm2, mlp, heads, X):
    return _in_steps(s, X, _block_steps(s, norm1, attention, norm2, mlp, heads))[-1][2]


def Block_backward(s, norm1, attention, norm2, mlp, heads, X, dout):
    taken = _in_steps(s, X, _block_steps(s, norm1, attention, norm2, mlp, heads))
    dX, (dnorm1, of_project, _, of_mix, _, dnorm2, dmlp, _) = _back_through(s, taken, dout)
    return dX, dnorm1, of_project + of_mix, dnorm2, dmlp


def adamw_update(s, w, g, m, v, t, lr, beta1, beta2, eps, decay):
    m, v = m + (g - m) * (1 - beta1), v + (g * g - v) * (1 - beta2)
    spread = each(sp.sqrt, v) / sp.sqrt(1 - beta2**t) + eps
    return w - w * decay * lr - m / spread * lr / (1 - beta1**t), m, v


def warmup_cosine(s, t, peak, warmup, total):
    if t < warmup:
        return peak * sp.Rational(t, warmup)
    return peak * sp.cos(sp.pi / 2 * sp.Rational(min(t, total) - warmup, total - warmup)) ** 2


def cached_attention(s, Q, K_new, V_new, K_old, V_old):
    K, V = np.concatenate([K_old, K_new], axis=2), np.concatenate([V_old, V_new], axis=2)
    return _attend(Q, K, V, lambda i: K_old.shape[2] + i)[0], K, V
