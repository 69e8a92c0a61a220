"""Forward formulas, from which SymPy derives what each answer must be.

A step that is handed an upstream gradient dout is the gradient of the scalar sum(dout * out).
"""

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
    hidden = each(lambda z: sp.Max(0, z, evaluate=False), Linear_forward(s, W1, b1, X))
    return Linear_forward(s, W2, b2, hidden)


def MLP_backward(s, W1, b1, W2, b2, X, dout):
    return _gradients(s, dout, MLP_forward(s, W1, b1, W2, b2, X), X, W1, b1, W2, b2)


def SelfAttention_forward(s, W_qkv, b_qkv, W_out, b_out, heads, X):
    R, d = Linear_forward(s, W_qkv, b_qkv, X), X.shape[-1]
    merged = np.empty(X.shape, object)
    for features in np.arange(d).reshape(heads, -1):
        merged[..., features] = _attend(*(R[..., third * d + features] for third in range(3)), lambda i: i)[0]
    return Linear_forward(s, W_out, b_out, merged)


def SelfAttention_backward(s, W_qkv, b_qkv, W_out, b_out, heads, X, dout):
    out = SelfAttention_forward(s, W_qkv, b_qkv, W_out, b_out, heads, X)
    return _gradients(s, dout, out, X, W_qkv, b_qkv, W_out, b_out)


def _block_steps(s, norm1, attention, norm2, mlp, heads, X):
    """(weights, input, output) for each layer, with fresh symbols in between. Rows 0 and 1 are stream and branch.

    Written as one expression, the block would be too large for SymPy.
    """
    eps = sp.Rational(1, 100_000)
    layers = [
        (norm1, lambda stream, _: [stream, layernorm_forward(s, stream, *norm1, eps)]),
        (attention, lambda stream, branch: [stream + SelfAttention_forward(s, *attention, heads, branch), branch]),
        (norm2, lambda stream, _: [stream, layernorm_forward(s, stream, *norm2, eps)]),
        (mlp, lambda stream, branch: [stream + MLP_forward(s, *mlp, branch), branch]),
    ]
    state, steps = np.array([X, X]), []
    for weights, layer in layers:
        before = s.symbols("state", s.at(state))
        state = np.array(layer(*before))
        steps.append((weights, before, state))
    return steps


def Block_forward(s, *arguments):
    return _block_steps(s, *arguments)[-1][2][0]


def Block_backward(s, norm1, attention, norm2, mlp, heads, X, dout):
    """SymPy differentiates one layer at a time, and its result is the upstream gradient of the layer before."""
    upstream, grads = np.array([dout, 0 * dout]), []
    for weights, before, after in reversed(_block_steps(s, norm1, attention, norm2, mlp, heads, X)):
        dX, of_state, *of_weights = _gradients(s, upstream, after, before[0], before, *weights)
        grads.insert(0, of_weights)
        upstream = s.symbols("upstream", s.at(of_state.derive()))
    return dX, *grads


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
