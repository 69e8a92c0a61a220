"""The public suite of 04-chain-rule. Run it with pytest, or with `chainrule check`.

Two expressions are equivalent if they agree wherever they are evaluated, so each is evaluated at random points.
"""

import math

import numpy as np

from chainrule.suite import BY_HAND, Case, exercise, require, require_close

INPUTS = ["X1", "X2", "W1", "W2", "W3", "W4", "W5", "W6", "b1", "b2", "b3"]
OPERATIONS = {
    "Add": lambda *terms: math.fsum(terms),
    "Mul": lambda *factors: math.prod(factors),
    "Pow": math.pow,
    "exp": math.exp,
}


def evaluate(answer, point):
    """The value of an expression, or else what keeps it from having one. Symbols go by their names."""
    seen = {}

    def value(node):
        if id(node) not in seen:
            if node.is_Symbol:
                seen[id(node)] = point[node.name]
            elif node.is_Atom:
                seen[id(node)] = node.p / node.q if node.is_Rational else float(node)
            else:
                seen[id(node)] = OPERATIONS[type(node).__name__](*map(value, node.args))
        return seen[id(node)]

    if isinstance(answer, int | float | np.number):
        return answer
    if getattr(answer, "shape", None) in ((1,), (1, 1)):
        return evaluate(np.ravel(answer)[0], point)
    if not hasattr(answer, "as_coeff_Mul") or hasattr(answer, "shape"):
        return {"type": type(answer).__name__}
    try:
        return value(answer)
    except (KeyError, TypeError, ValueError, OverflowError):
        pass
    # SymPy's own evaluation knows every function, but is a hundred times slower.
    answer = answer.doit()
    if unknown := sorted(str(symbol) for symbol in answer.free_symbols if str(symbol) not in point):
        return {"symbol": unknown[0]}
    number = answer.subs({symbol: point[str(symbol)] for symbol in answer.free_symbols}).doit().evalf()
    return complex(number) if number.is_number else {"function": True}


def equivalent(result, case):
    if isinstance(result, dict):
        name = ascii(result.get("symbol", result.get("type")))[:30]
        message = f"Your answer has the type {name}. It should be one SymPy expression in the lesson's symbols."
        require("type" not in result, message, "not-an-expression")
        message = f"Your expression has the symbol {name}, which is not part of this network."
        require("symbol" not in result, f"{message} It has {', '.join(case['point'])}.", "unknown-symbol")
        message = "Your expression has a function that SymPy knows only by name. Write out what it stands for."
        require("function" not in result, message, "unknown-function")
    require_close(result, case.expected, "expression")


def squash(t):
    return (1 + math.tanh(t / 2)) / 2


def points(draw, skip):
    """Every quantity of the network, at points where each input takes both signs and no unit saturates."""
    names = INPUTS + ["W7"] * skip
    for _ in range(3):
        sizes = draw.random.choice(np.arange(30, 96), len(names), replace=False) / 100
        values = sizes * draw.random.choice([-1, 1], len(names))
        for sign in (1, -1):
            at = dict(zip(names, (sign * values).tolist()))
            at["X1"], at["X2"] = round(2 * at["X1"], 2), round(2 * at["X2"], 2)
            at["y"] = draw.rate(0.02, 0.08) if sign > 0 else draw.rate(0.92, 0.98)
            at["z1"] = at["W1"] * at["X1"] + at["W2"] * at["X2"] + at["b1"]
            at["h1"] = squash(at["z1"])
            at["z2"] = at["W3"] * at["X1"] + at["W4"] * at["X2"] + at.get("W7", 0) * at["h1"] + at["b2"]
            at["h2"] = squash(at["z2"])
            at["z"] = at["W5"] * at["h1"] + at["W6"] * at["h2"] + at["b3"]
            at["out"] = squash(at["z"])
            yield Case(point=at)


def expression(name, worth, *hints):
    def cases(draw):
        return points(draw, skip=name.startswith("skip"))

    cases.__name__ = name
    declare = exercise(
        points=worth,
        hints=hints,
        value=True,
        probe=evaluate,
        judge=equivalent,
        returns="expression",
        without=["sympy.diff"],
    )
    return declare(cases)


SIGMOID = (
    "Write the sigmoid as (1 + exp(−t)) to the power −1, and remember the inner derivative.",
    "What is 1 − σ(t) as a single fraction? Look for it in your result.",
)
SUM = (
    "Find the equation that defines the quantity on top. Which of its terms holds the one below?",
    "Everything else in that term is a constant here.",
)
OUTPUT = (
    "Which quantities lie between this parameter and E? Each step is one factor.",
    "The three chains of the output layer differ only in their last link.",
)
HIDDEN = (
    "Trace the path from this parameter to E in the picture. It crosses two sigmoids.",
    "There are five links. Which weight carries this hidden unit to the output?",
)

test_dE_dout = expression("dE_dout", 0.5, "E is a square of something.", "What is the slope of that something by out?")
test_dout_dz = expression("dout_dz", 1, *SIGMOID)
test_dh1_dz1 = expression("dh1_dz1", 0.5, *SIGMOID)
test_dh2_dz2 = expression("dh2_dz2", 0.5, *SIGMOID)
test_dz_dW5 = expression("dz_dW5", 0.5, *SUM)
test_dz_dh1 = expression("dz_dh1", 0.5, *SUM)
test_dz_dh2 = expression("dz_dh2", 0.5, *SUM)
test_dz1_dW1 = expression("dz1_dW1", 0.5, *SUM)
test_dE_dW5 = expression("dE_dW5", 1, *OUTPUT)
test_dE_dW6 = expression("dE_dW6", 1, *OUTPUT)
test_dE_db3 = expression("dE_db3", 1, *OUTPUT)
test_dE_dW1 = expression("dE_dW1", 1, *HIDDEN)
test_dE_dW2 = expression("dE_dW2", 1, *HIDDEN)
test_dE_db1 = expression("dE_db1", 1, *HIDDEN)
test_dE_dW3 = expression("dE_dW3", 1, *HIDDEN)
test_dE_dW4 = expression("dE_dW4", 1, *HIDDEN)
test_dE_db2 = expression("dE_db2", 1, *HIDDEN)


@exercise(
    points=3,
    returns=("W", "b"),
    without=BY_HAND,
    hints=[
        "Go forwards first: every slope needs the values of h1, h2 and out.",
        "Work out all nine slopes before you move anything. Remember that W[4] is W5.",
    ],
)
def test_training_step(draw):
    for y in (0.0, 1.0, draw.rate(0.05, 0.2), draw.rate(0.8, 0.95)):
        W, b, X = draw.normal(6, scale=0.8), draw.normal(3, scale=0.5), draw.normal(2)
        yield Case(W=W, b=b, X=X, y=y, lr=draw.rate(0.55, 0.95))
    W, b = draw.normal(6, scale=0.8), draw.normal(3, scale=0.5)
    yield Case(W=W, b=b, X=draw.integers(1, 2, 2) * [1, -1], y=1, lr=draw.rate()).edge("integers in X and y")


test_skip_dE_dW7 = expression(
    "skip_dE_dW7", 1, "Which weighted sum holds W7?", "It is one more weight of h2. What does it multiply?"
)
test_skip_dE_dh1 = expression(
    "skip_dE_dh1",
    1.5,
    "List the paths from h1 to E, and write the chain of each on its own.",
    "The longer path goes through z2 and h2 before it joins the shorter one at z.",
)
test_skip_dE_dW1 = expression(
    "skip_dE_dW1", 1, "W1 acts only through h1.", "You already have the whole effect of h1 on E. What links are left?"
)
