"""Right answers to 02-forward, in other styles than the reference's."""


def each_element(name, expression):
    return (
        name,
        f"""
import math

def {name}(values):
    out = np.zeros(values.shape)
    for i in range(values.shape[0]):
        for j in range(values.shape[1]):
            z = values[i, j]
            out[i, j] = {expression}
    return out
""",
    )


LOOPED_LAYER = """
def dense_forward(weights, bias, inputs):
    return [
        [sum(weights[i][j] * inputs[j][s] for j in range(len(inputs))) + bias[i][0] for s in range(len(inputs[0]))]
        for i in range(len(weights))
    ]
"""

RIGHT = [
    ("dense_forward", LOOPED_LAYER),
    ("dense_forward", "def dense_forward(W, b, A): return np.einsum('ij,js->is', W, A) + b"),
    ("dense_forward", "def dense_forward(W, b, A): return (A.T @ W.T + b.T).T"),
    ("dense_forward", "def dense_forward(W, b, A): return np.hstack([W, b]) @ np.vstack([A, np.ones(A.shape[1])])"),
    ("dense_forward", "def dense_forward(W, b, A): return np.float32(W) @ np.float32(A) + np.float32(b)"),
    ("collapse", "def collapse(W1, b1, W2, b2): return [np.dot(W2, W1), np.dot(W2, b1) + b2]"),
    ("collapse", LOOPED_LAYER + "def collapse(A, a, B, b): return dense_forward(B, 0 * b, A), dense_forward(B, b, a)"),
    (
        "collapse",
        """
def collapse(W1, b1, W2, b2):
    def both(x):
        return W2 @ (W1 @ x + b1) + b2
    b = both(np.zeros((W1.shape[1], 1)))
    return both(np.eye(W1.shape[1])) - b, b
""",
    ),
    ("sigmoid", "def sigmoid(Z): return 1 / (1 + np.exp(-Z))"),
    ("sigmoid", "sigmoid = lambda z: 0.5 * (1 + np.tanh(z / 2))"),
    ("sigmoid", "def sigmoid(Z): return 1 / (1 + np.exp(-np.clip(Z, -500, 500)))"),
    ("sigmoid", "def sigmoid(Z): return np.where(Z >= 0, 1 / (1 + np.exp(-Z)), np.exp(Z) / (1 + np.exp(Z)))"),
    ("sigmoid", "def sigmoid(Z): return 1 / (1 + np.exp(-Z.astype(np.float32)))"),
    each_element("sigmoid", "1 / (1 + math.exp(-z)) if z > 0 else math.exp(z) / (1 + math.exp(z))"),
    ("tanh", "tanh = np.tanh"),
    ("tanh", "def sigmoid(Z): return 1 / (1 + np.exp(-Z))\ndef tanh(Z): return 2 * sigmoid(2 * Z) - 1"),
    ("tanh", "def tanh(Z): return np.sign(Z) * (1 - np.exp(-2 * abs(Z))) / (1 + np.exp(-2 * abs(Z)))"),
    ("tanh", "def tanh(Z): return 1 - 2 / (np.exp(2 * np.float32(Z)) + 1)"),
    each_element("tanh", "math.tanh(z)"),
    ("relu", "def relu(Z): return Z * (Z > 0)"),
    ("relu", "def relu(Z): return (Z + abs(Z)) / 2"),
    ("relu", "def relu(Z):\n    A = Z.copy()\n    A[A < 0] = 0\n    print(A)\n    return A.tolist()"),
    each_element("relu", "max(0, z)"),
    (
        "forward",
        """
def forward(layers, X, activation):
    Zs, As = [], [X]
    for k in range(len(layers)):
        W, b = layers[k]
        Zs.append(np.dot(W, As[k]) + b)
        if k < len(layers) - 1:
            As.append(activation(Zs[k]))
    return Zs, As
""",
    ),
    (
        "forward",
        """
def forward(net, A, f):
    if not net:
        return (), ()
    Z = net[0][0] @ A + net[0][1]
    Zs, As = forward(net[1:], f(Z), f)
    return [(Z, *Zs), (A, *As)]
""",
    ),
    (
        "forward",
        LOOPED_LAYER
        + """
def forward(layers, X, activation):
    Zs, As = [], [X.tolist()]
    for W, b in layers:
        Zs.append(dense_forward(W, b, As[-1]))
        As.append([[activation(z) for z in row] for row in Zs[-1]])
    return Zs, As[:-1]
""",
    ),
    (
        "init_layers",
        """
def init_layers(sizes, rng):
    for k in range(1, len(sizes)):
        yield [rng.standard_normal((sizes[k - 1], sizes[k])).T / (sizes[k - 1] / 2) ** 0.5, [[0]] * sizes[k]]
""",
    ),
    (
        "init_layers",
        """
def init_layers(sizes, rng):
    return [(rng.uniform(-1, 1, (n, d)) * np.sqrt(6 / d), np.zeros((n, 1))) for d, n in zip(sizes, sizes[1:])]
""",
    ),
    (
        "init_layers",
        """
def init_layers(sizes, generator):
    layers = []
    for k in reversed(range(len(sizes) - 1)):
        W = np.empty((sizes[k + 1], sizes[k]), np.float32)
        for i in range(sizes[k + 1]):
            for j in range(sizes[k]):
                W[i, j] = generator.normal(scale=(2 / sizes[k]) ** 0.5)
        layers.insert(0, (W, np.zeros((sizes[k + 1], 1), int)))
    return tuple(layers)
""",
    ),
    ("softmax", "def softmax(Z): return np.exp(Z - np.logaddexp.reduce(Z, axis=0))"),
    ("softmax", "def softmax(Z): return 1 / np.exp(Z[None] - Z[:, None]).sum(axis=1)"),
    (
        "softmax",
        """
def softmax(Z):
    rows = Z.T.astype(np.float32)
    rows = np.exp(rows - rows.max(axis=1)[:, None])
    return (rows / rows.sum(axis=1)[:, None]).T
""",
    ),
    (
        "softmax",
        """
import math

def softmax(Z):
    P = np.zeros(Z.shape)
    for s in range(Z.shape[1]):
        weights = [math.exp(z - max(Z[:, s])) for z in Z[:, s]]
        P[:, s] = [weight / sum(weights) for weight in weights]
    return P
""",
    ),
    ("predict", "def predict(Z): return [list(column).index(max(column)) for column in Z.T]"),
    ("predict", "def predict(Z): return np.argsort(Z, axis=0)[-1]"),
    ("predict", "def predict(Z): return np.argmax(np.exp(Z - Z.max(0)) / np.exp(Z - Z.max(0)).sum(0), 0)"),
    (
        "predict",
        """
def predict(Z):
    best = np.zeros(Z.shape[1])
    for s in range(Z.shape[1]):
        for i in range(Z.shape[0]):
            if Z[i, s] > Z[int(best[s]), s]:
                best[s] = i
    return best
""",
    ),
]
