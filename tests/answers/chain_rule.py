"""Right answers to 04-chain-rule, in other styles than the reference's."""

SYMBOLS = """
X1, X2, y, z1, z2, z, h1, h2, out = sp.symbols("X1 X2 y z1 z2 z h1 h2 out"{options})
W1, W2, W3, W4, W5, W6, W7, b1, b2, b3 = sp.symbols("W1:8 b1:4"{options})
def sigma(t):
    return 1 / (1 + sp.exp(-t))
"""
PLAIN, REAL = SYMBOLS.format(options=""), SYMBOLS.format(options=", real=True")
EXPANDED = (
    PLAIN
    + """
h1 = sigma(W1 * X1 + W2 * X2 + b1)
h2 = sigma(W3 * X1 + W4 * X2 + b2)
out = sigma(W5 * h1 + W6 * h2 + b3)
"""
)

FORMS = [
    ("dE_dout", "out - y"),
    ("dE_dout", "sigma(z) - y"),
    ("dout_dz", "out - out**2"),
    ("dout_dz", "sp.exp(-z) / (1 + sp.exp(-z)) ** 2"),
    ("dout_dz", "1 / (4 * sp.cosh(z / 2) ** 2)"),
    ("dout_dz", "sp.E**z / (1 + sp.E**z) ** 2"),
    ("dout_dz", "np.e**-z * out**2"),
    ("dh1_dz1", "sigma(z1) * sigma(-z1)"),
    ("dh2_dz2", "sp.Rational(1, 4) - (h2 - 0.5) ** 2"),
    ("dz_dW5", "sigma(W1 * X1 + W2 * X2 + b1)"),
    ("dz_dh2", "sp.Symbol('W6')"),
    ("dz1_dW1", "1.0 * X1"),
    ("dE_dW5", "-(y - out) * out * (1 - out) * h1"),
    ("dE_dW1", "-(y - out) * out * (1 - out) * W5 * h1 * (1 - h1) * X1"),
    ("dE_dW1", "sp.expand((out - y) * out * (1 - out) * W5 * h1 * (1 - h1) * X1)"),
    ("dE_dW4", "sp.Mul(out - y, out, 1 - out, W6, sigma(z2) * sigma(-z2), X2, evaluate=False)"),
    ("dE_db3", "sp.factor((sigma(z) - y) * sp.exp(-z) * sigma(z) ** 2)"),
    ("dE_db2", "sp.UnevaluatedExpr(out - y) * out * (1 - out) * W6 * h2 * (1 - h2)"),
    ("skip_dE_dh1", "(out - y) * out * (1 - out) * W5 + (out - y) * out * (1 - out) * W6 * h2 * (1 - h2) * W7"),
]

LOOPS = """
import math
def training_step(weights, biases, inputs, target, eta):
    w1, w2, w3, w4, w5, w6 = weights
    a = [1 / (1 + math.exp(-(weights[2 * k] * inputs[0] + weights[2 * k + 1] * inputs[1] + biases[k]))) for k in (0, 1)]
    o = 1 / (1 + math.exp(-(w5 * a[0] + w6 * a[1] + biases[2])))
    d = -(target - o) * o * (1 - o)
    new_weights, new_biases = list(weights), list(biases)
    for k in range(2):
        back = d * weights[4 + k] * a[k] * (1 - a[k])
        for j in range(2):
            new_weights[2 * k + j] -= eta * back * inputs[j]
        new_weights[4 + k] -= eta * d * a[k]
        new_biases[k] -= eta * back
    new_biases[2] -= eta * d
    return [new_weights, new_biases]
"""

RIGHT = [
    *((name, f"{PLAIN}{name} = {form}") for name, form in FORMS),
    ("dE_dW6", f"{REAL}dE_dW6 = (out - y) * out * (1 - out) * h2"),
    ("dE_dW1", f"{EXPANDED}dE_dW1 = (out - y) * out * (1 - out) * W5 * h1 * (1 - h1) * X1"),
    ("training_step", LOOPS),
]
