"""Right answers to 13-attention, in other styles than the reference's."""

SOFTMAX = """
def softmax(S):
    E = np.exp(S - np.max(S, axis=-1)[..., None])
    return E / np.sum(E, axis=-1)[..., None]
"""
ROW_BY_ROW = """
import math
def attention_weights(S, causal):
    A = np.zeros(S.shape)
    for row in np.ndindex(S.shape[:-1]):
        seen = S[row][: row[-1] + 1] if causal else S[row]
        top = max(seen)
        powers = [math.exp(score - top) for score in seen]
        A[row][: len(seen)] = np.divide(powers, sum(powers))
    return A
"""
FORWARD = """
def attention_forward(Q, K, V, causal):
    S = np.einsum("...ic,...jc->...ij", Q, K) / np.sqrt(K.shape[-1])
    if causal:
        S += np.triu(np.full(S.shape[-2:], -np.inf), k=1)
    A = softmax(S)
    return [np.einsum("...ij,...je->...ie", A, V), A]
"""
JACOBIANS = """
def attention_weights_backward(dA, A):
    dS = np.empty(A.shape)
    for row in np.ndindex(A.shape[:-1]):
        dS[row] = (np.diag(A[row]) - np.outer(A[row], A[row])) @ dA[row]
    return dS
"""
# The row sums of dA·A are also those of dout·out.
FROM_THE_OUTPUT = """
def attention_backward(dout, Q, K, V, A):
    dS = A * (np.einsum("...ie,...je->...ij", dout, V) - np.sum(dout * (A @ V), -1, keepdims=True))
    scale = 1 / np.sqrt(Q.shape[-1])
    dK = np.einsum("...ij,...ic->...jc", dS, Q * scale)
    return dS @ (K * scale), dK, np.einsum("...ij,...ie->...je", A, dout)
"""
SLICE_BY_SLICE = """
def attention_backward(dout, Q, K, V, A):
    if Q.ndim > 2:
        return tuple(map(np.array, zip(*map(attention_backward, dout, Q, K, V, A))))
    dout, Q, K, V, A = map(np.float32, (dout, Q, K, V, A))
    dA = dout.dot(V.T)
    dS = (A * dA - A * (A * dA).sum(1)[:, None]) / Q.shape[1] ** 0.5
    return dS.dot(K), dS.T.dot(Q), A.T.dot(dout)
"""
HEADS_BY_EINSUM = """
def multihead_attention(Q, K, V, heads, causal):
    q, k, v = (X.reshape(*X.shape[:2], heads, -1) for X in (Q, K, V))
    S = np.einsum("nihc,njhc->nhij", q, k) / np.sqrt(q.shape[-1])
    A = softmax(np.where(np.tril(np.ones(S.shape)) == 0, -1e30, S) if causal else S)
    return np.einsum("nhij,njhe->nihe", A, v).reshape(len(Q), Q.shape[1], -1)
"""
CLOCK_BY_CLOCK = """
import math
def position_codes(T, d, base):
    return [[f(t / base ** (2 * k / d)) for k in range(d // 2) for f in (math.sin, math.cos)] for t in range(T)]
"""
CLOCKS_BY_SLICES = """
def position_codes(T, d, base):
    P = np.zeros((T, d), np.float32)
    angles = np.arange(T)[:, None] * np.exp(np.arange(0, d, 2) * -np.log(base) / d)
    P[:, 0::2], P[:, 1::2] = np.sin(angles), np.cos(angles)
    return P
"""
NORM_FROM_MOMENTS = """
def layernorm_forward(X, gamma, beta, eps):
    mean, square = np.mean(X, -1)[..., None], np.mean(X * X, -1)[..., None]
    return (X - mean) * (square - mean**2 + eps) ** -0.5 * gamma + beta
"""
NORM_STEP_BY_STEP = """
def layernorm_backward(dout, X, gamma, eps):
    d = len(gamma)
    rows, up = X.reshape(-1, d), dout.reshape(-1, d)
    centred = rows - rows.mean(1, keepdims=True)
    var = rows.var(1, keepdims=True) + eps
    dhat = up * gamma
    dvar = -0.5 * (dhat * centred).sum(1, keepdims=True) * var**-1.5
    dmean = -(dhat / np.sqrt(var)).sum(1, keepdims=True)
    dX = dhat / np.sqrt(var) + 2 * dvar * centred / d + dmean / d
    return dX.reshape(X.shape), (up * centred / np.sqrt(var)).sum(0), up.sum(0)
"""

RIGHT = [
    ("attention_scores", "def attention_scores(Q, K): return np.einsum('...ic,...jc', Q, K) / np.sqrt(K.shape[-1])"),
    (
        "attention_scores",
        "def attention_scores(q, k): return np.float32(q / q.shape[-1] ** 0.5) @ np.moveaxis(k, -1, -2)",
    ),
    ("attention_weights", ROW_BY_ROW),
    ("attention_weights", SOFTMAX + "def attention_weights(S, c): return softmax(S - 1e9 * c * np.triu(S * 0 + 1, 1))"),
    (
        "attention_weights",
        SOFTMAX + "def attention_weights(S, c): "
        "return softmax(np.float32(np.where(np.tri(*S.shape[-2:]) + (not c), S, -np.inf)))",
    ),
    ("attention_forward", SOFTMAX + FORWARD),
    ("attention_weights_backward", JACOBIANS),
    (
        "attention_weights_backward",
        "def attention_weights_backward(g, A): return A * g - A * np.einsum('...j,...j', g, A)[..., None]",
    ),
    ("attention_backward", FROM_THE_OUTPUT),
    ("attention_backward", SLICE_BY_SLICE),
    ("split_heads", "def split_heads(X, heads): return np.stack(np.split(X, heads, axis=2), axis=1)"),
    ("split_heads", "def split_heads(X, h): return X.reshape(*X.shape[:2], h, -1).transpose(0, 2, 1, 3).copy()"),
    ("merge_heads", "def merge_heads(X): return np.concatenate([X[:, h] for h in range(X.shape[1])], axis=-1)"),
    ("merge_heads", "def merge_heads(X): return [np.hstack(sample) for sample in X]"),
    ("multihead_attention", SOFTMAX + HEADS_BY_EINSUM),
    ("position_codes", CLOCK_BY_CLOCK),
    ("position_codes", CLOCKS_BY_SLICES),
    ("layernorm_forward", NORM_FROM_MOMENTS),
    (
        "layernorm_forward",
        "def layernorm_forward(X, g, b, eps): "
        "return np.apply_along_axis(lambda x: g * (x - x.mean()) / np.sqrt(x.var() + eps) + b, -1, np.float32(X))",
    ),
    ("layernorm_backward", NORM_STEP_BY_STEP),
]
