"""Right answers to 05-backprop, in other styles than the reference's."""


def each_element(name, expression):
    return name, f"import math\ndef {name}(values): return [[{expression} for z in row] for row in values]"


SIGMOID = "def sigmoid(z): return 1 / (1 + np.exp(-z))\n"

RIGHT = [
    ("sigmoid_prime", SIGMOID + "def sigmoid_prime(z): return sigmoid(z) * sigmoid(-z)"),
    ("sigmoid_prime", "def sigmoid_prime(Z): return np.exp(-Z) / (1 + np.exp(-Z)) ** 2"),
    ("sigmoid_prime", "def sigmoid_prime(Z): return 0.25 / np.cosh(np.float32(Z) / 2) ** 2"),
    each_element("sigmoid_prime", "math.exp(z) / (1 + math.exp(z)) ** 2"),
    ("tanh_prime", "tanh_prime = lambda Z: np.cosh(Z) ** -2"),
    ("tanh_prime", SIGMOID + "def tanh_prime(Z): return 4 * sigmoid(2 * Z) * (1 - sigmoid(2 * Z))"),
    each_element("tanh_prime", "4 / (math.exp(z) + math.exp(-z)) ** 2"),
    ("relu_prime", "def relu_prime(Z): return Z > 0"),
    ("relu_prime", "def relu_prime(Z): return (Z >= 0).astype(int)"),
    ("relu_prime", "def relu_prime(Z): return np.heaviside(Z, 0.5)"),
    each_element("relu_prime", "1 if z > 0 else 0"),
    ("grad_z", "def grad_z(upstream, Z, slope): return np.multiply(slope(Z), upstream, dtype=np.float32)"),
    ("grad_z", "def grad_z(dA, Z, f): return [[d * f(z) for d, z in zip(ds, zs)] for ds, zs in zip(dA, Z)]"),
    ("grad_weights", "def grad_weights(dZ, A): return np.einsum('is,js->ij', dZ, A)"),
    ("grad_weights", "def grad_weights(dZ, A): return np.tensordot(A, dZ, (1, 1)).T"),
    ("grad_weights", "def grad_weights(dZ, A): return sum(np.outer(d, a) for d, a in zip(dZ.T, A.T))"),
    ("grad_weights", "def grad_weights(dZ, A): return np.float32(dZ) @ np.float32(A).T"),
    (
        "grad_weights",
        """
def grad_weights(delta, inputs):
    dW = [[0.0] * len(inputs) for _ in delta]
    for i in range(len(delta)):
        for j in range(len(inputs)):
            for s in range(delta.shape[1]):
                dW[i][j] += delta[i, s] * inputs[j, s]
    return dW
""",
    ),
    ("grad_bias", "def grad_bias(dZ): return dZ @ np.ones((dZ.shape[1], 1))"),
    ("grad_bias", "def grad_bias(dZ): return [[sum(row)] for row in dZ]"),
    ("grad_input", "def grad_input(W, dZ): return np.dot(dZ.T, W).T"),
    ("grad_input", "def grad_input(W, dZ): return [[sum(w * d) for d in dZ.T] for w in W.T]"),
    ("softmax_backward", "def softmax_backward(dP, P): return P * dP - P * np.einsum('is,is->s', dP, P)"),
    (
        "softmax_backward",
        "def softmax_backward(dP, P): return np.c_[*((np.diag(p) - np.outer(p, p)) @ d for d, p in zip(dP.T, P.T))]",
    ),
    (
        "softmax_backward",
        """
def softmax_backward(dP, P):
    dZ = np.zeros(P.shape, np.float32)
    for j, s in np.ndindex(P.shape):
        for i in range(len(P)):
            dZ[j, s] += dP[i, s] * P[i, s] * ((i == j) - P[j, s])
    return dZ
""",
    ),
    (
        "two_layer_grads",
        SIGMOID
        + """
def two_layer_grads(W1, b1, W2, b2, X, Y):
    m = X.shape[1]
    H = np.tanh(W1 @ X + b1)
    out = sigmoid(W2 @ H + b2)
    D2 = (out - Y) * out * (1 - out)
    D1 = W2.T @ D2 * (1 - H**2)
    return [D1 @ X.T / m, D1.mean(1, keepdims=True), D2 @ H.T / m, D2.mean(1, keepdims=True)]
""",
    ),
    (
        "two_layer_grads",
        SIGMOID
        + """
def two_layer_grads(*arrays):
    W1, b1, W2, b2, X, Y = (np.float32(array) for array in arrays)
    totals = [np.zeros_like(each) for each in (W1, b1, W2, b2)]
    for s in range(X.shape[1]):
        x = X[:, [s]]
        h = np.tanh(W1 @ x + b1)
        out = sigmoid(W2 @ h + b2)
        d2 = -(Y[:, [s]] - out) * out * (1 - out)
        d1 = (W2.T @ d2) * (1 - h * h)
        for total, term in zip(totals, (d1 @ x.T, d1, d2 @ h.T, d2)):
            total += term / X.shape[1]
    return tuple(totals)
""",
    ),
    (
        "backward",
        """
def backward(layers, Zs, As, dZ, activation_prime):
    deltas = [dZ]
    for (W, _), Z in zip(layers[:0:-1], Zs[-2::-1]):
        deltas.insert(0, activation_prime(Z) * (W.T @ deltas[0]))
    return ([delta @ A.T, delta.sum(1)[:, None]] for delta, A in zip(deltas, As))
""",
    ),
    (
        "backward",
        """
def backward(layers, Zs, As, dZ, f):
    here = [(np.einsum("is,js", dZ, As[-1]), [[sum(row)] for row in dZ])]
    if len(layers) == 1:
        return here
    W, b = layers[-2]
    Z = W @ As[-2] + b
    return backward(layers[:-1], Zs[:-1], As[:-1], layers[-1][0].T @ dZ * f(Z), f) + here
""",
    ),
    (
        "backward",
        """
def backward(layers, Zs, As, delta, slope):
    grads = [None] * len(layers)
    for k in range(len(layers) - 1, -1, -1):
        W, b = layers[k]
        if k < len(layers) - 1:
            delta = delta * slope(Zs[k])
        dW, db, dA = np.zeros(W.shape), np.zeros(b.shape), np.zeros(As[k].shape)
        for i in range(W.shape[0]):
            for s in range(delta.shape[1]):
                db[i, 0] += delta[i, s]
                for j in range(W.shape[1]):
                    dW[i, j] += delta[i, s] * As[k][j, s]
                    dA[j, s] += delta[i, s] * W[i, j]
        grads[k], delta = (dW, db), dA
    return grads
""",
    ),
    (
        "numerical_gradient",
        """
def numerical_gradient(f, x, h):
    x = np.asarray(x, dtype=float)
    gradient = np.zeros_like(x)
    for i in range(x.size):
        x.flat[i] += h
        up = f(x)
        x.flat[i] -= 2 * h
        gradient.flat[i] = (up - f(x)) / (2 * h)
        x.flat[i] += h
    return gradient
""",
    ),
    (
        "numerical_gradient",
        """
def numerical_gradient(function, point, step=1e-5):
    nudges = step * np.eye(point.size).reshape(-1, *point.shape)
    return np.reshape([function(point + each) - function(point - each) for each in nudges], point.shape) / 2 / step
""",
    ),
    (
        "sgd_update",
        """
import copy

def sgd_update(layers, grads, rate):
    new = [[np.array(part, float) for part in layer] for layer in copy.deepcopy(layers)]
    for k in range(len(new)):
        for part in (0, 1):
            new[k][part] -= rate * grads[k][part]
    return new
""",
    ),
    (
        "sgd_update",
        "def sgd_update(layers, grads, lr): return (tuple(p - lr * g for p, g in zip(*z)) for z in zip(layers, grads))",
    ),
]
