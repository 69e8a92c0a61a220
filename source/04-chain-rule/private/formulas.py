"""The forward pass, from which SymPy derives every link and every chain."""

import sympy as sp

LINKS = ["dE_dout", "dout_dz", "dh1_dz1", "dh2_dz2", "dz_dW5", "dz_dh1", "dz_dh2", "dz1_dW1"]
CHAINS = [f"dE_dW{k}" for k in range(1, 7)] + [f"dE_db{k}" for k in range(1, 4)]
SKIP = ["skip_dE_dW7", "skip_dE_dh1", "skip_dE_dW1"]


def sigma(t):
    return 1 / (1 + sp.exp(-t))


def network(at, nudged=None, nudge=0):
    """Every quantity, with a nudge added to one of them."""
    q = {}

    def define(name, value):
        q[name] = value + nudge if name == nudged else value

    for name, value in at.items():
        define(name, value)
    define("z1", q["W1"] * q["X1"] + q["W2"] * q["X2"] + q["b1"])
    define("h1", sigma(q["z1"]))
    define("z2", q["W3"] * q["X1"] + q["W4"] * q["X2"] + q.get("W7", 0) * q["h1"] + q["b2"])
    define("h2", sigma(q["z2"]))
    define("z", q["W5"] * q["h1"] + q["W6"] * q["h2"] + q["b3"])
    define("out", sigma(q["z"]))
    define("E", (q["y"] - q["out"]) ** 2 / 2)
    return q


def slope(name):
    top, bottom = (part[1:] for part in name.split("_")[-2:])

    def formula(s, point):
        nudge = s.symbols("nudge", 0)
        return s.gradient(network(point, bottom, nudge)[top], nudge)

    return formula


globals().update({name: slope(name) for name in LINKS + CHAINS + SKIP})


def training_step(s, W, b, X, y, lr):
    named = {f"{name}{k}": x for name, array in (("W", W), ("b", b), ("X", X)) for k, x in enumerate(array, 1)}
    E = network(named | {"y": y})["E"]
    return W - lr * s.gradient(E, W).derive(), b - lr * s.gradient(E, b).derive()
