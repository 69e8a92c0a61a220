"""Right answers to 11-language, in styles other than the reference's."""

SAMPLE = """
def sample_token(z, temperature, top_k, rng):
    logits = z / temperature
    if top_k is not None:
        logits[z < np.sort(z)[-top_k]] = -np.inf
    p = np.exp(logits - logits.max())
    p /= p.sum()
    return {draw}
"""

RIGHT = [
    (
        "merge_pair",
        """
def merge_pair(tokens, pair, new):
    out = []
    for token in tokens:
        if out and (out[-1], token) == pair:
            out[-1] = new
        else:
            out.append(token)
    return out
""",
    ),
    (
        "merge_pair",
        """
def merge_pair(tokens, pair, new):
    merged = "".join(map(chr, tokens)).replace("".join(map(chr, pair)), chr(new))
    return np.array([ord(letter) for letter in merged], np.uint16)
""",
    ),
    ("windows", "def windows(x, starts, T):\n    return [[x[s + k : s + k + T] for s in starts] for k in (0, 1)]"),
    (
        "windows",
        """
def windows(tokens, starts, T):
    rows = np.lib.stride_tricks.sliding_window_view(tokens, T + 1)[starts]
    return rows[:, :-1], rows[:, 1:]
""",
    ),
    (
        "bigram_probabilities",
        """
def bigram_probabilities(tokens, V, alpha):
    hot = np.eye(V, dtype=np.float32)[tokens]
    N = hot[:-1].T @ hot[1:]
    return (N + alpha) / (N.sum(1)[:, None] + V * alpha)
""",
    ),
    (
        "sequence_loss",
        """
def sequence_loss(Z, targets):
    rows = zip(Z.reshape(targets.size, -1), targets.flat)
    return sum(np.logaddexp.reduce(z) - z[y] for z, y in rows) / targets.size
""",
    ),
    (
        "sequence_loss_grad",
        """
def sequence_loss_grad(Z, targets):
    m, T, V = Z.shape
    dZ = np.exp(Z - np.logaddexp.reduce(Z, axis=2, keepdims=True)).astype(np.float32)
    dZ[np.arange(m)[:, None], np.arange(T), targets] -= 1
    return dZ / m / T
""",
    ),
    ("embedding_forward", "def embedding_forward(E, tokens):\n    return np.eye(len(E))[tokens] @ E"),
    (
        "embedding_backward",
        "def embedding_backward(dout, tokens, V):\n    return [dout[tokens == v].sum(axis=0) for v in range(V)]",
    ),
    (
        "embedding_backward",
        "def embedding_backward(g, x, V):\n    return np.einsum('stv,stj->vj', np.eye(V)[x], g)",
    ),
    (
        "dense_backward",
        "def dense_backward(dZ, X, W):\n    return dZ @ W, np.tensordot(dZ, X, [(0, 1), (0, 1)]), dZ.sum((0, 1))",
    ),
    (
        "dense_backward",
        "def dense_backward(dZ, X, W):\n    return [dZ @ W, sum(g.T @ x for g, x in zip(dZ, X)), sum(sum(dZ))]",
    ),
    *(
        ("sample_token", SAMPLE.format(draw=draw))
        for draw in [
            "rng.choice(len(z), size=1, p=p)",
            "np.searchsorted(p.cumsum(), rng.random())",
            "np.argmax(logits + rng.gumbel(size=len(z)))",
            "rng.multinomial(1, p).argmax()",
            "z.argmax() if top_k == 1 else (p / rng.exponential(size=len(z))).argmax()",
        ]
    ),
]
