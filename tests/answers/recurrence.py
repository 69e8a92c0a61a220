"""Right answers to 12-recurrence, in styles other than the reference's."""

GATES = """
def lstm_gates(x, h, Wx, Wh, b):
    a = (np.hstack([x, h]) @ np.hstack([Wx, Wh]).T + b).reshape(len(x), 4, -1).astype(np.float32)
    return [np.tanh(a[:, k]) if k == 2 else 1 / (1 + np.exp(-a[:, k])) for k in range(4)]
"""

RIGHT = [
    ("rnn_step", "def rnn_step(x, h, Wx, Wh, b):\n    return [np.tanh(Wx @ u + Wh @ v + b) for u, v in zip(x, h)]"),
    (
        "rnn_forward",
        """
def rnn_forward(X, h0, Wx, Wh, b):
    states = [h0]
    for drive in (X @ Wx.T + b).transpose(1, 0, 2):
        states.append(np.tanh(drive + states[-1] @ Wh.T).astype(np.float32))
    return np.stack(states[1:], axis=1)
""",
    ),
    (
        "rnn_step_backward",
        """
def rnn_step_backward(g, x, h, out, Wx, Wh):
    da = (g * (1 - out) * (1 + out)).T
    return [(Wx.T @ da).T, (Wh.T @ da).T, da @ x, da @ h, da.sum(1)]
""",
    ),
    (
        "rnn_backward",
        """
def rnn_backward(dH, X, h0, H, Wx, Wh):
    dA, carried = np.zeros(H.shape, np.float32), 0
    for t in range(H.shape[1] - 1, -1, -1):
        dA[:, t] = (dH[:, t] + carried) * (1 - H[:, t] ** 2)
        carried = dA[:, t] @ Wh
    before = np.concatenate([h0[:, None], H[:, :-1]], axis=1)
    return dA @ Wx, carried, np.einsum("sti,stj", dA, X), np.einsum("sti,stk", dA, before), dA.sum((0, 1))
""",
    ),
    (
        "clip_by_norm",
        """
def clip_by_norm(grads, max_norm):
    norm = np.linalg.norm([np.linalg.norm(g) for g in grads])
    return list(grads) if norm <= max_norm else tuple(g / norm * max_norm for g in grads)
""",
    ),
    (
        "clip_by_norm",
        """
def clip_by_norm(grads, max_norm):
    norm = sum((g * g).sum() for g in grads) ** 0.5
    return [g * min(1, max_norm / (norm + 1e-6)) for g in grads]
""",
    ),
    ("lstm_gates", GATES),
    (
        "lstm_step",
        GATES
        + """
def lstm_step(x, h, c, Wx, Wh, b):
    write, keep, candidate, show = lstm_gates(x, h, Wx, Wh, b)
    c = keep * c + write * candidate
    return np.array([show * np.tanh(c), c])
""",
    ),
    (
        "lstm_step_backward",
        GATES
        + """
def lstm_step_backward(dh, dc, x, h, c, Wx, Wh, b):
    i, f, g, o = lstm_gates(x, h, Wx, Wh, b)
    new = f * c + i * g
    dc = dc + dh * o / np.cosh(new) ** 2
    blocks = [dc * g * (i - i * i), dc * c * (f - f * f), dc * (i - i * g * g), dh * np.tanh(new) * (o - o * o)]
    dx, dh = (sum(da @ W for da, W in zip(blocks, np.split(whole, 4))) for whole in (Wx, Wh))
    dWx, dWh = (np.vstack([da.T @ given for da in blocks]) for given in (x, h))
    return dx, dh, dc * f, dWx, dWh, np.ravel(np.sum(blocks, axis=1))
""",
    ),
]
