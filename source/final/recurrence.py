"""Weights that are shared through time, and gates."""

from collections.abc import Iterator
from math import tanh

from chainrule.exams.family import Ask, Calculation, Case, Degenerate, Derivation, Dice, Draw, Slip, elements, signed
from chainrule.exams.formula import inline

SIZES = (0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 1.2, 1.3, 1.4, 1.6, 1.7, 1.8)
TIMES = (1, 2, 3)


def through_time(dice: Dice) -> Calculation:
    x, h0 = dice.different(signed(0.5, 1.5, 2), 3), dice.pick(signed(0.2, 0.3, 0.4, 0.5, 0.6))
    u, w, y = dice.pick(signed(0.2, 0.3, 0.4, 0.6)), dice.pick(signed(0.7, 0.8, 1.2, 1.3)), dice.pick(signed(1, 2))
    state = h0
    for value in x:
        state = tanh(u * value + w * state)
        if not 0.25 <= abs(state) <= 0.8:
            raise Degenerate("the unit is nearly linear, or saturated")
    if abs(state - y) < 1:
        raise Degenerate("the error is so small that three decimals do not suit it")
    return Calculation(
        title="Backpropagation through time",
        text=f"""
            A recurrent network has one unit and no bias. It reads three inputs, for $t$ from 1 to 3, and only its last
            state is scored.

            $z[t] = u*x[t] + w*h[t - 1]$ $h[t] = tanh(z[t])$ $L = (h3 - y)**2/2$

            The inputs, the first state, the weights and the target $y$ are

            $x = {x}$ $h0 = {h0}$ $u = {u}$ $w = {w}$ $y = {y}$

            Work out the forward pass, and then the gradients.
        """,
        given={"x": x, "h0": h0, "u": u, "w": w, "y": y},
        forward={
            **{step: formula for t in TIMES for step, formula in _time_step(t).items()},
            "L": "(h3 - y)**2/2",
        },
        asks=[
            *(Ask(f"h{t}", f"h{t}", 0.5) for t in TIMES),
            Ask("L", "L", 0.5),
            *(Ask(f"dz{t}", f"dL_dz{t}", 1) for t in reversed(TIMES)),
            Ask("du", "dL_du", 1),
            Ask("dw", "dL_dw", 1),
            Ask("dx", elements("dL_dx", 3), 0.5),
            Ask("dh0", "dL_dh0", 0.5),
        ],
        slips=[
            Slip("first-state-ignored", "The first state is not 0, and it enters the first sum.", {"h1": "tanh(u*x1)"}),
            *(
                Slip(
                    "state-not-updated",
                    "You fed in the first state again. Each step gets the state that the step before it made.",
                    {f"h{t}": f"tanh(u*x{t} + w*h0)"},
                )
                for t in (2, 3)
            ),
            Slip("missing-half", "The loss is half the square.", {"L": "(h3 - y)**2"}),
            *(
                Slip(
                    "recurrent-weight-missing",
                    "Going back one step passes through w, as well as through tanh.",
                    {f"dL_dz{t}": f"dL_dz{t + 1}*(1 - h{t}**2)"},
                )
                for t in (1, 2)
            ),
            Slip(
                "state-off-by-one",
                "At each step w multiplies the state before, and you used the state after.",
                {"dL_dw": " + ".join(f"dL_dz{t}*h{t}" for t in TIMES)},
            ),
            Slip(
                "mean-for-sum",
                "Every step uses the same u, so their gradients for it add up. You took their mean.",
                {"dL_du": "(dL_dz1*x1 + dL_dz2*x2 + dL_dz3*x3)/3"},
            ),
        ],
    )


def _time_step(t: int) -> dict[str, str]:
    return {f"z{t}": f"u*x{t} + w*h{t - 1}", f"h{t}": f"tanh(z{t})"}


def gated_cell(dice: Dice) -> Derivation:
    a, b, c, d = dice.different(SIZES, 4)
    forward = {
        "U": f"{a}*X {dice.pick('+-')} {b}*H",
        "G": "sigmoid(U)",
        "Z": f"{c}*X {dice.pick('+-')} {d}*H",
        "C": f"{dice.pick(['tanh', 'atan', 'sin'])}(Z)",
        "Y": dice.pick(["G*H + (1 - G)*C", "(1 - G)*H + G*C"]),
        "L": "total(dY*Y)",
    }

    def cases(draw: Draw) -> Iterator[Case]:
        for m, n in ((2, 3), (4, 2), (3, 3), (1, 3)):
            yield Case(dY=draw.normal(m, n), X=draw.normal(m, n, scale=1), H=draw.normal(m, n, scale=1))

    return Derivation(
        title="A new recurrent cell",
        text=f"""
            A gate $G$ blends a cell's state $H$ with a candidate $C$, to make the next state $Y$. The input is $X$.

            $G = {inline(forward, "G")}$ $C = {inline(forward, "C")}$ $Y = {forward["Y"]}$

            All the arrays have the same shape. The functions and the product ⊙ act element by element, and
            $sigmoid(u) = 1/(1 + exp(-u))$.

            Write the backward function of this one step. It gets `dY`, which is $dL_dY$, and returns $dL_dX$ and
            $dL_dH$.
        """,
        name="cell_backward",
        forward=forward,
        returns={"dX": "X", "dH": "H"},
        cases=cases,
        points=6,
        remark="Any loss with the gradient `dY` gives the same results, so take the simplest such $L$.",
    )
