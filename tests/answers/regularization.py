"""Right answers to 07-regularization, in styles other than the reference's."""

DROPOUT = """
def dropout_forward(A, p, rng, training):
    keep = 1 - p if training else 1
    mask = {mask}
    return [np.where(mask, A / keep, 0), mask]
"""

RIGHT = [
    (
        "l2_penalty",
        "def l2_penalty(layers, lam):\n    return sum(0.5 * lam * w * w for W, _ in layers for w in W.flat)",
    ),
    (
        "l2_penalty",
        "def l2_penalty(net, c):\n    return np.array([[sum(np.linalg.norm(W) ** 2 for W, _ in net) * c / 2]])",
    ),
    (
        "l2_penalty_grad",
        """
def l2_penalty_grad(layers, lam):
    for W, b in layers:
        yield [[[lam * w for w in row] for row in W], np.zeros_like(b)]
""",
    ),
    *(
        ("dropout_forward", DROPOUT.format(mask=mask))
        for mask in [
            "rng.random(A.shape) < keep",
            "rng.uniform(size=A.shape) > 1 - keep",
            "rng.binomial(1, keep, A.shape)",
            "rng.choice([0.0, 1.0], A.shape, p=[1 - keep, keep])",
            "(rng.random(A.shape[::-1], np.float32) < keep).T",
        ]
    ),
    (
        "dropout_forward",
        """
def dropout_forward(A, p_drop, rng, training):
    out, mask = A.astype(np.float32), np.ones(A.shape, int)
    for i in np.ndindex(A.shape if training else 0):
        mask[i] = rng.random() >= p_drop
        out[i] *= mask[i] / (1 - p_drop)
    return out, mask
""",
    ),
    ("dropout_backward", "def dropout_backward(g, mask, p):\n    return np.where(mask, g / (1 - p), 0).astype('f')"),
    (
        "dropout_backward",
        """
def dropout_backward(dout, mask, p_drop):
    return [[g / (1 - p_drop) if kept else 0 for g, kept in zip(*rows)] for rows in zip(dout, mask)]
""",
    ),
    (
        "early_stopping",
        """
def early_stopping(losses, patience):
    record, waited = float("inf"), 0
    for epoch in range(len(losses)):
        waited += 1
        if losses[epoch] < record:
            record, best, waited = losses[epoch], epoch, 0
        if waited >= patience:
            break
    return [best, epoch]
""",
    ),
    (
        "early_stopping",
        """
def early_stopping(losses, patience):
    best = np.array([np.argmin(losses[: t + 1]) for t in range(len(losses))])
    stop = min([*np.flatnonzero(np.arange(len(losses)) - best >= patience), len(losses) - 1])
    return best[stop], stop
""",
    ),
    (
        "batchnorm_forward",
        """
def batchnorm_forward(Z, gamma, beta, eps):
    out = []
    for row, (g,), (b,) in zip(Z, gamma, beta):
        mean = sum(row) / len(row)
        var = sum(z * z for z in row) / len(row) - mean**2
        out.append([g * (z - mean) / (var + eps) ** 0.5 + b for z in row])
    return out
""",
    ),
    (
        "batchnorm_forward",
        """
def batchnorm_forward(Z, gamma, beta, eps):
    rows = Z.T.astype(np.float32)
    return (((rows - rows.mean(0)) / np.sqrt(rows.var(0) + eps)).T * gamma + beta).astype(np.float32)
""",
    ),
    (
        "batchnorm_backward",
        """
def batchnorm_backward(dout, Z, gamma, eps):
    dout, Z, gamma = (each.astype(np.float32) for each in (dout, Z, gamma))
    m, centred = Z.shape[1], Z - Z.mean(1, keepdims=True)
    var = (centred**2).mean(1, keepdims=True) + eps
    dhat = dout * gamma
    dvar = (dhat * centred).sum(1, keepdims=True) * -0.5 * var**-1.5
    dmean = -dhat.sum(1, keepdims=True) / var**0.5 - 2 * dvar * centred.mean(1, keepdims=True)
    dZ = dhat / var**0.5 + dvar * 2 * centred / m + dmean / m
    return dZ, (dout * centred / var**0.5).sum(1, keepdims=True), dout.sum(1, keepdims=True)
""",
    ),
    (
        "batchnorm_backward",
        """
def batchnorm_backward(dout, Z, gamma, eps):
    n, m = Z.shape
    dZ, dgamma, dbeta = np.zeros((n, m)), np.zeros((n, 1)), np.zeros((n, 1))
    for i in range(n):
        sigma = np.sqrt(Z[i].var() + eps)
        hat = (Z[i] - Z[i].mean()) / sigma
        for t in range(m):
            dgamma[i] += dout[i, t] * hat[t]
            dbeta[i] += dout[i, t]
            for s in range(m):
                dZ[i, s] += dout[i, t] * gamma[i, 0] * ((t == s) - 1 / m - hat[t] * hat[s] / m) / sigma
    return [dZ, dgamma, dbeta]
""",
    ),
    (
        "running_average",
        "def running_average(r, x, a):\n    return [[o + (1 - a) * (n - o)] for (o,), (n,) in zip(r, x)]",
    ),
    (
        "batchnorm_inference",
        """
def batchnorm_inference(Z, gamma, beta, mean, var, eps):
    scale = gamma * (var + eps) ** -0.5
    return np.hstack([scale * z[:, None] + (beta - scale * mean) for z in Z.T])
""",
    ),
]
