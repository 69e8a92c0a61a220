"""Right answers to 01-perceptron, in other styles than the reference's."""


def training(start="np.zeros(len(X)), 0.0", order="range(len(labels))", fires="z > 0"):
    return (
        "train_perceptron",
        f"""
def train_perceptron(X, labels, lr, epochs):
    rng = np.random.default_rng(0)
    w, b = {start}
    for epoch in range(epochs):
        for s in {order}:
            z = sum(w[j] * X[j, s] for j in range(len(w))) + b
            miss = labels[s] - (1 if {fires} else 0)
            w += lr * miss * X[:, s]
            b += lr * miss
    return list(w), b
""",
    )


RIGHT = [
    ("weighted_sum", "def weighted_sum(w, x, b): return np.sum(w * x, keepdims=True) + b"),
    ("weighted_sum", "def weighted_sum(w, x, b): return np.float32(np.append(w, b)) @ np.float32(np.append(x, 1))"),
    (
        "weighted_sum",
        """
def weighted_sum(weights, inputs, total):
    for j in range(len(weights)):
        total += weights[j] * inputs[j]
    return total
""",
    ),
    ("perceptron", "def perceptron(w, x, t): return np.dot(w, x) > t"),
    ("perceptron", "def perceptron(w, x, t): return np.heaviside(w @ x - t, 0)"),
    ("perceptron", "def perceptron(w, x, t): return 1 if sum(a * b for a, b in zip(w, x)) > t else 0"),
    ("gate", "def gate(name): return {'and': ([1, 1], 1), 'or': ([1, 1], 0), 'nand': ([-2, -2], -3)}[name]"),
    (
        "gate",
        """
def gate(name):
    table = {"and": [0, 0, 0, 1], "or": [0, 1, 1, 1], "nand": [1, 1, 1, 0]}[name]
    for w0 in (-0.7, 0.3):
        for w1 in (-0.2, 0.9):
            for t in np.arange(-1.05, 1.5, 0.1):
                if [int(w0 * a + w1 * b > t) for a in (0, 1) for b in (0, 1)] == table:
                    return [np.array([w0, w1]), t]
""",
    ),
    ("xor_network", "def xor_network(): return [[1, -1], [-1, 1]], [0, 0], [1, 1], 0"),
    ("xor_network", "def xor_network(): return [np.ones((2, 2)), np.array([0.5, 1.5]), np.array([1, -2]), 0.5]"),
    ("xor_network", "def xor_network(): return [[1, 0], [0, 1], [1, 1]], (0.5, 0.5, 1.5), (1, 1, -2), np.array([0.5])"),
    ("soft_perceptron", "def soft_perceptron(w, x, b): return (1 + np.tanh((w @ x + b) / 2)) / 2"),
    (
        "soft_perceptron",
        """
import math

def soft_perceptron(w, x, z):
    for weight, value in zip(w, x):
        z += weight * value
    return math.exp(z) / (1 + math.exp(z))
""",
    ),
    (
        "perceptron_update",
        """
def perceptron_update(w, b, x, y, lr):
    miss = y - (1 if np.dot(w, x) + b >= 0 else 0)
    return [[w[j] + lr * miss * x[j] for j in range(len(w))], b + lr * miss]
""",
    ),
    (
        "perceptron_update",
        """
def perceptron_update(w, b, x, y, lr):
    sign, v, u = 2 * y - 1, np.append(w, b).astype(np.float32), np.append(x, 1)
    if sign * (v @ u) <= 0:
        v += lr * sign * u
    return v[:-1], v[-1:]
""",
    ),
    training(),
    training(fires="z >= 0"),
    training(order="reversed(range(len(labels)))"),
    training(order="rng.permutation(len(labels))"),
    training(start="rng.normal(0, 0.1, len(X)), rng.normal(0, 0.1)"),
    (
        "train_perceptron",
        """
def train_perceptron(X, labels, lr, epochs):
    signed = np.vstack([X, np.ones(len(labels))]) * (2 * labels - 1)
    v = np.zeros(len(signed))
    for _ in range(epochs):
        if (v @ signed > 0).all():
            break
        for u in signed.T:
            v = v + lr * u * (v @ u <= 0)
    return v[:-1], v[-1]
""",
    ),
]
