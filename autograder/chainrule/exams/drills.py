"""The families of `practice`. Every student can read this file, so no exam may use them."""

from collections.abc import Iterator

from chainrule.exams.family import (
    Ask,
    Calculation,
    Case,
    Degenerate,
    Derivation,
    Dice,
    Draw,
    Family,
    Slip,
    elements,
    signed,
)
from chainrule.exams.formula import inline

_SIZES = (0.2, 0.3, 0.4, 0.6, 0.8, 1.5, 2.5, 3, 4)


def _legend(formula: str) -> str:
    return "Here $sigmoid(u) = 1/(1 + exp(-u))$. " if "sigmoid" in formula else ""


def network(dice: Dice) -> Calculation:
    unit = dice.pick(["sigmoid", "tanh"])
    x, t = dice.pick(signed(0.5, 1.5, 2)), dice.pick(signed(1, 2))
    w, v, s = dice.different(signed(0.4, 0.6, 0.8, 1.2, 1.5), 3)
    b = dice.pick(signed(0.1, 0.2, 0.3, 0.5))
    if not 0.3 <= abs(w * x + b) <= 1.5:
        raise Degenerate("the unit is nearly linear, or saturated")
    forward = {"z": "w*x + b", "h": f"{unit}(z)", "y": "v*h + s*z", "L": "(y - t)**2/2"}
    return Calculation(
        title="Forward and backward by hand",
        text=f"""
            One hidden unit, with a shortcut around its activation:

            {" ".join(f"${step} = {formula}$" for step, formula in forward.items())}

            {_legend(unit)}The input, the parameters and the target are

            $x = {x}$ $w = {w}$ $b = {b}$ $v = {v}$ $s = {s}$ $t = {t}$

            Work out the forward pass, and then the gradients.
        """,
        given={"x": x, "w": w, "b": b, "v": v, "s": s, "t": t},
        forward=forward,
        asks=[
            *(Ask(step, step, 1) for step in forward),
            *(Ask(f"d{name}", f"dL_d{name}", 1) for name in "yvhzw"),
        ],
        slips=[
            Slip("missing-bias", "The bias is missing from the sum.", {"z": "w*x"}),
            Slip("missing-half", "The loss is half the square.", {"L": "(y - t)**2"}),
            Slip("missing-half", "The 2 from the square cancels the half in the loss.", {"dL_dy": "2*(y - t)"}),
        ],
    )


def convolution(dice: Dice) -> Calculation:
    x, k, g = dice.array(signed(1, 2, 3, 4), 7), dice.different(signed(1, 2, 3), 3), dice.array(signed(1, 2, 3), 3)

    def outputs(stride: int, order: tuple[int, ...] = (1, 2, 3)) -> dict[str, str]:
        return {f"y{i + 1}": " + ".join(f"k{u}*x{stride * i + j}" for j, u in enumerate(order, 1)) for i in range(3)}

    return Calculation(
        title="A convolution by hand",
        text=f"""
            A kernel $k$ slides along a signal $x$ with stride 2 and no padding, and gives three outputs:

            $y1 = k1*x1 + k2*x2 + k3*x3$

            and so on. The loss is $L = g1*y1 + g2*y2 + g3*y3$, with

            $x = {x}$ $k = {k}$ $g = {g}$

            Work out the outputs, and then the gradients.
        """,
        given={"x": x, "k": k, "g": g},
        forward={**outputs(2), "L": "g1*y1 + g2*y2 + g3*y3"},
        asks=[Ask("y", elements("y", 3), 1), Ask("dk", elements("dL_dk", 3), 1), Ask("dx3", "dL_dx3", 1)],
        decimals=None,
        slips=[
            Slip(
                "kernel-flipped",
                "You flipped the kernel. It is laid on the signal as it stands.",
                outputs(2, (3, 2, 1)),
            ),
            Slip("stride-ignored", "You moved the kernel by one place, and the stride is 2.", outputs(1)),
        ],
    )


def activation(dice: Dice) -> Derivation:
    a, b, c = dice.different(_SIZES, 3)
    inner = dice.pick([f"{a}*z {dice.pick('+-')} {b}", f"{b} - {a}*z**2"])
    outer = dice.pick(["tanh", "sigmoid", "atan", "sin", "cos"])
    forward = {"u": inner, "v": f"{outer}(u)", "f": dice.pick([f"{c}*z*v", f"(z + {c})*v", f"z**2*v/{c}"])}

    def cases(draw: Draw) -> Iterator[Case]:
        yield Case(z=draw.distinct(12))

    return Derivation(
        title="A new activation",
        text=f"""
            $f(z) = {inline(forward, "f")}$

            {_legend(outer)}Find $df_dz$, as a formula in $z$.
        """,
        name="df_dz",
        forward=forward,
        returns={"derivative": "z"},
        cases=cases,
        points=1,
        slips=[Slip("function-for-derivative", "That is f itself, and not its derivative.", {"df_dz": "f"})],
    )


def loss(dice: Dice) -> Derivation:
    a, b, c = dice.different(_SIZES, 3)
    forward = {
        "e": dice.pick(["p - y", "y - p"]),
        "u": dice.pick([f"{a} + {b}*e**2", f"{a} + cosh({b}*e)"]),
        "L": dice.pick([f"{c}*log(u)", f"{c}*sqrt(u)", f"1 - {c}/u"]),
    }

    def cases(draw: Draw) -> Iterator[Case]:
        yield Case(p=draw.distinct(12), y=draw.normal(12, scale=0.5))

    return Derivation(
        title="A new loss",
        text=f"""
            A prediction $p$ of a target $y$ is scored by

            $L = {inline(forward, "L")}$

            Find $dL_dp$, as a formula in $p$ and $y$.
        """,
        name="dL_dp",
        forward=forward,
        returns={"gradient": "p"},
        cases=cases,
        points=1,
    )


TOPICS: dict[str, Family] = {family.__name__: family for family in (network, convolution, activation, loss)}
