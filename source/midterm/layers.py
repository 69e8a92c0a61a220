"""The backward function of a layer that is gated, scaled and residual at once."""

from collections.abc import Iterator
from functools import cache

import sympy as sp

from chainrule.exams.family import Case, Derivation, Dice, Draw, Slip
from chainrule.exams.formula import inline

from .derivatives import SIZES

DENSE = "W @ X + b"


@cache
def dense(formula: str, by: str, upstream: str) -> str | None:
    """The rule for the one step that is not element-wise, from SymPy's matrix calculus."""
    if formula != DENSE:
        return None
    n, m = sp.symbols("n m", integer=True, positive=True)
    shapes = {"W": (n, n), "X": (n, m), "b": (n, 1), "ones": (m, 1), upstream: (n, m)}
    W, X, b, ones, G = symbols = [sp.MatrixSymbol(name, *shape) for name, shape in shapes.items()]
    gradient = sp.Trace(G.T * (W * X + b * ones.T)).diff(symbols[list(shapes).index(by)]).doit()
    return str(gradient).replace(f"{upstream}*ones", f"row_sums({upstream})").replace("*", " @ ")


def layer(dice: Dice) -> Derivation:
    a, c, k = dice.different(SIZES, 3)
    value, gate = dice.different(["tanh", "sigmoid", "sin", "atan"], 2)
    forward = {
        "Z": DENSE,
        "H": f"{value}(Z)",
        "U": f"{k}*X",
        "G": f"{gate}(U)",
        "Y": f"{a}*X {dice.pick('+-')} {c}*G*H",
        "L": "total(dY*Y)",
    }

    def cases(draw: Draw) -> Iterator[Case]:
        for n, m in ((2, 3), (4, 2), (3, 3), (3, 1)):
            yield Case(dY=draw.normal(n, m), X=draw.normal(n, m), W=draw.normal(n, n, scale=0.6), b=draw.normal(n, 1))

    return Derivation(
        title="A new layer",
        text=f"""
            A residual layer lets its input gate a dense layer:

            $Y = {inline(forward, "Y")}$

            $X$ and $Y$ have $n$ rows, and one column for each of $m$ samples. $W$ is an $n$ by $n$ matrix, and the
            column $b$ is added to every sample. The functions and the product ⊙ act element by element.
            {"Here $sigmoid(u) = 1/(1 + exp(-u))$." * ("sigmoid" in (value, gate))}

            Write the backward function. It gets `dY`, which is $dL_dY$ and already holds any $1/m$. It returns
            $dL_dX$, $dL_dW$ and $dL_db$, with the shapes of $X$, $W$ and $b$.
        """,
        name="backward",
        forward=forward,
        returns={"dX": "X", "dW": "W", "db": "b"},
        cases=cases,
        shapes={"X": "n m"},
        points=6,
        remark="Any loss with the gradient `dY` gives the same results, so take the simplest such $L$.",
        rule=dense,
        slips=[
            Slip(
                "divided-by-batch-size",
                "Your dW and db are divided by m. dY already holds the 1/m, so they only sum over the samples.",
                {"dL_dW": "dL_dZ @ X.T/m", "dL_db": "row_sums(dL_dZ)/m"},
            ),
            Slip("bias-not-summed", "Every sample shares b, so their gradients for it add up.", {"dL_db": "dL_dZ"}),
            Slip("transposed", "Your dW is transposed: W[i, j] goes from input j to unit i.", {"dL_dW": "X @ dL_dZ.T"}),
            Slip(
                "weights-transposed",
                "Going back, an input collects along a column of W, and you went along a row.",
                {"dL_dX": f"W @ dL_dZ + {k}*dL_dU + {a}*dL_dY"},
            ),
        ],
    )
