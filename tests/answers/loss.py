"""Right answers to 03-loss, in other styles than the reference's."""

SOFTMAX = """
def softmax(Z):
    E = np.exp(Z - np.max(Z, axis=0))
    return E / np.sum(E, axis=0)
"""

GUARDS = [
    *(f"P + {guard}" for guard in (1e-6, 1e-7, 1e-8, 1e-12, 1e-20)),
    *(f"np.clip(P, {guard}, 1 - {guard})" for guard in (1e-6, 1e-7, 1e-15)),
    "np.maximum(P, np.finfo(float).tiny)",
    "np.where(P == 0, 1e-10, P)",
    "np.float32(P) + np.float32(1e-7)",
]

RIGHT = [
    ("error", "error = np.subtract"),
    ("error", "def error(a, b): return [[p - y for p, y in zip(ps, ys)] for ps, ys in zip(a, b)]"),
    ("squared_loss", "def squared_loss(P, Y): return np.mean(0.5 * np.sum((Y - P) ** 2, axis=0))"),
    ("squared_loss", "def squared_loss(P, Y): return np.trace((P - Y).T @ (P - Y)) / 2 / len(Y.T)"),
    ("squared_loss", "def squared_loss(P, Y): return np.linalg.norm(np.float32(P - Y)) ** 2 / (2 * Y.shape[1])"),
    (
        "squared_loss",
        """
def squared_loss(Y_pred, Y):
    total = 0
    for s in range(Y.shape[1]):
        e = Y_pred[:, [s]] - Y[:, [s]]
        total = total + 0.5 * e.T @ e
    return total / Y.shape[1]
""",
    ),
    ("squared_loss_grad", "def squared_loss_grad(P, Y): return -(1 / Y.shape[-1]) * (Y - P)"),
    (
        "squared_loss_grad",
        "def squared_loss_grad(P, Y): return [[(p - y) / len(ys) for p, y in zip(ps, ys)] for ps, ys in zip(P, Y)]",
    ),
    ("one_hot", "def one_hot(labels, k): return np.eye(k)[labels].T"),
    ("one_hot", "def one_hot(labels, k): return np.array([labels == i for i in range(k)])"),
    (
        "one_hot",
        """
def one_hot(labels, n_classes):
    Y = [[0] * len(labels) for _ in range(n_classes)]
    for s, label in enumerate(labels):
        Y[label][s] = 1
    return Y
""",
    ),
    *(("cross_entropy", f"def cross_entropy(P, Y): return -(Y * np.log({each})).sum(0).mean()") for each in GUARDS),
    ("cross_entropy", "def cross_entropy(P, Y): return -np.log(P[Y.argmax(0), range(Y.shape[1])] + 1e-9).mean()"),
    (
        "cross_entropy",
        """
import math

def cross_entropy(P, Y):
    total = 0.0
    for i in range(Y.shape[0]):
        for s in range(Y.shape[1]):
            if Y[i, s] == 1:
                total -= math.log(max(P[i, s], 1e-30))
    return np.array([[total / Y.shape[1]]])
""",
    ),
    (
        "softmax_cross_entropy",
        "def softmax_cross_entropy(Z, Y): return np.mean(np.logaddexp.reduce(Z, axis=0) - (Y * Z).sum(axis=0))",
    ),
    (
        "softmax_cross_entropy",
        """
def softmax_cross_entropy(Z, Y):
    Z = np.float32(Z).T
    Z = Z - Z.max(axis=1, keepdims=True)
    return (np.log(np.exp(Z).sum(axis=1)) - Z[np.arange(len(Z)), Y.argmax(axis=0)]).mean()
""",
    ),
    (
        "softmax_cross_entropy",
        """
import math

def softmax_cross_entropy(Z, Y):
    losses = []
    for z, y in zip(Z.T, Y.T):
        losses.append(max(z) + math.log(sum(math.exp(each - max(z)) for each in z)) - z[list(y).index(1)])
    return sum(losses) / len(losses)
""",
    ),
    (
        "softmax_cross_entropy_grad",
        SOFTMAX + "def softmax_cross_entropy_grad(Z, Y): return (softmax(Z) - Y) / len(Y.T)",
    ),
    (
        "softmax_cross_entropy_grad",
        SOFTMAX
        + """
def softmax_cross_entropy_grad(Z, Y):
    dZ = softmax(np.float32(Z))
    for s in range(Z.shape[1]):
        dZ[np.argmax(Y[:, s]), s] -= 1
    return dZ / Z.shape[1]
""",
    ),
    ("accuracy", "def accuracy(a, b): return 1 - np.count_nonzero(a - b) / b.size"),
    ("accuracy", "def accuracy(guesses, truth): return sum(1 for g, t in zip(guesses, truth) if g == t) / len(truth)"),
    ("confusion_matrix", "def confusion_matrix(p, t, k): return np.eye(k)[t].T @ np.eye(k)[p]"),
    ("confusion_matrix", "def confusion_matrix(p, t, k): return np.bincount(k * t + p, minlength=k * k).reshape(k, k)"),
    (
        "confusion_matrix",
        """
def confusion_matrix(predicted, labels, n_classes):
    counts = [[0] * n_classes for _ in range(n_classes)]
    for guess, truth in zip(predicted, labels):
        counts[truth][guess] += 1
    return counts
""",
    ),
]
