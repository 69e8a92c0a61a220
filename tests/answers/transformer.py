"""Right answers to 14-transformer, in other styles than the reference's. Each stands alone."""

LINEAR = """
class Linear:
    def __init__(self, W, b):
        self.W, self.b = W, b
    def forward(self, inputs):
        self.cache = {"inputs": inputs.copy()}
        return np.einsum("...j,ij->...i", inputs, self.W) + self.b
    def backward(self, delta):
        leading = list(range(delta.ndim - 1))
        dW = np.tensordot(delta, self.cache["inputs"], (leading, leading))
        return [delta @ self.W, dW, delta.sum(tuple(leading))]
"""
INHERITED = """
class Layer:
    def __init__(self, *weights):
        self.weights = weights
    def forward(self, X):
        self.X = X
        return X @ self.weights[0].T + self.weights[1]
class Linear(Layer):
    def backward(self, dout):
        raise NotImplementedError()
def linear_backward(self, dout):
    dW, db = np.zeros(self.weights[0].shape), 0
    for token in np.ndindex(dout.shape[:-1]):
        dW, db = dW + np.outer(dout[token], self.X[token]), db + dout[token]
    return dout @ self.weights[0], dW, db
Linear.backward = linear_backward
"""
MLP = """
class MLP:
    def __init__(self, W1, b1, W2, b2):
        self.W1, self.b1, self.W2, self.b2 = W1, b1, W2, b2
    def forward(self, X):
        self.X, self.H = X, np.maximum(X @ self.W1.T + self.b1, 0)
        return self.H @ self.W2.T + self.b2
    def backward(self, dout):
        dZ = np.where(self.H > 0, dout @ self.W2, 0)
        dW1, dW2 = np.einsum("stk,stj->kj", dZ, self.X), np.einsum("sti,stk->ik", dout, self.H)
        return dZ @ self.W1, dW1, dZ.sum((0, 1)), dW2, dout.sum((0, 1))
"""
ATTENTION = """
class SelfAttention:
    def __init__(self, W_qkv, b_qkv, W_out, b_out, heads):
        self.into, self.out, self.heads = Linear(W_qkv, b_qkv), Linear(W_out, b_out), heads
    def forward(self, X):
        m, T, d = X.shape
        Q, K, V = self.qkv = self.into.forward(X).reshape(m, T, 3, self.heads, -1).transpose(2, 0, 3, 1, 4)
        powers = np.tril(np.exp(np.einsum("shik,shjk->shij", Q, K) / np.sqrt(d / self.heads)))
        self.A = powers / powers.sum(-1, keepdims=True)
        return self.out.forward(np.einsum("shij,shjk->sihk", self.A, V).reshape(X.shape))
    def backward(self, dout):
        (Q, K, V), A = self.qkv, self.A
        dmerged, *of_out = self.out.backward(dout)
        dheads = dmerged.reshape(*dout.shape[:2], self.heads, -1).swapaxes(1, 2)
        dA = dheads @ V.swapaxes(2, 3)
        dS = A * (dA - (A * dA).sum(-1, keepdims=True)) / np.sqrt(Q.shape[-1])
        dR = np.stack([dS @ K, dS.swapaxes(2, 3) @ Q, A.swapaxes(2, 3) @ dheads]).transpose(1, 3, 0, 2, 4)
        return *self.into.backward(dR.reshape(*dout.shape[:2], -1)), *of_out
"""
BLOCK = """
class Norm:
    def __init__(self, gamma, beta):
        self.gamma, self.beta = gamma, beta
    def forward(self, X):
        self.sigma = np.sqrt(X.var(-1, keepdims=True) + 1e-5)
        self.unit = (X - X.mean(-1, keepdims=True)) / self.sigma
        return self.gamma * self.unit + self.beta
    def backward(self, dout):
        g = dout * self.gamma / self.sigma
        dX = g - g.mean(-1, keepdims=True) - self.unit * (g * self.unit).mean(-1, keepdims=True)
        return dX, (dout * self.unit).sum((0, 1)), dout.sum((0, 1))
class Block:
    def __init__(self, norm1, attention, norm2, mlp, heads):
        self.branches = [(Norm(*norm1), SelfAttention(*attention, heads)), (Norm(*norm2), MLP(*mlp))]
    def forward(self, X):
        for norm, layer in self.branches:
            X = X + layer.forward(norm.forward(X))
        return X
    def backward(self, dout):
        grads = []
        for norm, layer in reversed(self.branches):
            of_layer = layer.backward(dout)
            of_norm = norm.backward(of_layer[0])
            dout, grads = dout + of_norm[0], [of_norm[1:], of_layer[1:], *grads]
        return [dout, *grads]
"""
CLASSES = [
    ("Linear", LINEAR),
    ("Linear", INHERITED),
    ("MLP", MLP),
    ("SelfAttention", LINEAR + ATTENTION),
    ("Block", LINEAR + MLP + ATTENTION + BLOCK),
]

RIGHT = [
    *((f"{name}.{method}", source) for name, source in CLASSES for method in ("forward", "backward")),
    (
        "adamw_update",
        """
        def adamw_update(w, g, m, v, t, lr, beta1, beta2, eps, decay):
            m, v = m + (1 - beta1) * (g - m), v + (1 - beta2) * (g * g - v)
            denominator = v**0.5 / (1 - beta2**t) ** 0.5 + eps
            return [w - lr * (decay * w + m / (1 - beta1**t) / denominator), m, v]
        """,
    ),
    (
        "warmup_cosine",
        """
        import math
        def warmup_cosine(t, peak, warmup, total):
            if t >= total:
                return 0
            return peak * (t / warmup if t < warmup else math.cos(math.pi / 2 * (t - warmup) / (total - warmup)) ** 2)
        """,
    ),
    (
        "cached_attention",
        """
        def cached_attention(Q, K_new, V_new, K_old, V_old):
            K, V = np.append(K_old, K_new, -2), np.append(V_old, V_new, -2)
            S = np.einsum("...ik,...jk->...ij", Q, K) / np.sqrt(Q.shape[-1])
            S = S + np.triu(np.full(S.shape[-2:], -1e9), K_old.shape[-2] + 1)
            return np.exp(S - np.logaddexp.reduce(S, -1, keepdims=True)) @ V, K, V
        """,
    ),
]
