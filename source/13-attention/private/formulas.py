"""Forward formulas, from which SymPy derives what each answer must be.

A step that is handed an upstream gradient dOut is the gradient of the scalar sum(dOut * Out).
"""

import numpy as np
import sympy as sp

from chainrule.authoring.oracle import each


def _array(shape, element):
    """An array that is given element by element, so that no formula shares a reshape with its reference."""
    return np.array([element(*index) for index in np.ndindex(*shape)], dtype=object).reshape(shape)


def _softmax(S, seen):
    powers = np.where(seen, each(sp.exp, S), 0)
    return powers / powers.sum(axis=-1, keepdims=True)


def attention_scores(s, Q, K):
    return (Q[..., :, None, :] * K[..., None, :, :]).sum(axis=-1) / sp.sqrt(Q.shape[-1])


def attention_weights(s, S, causal):
    query, key = np.indices(S.shape[-2:])
    return _softmax(S, key <= query if causal else True)


def attention_forward(s, Q, K, V, causal):
    A = attention_weights(s, attention_scores(s, Q, K), causal)
    return A @ V, A


def attention_weights_backward(s, dA, A):
    seen = s.at(A) > 0
    S = s.symbols("S", np.log(np.where(seen, s.at(A), 1)))
    return s.gradient((dA * _softmax(S, seen)).sum(), S)


def attention_backward(s, dout, Q, K, V, A):
    """A says only which keys the mask left. The weights themselves are made again from Q and K."""
    loss = (dout * (_softmax(attention_scores(s, Q, K), s.at(A) > 0) @ V)).sum()
    return s.gradient(loss, Q), s.gradient(loss, K), s.gradient(loss, V)


def split_heads(s, X, heads):
    m, T, d = X.shape
    w = d // heads
    return _array((m, heads, T, w), lambda n, h, t, c: X[n, t, h * w + c])


def merge_heads(s, X):
    m, heads, T, w = X.shape
    return _array((m, T, heads * w), lambda n, t, c: X[n, c // w, t, c % w])


def multihead_attention(s, Q, K, V, heads, causal):
    groups = zip(*(np.split(X, heads, axis=-1) for X in (Q, K, V)))
    return np.concatenate([attention_forward(s, *group, causal)[0] for group in groups], axis=-1)


def position_codes(s, T, d, base):
    return _array((T, d), lambda t, c: (sp.cos if c % 2 else sp.sin)(t * base ** sp.Rational(-2 * (c // 2), d)))


def layernorm_forward(s, X, gamma, beta, eps):
    mean = X.sum(axis=-1, keepdims=True) / X.shape[-1]
    variance = ((X - mean) ** 2).sum(axis=-1, keepdims=True) / X.shape[-1]
    return gamma * (X - mean) / each(sp.sqrt, variance + eps) + beta


def layernorm_backward(s, dout, X, gamma, eps):
    beta = s.unknown("beta", *gamma.shape)
    loss = (dout * layernorm_forward(s, X, gamma, beta, eps)).sum()
    return s.gradient(loss, X), s.gradient(loss, gamma), s.gradient(loss, beta)
