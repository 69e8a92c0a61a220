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


def recurrence(dice: Dice) -> Calculation:
    x, y = dice.different(signed(0.2, 0.3, 0.4, 0.6, 0.8), 2), dice.array(signed(1, 2), 2)
    h0, w = dice.pick(signed(0.3, 0.4, 0.6)), dice.pick(signed(0.6, 0.8, 1.2, 1.5))
    forward = {"z1": "w*h0 + x1", "h1": "tanh(z1)", "z2": "w*h1 + x2", "h2": "tanh(z2)"}
    forward["L"] = "(h1 - y1)**2/2 + (h2 - y2)**2/2"
    return Calculation(
        title="Two steps through time",
        text=f"""
            One recurrent unit uses the same weight twice, and both of its states are scored:

            {" ".join(f"${step} = {formula}$" for step, formula in forward.items())}

            The inputs, the first state, the weight and the targets are

            $x = {x}$ $h0 = {h0}$ $w = {w}$ $y = {y}$

            Work out the states, and then the gradients.
        """,
        given={"x": x, "h0": h0, "w": w, "y": y},
        forward=forward,
        asks=[
            *(Ask(step, step, 1) for step in ("h1", "h2")),
            *(Ask(f"d{name}", f"dL_d{name}", 1) for name in ("z2", "h1", "z1", "w")),
        ],
        slips=[
            Slip("state-not-updated", "The second step gets h1, and not h0.", {"h2": "tanh(w*h0 + x2)"}),
            Slip("state-off-by-one", "w multiplies the state before each step.", {"dL_dw": "dL_dz1*h1 + dL_dz2*h2"}),
        ],
    )


def attention(dice: Dice) -> Calculation:
    q, k = dice.pick(signed(0.2, 0.3, 0.4, 0.6)), dice.different(signed(0.5, 1, 1.5, 2), 2)
    v, g = dice.different(signed(1, 2, 3, 4), 2), dice.pick(signed(1.5, 2, 3))
    forward = {"s1": "q*k1", "s2": "q*k2", "a1": "sigmoid(s1 - s2)", "a2": "sigmoid(s2 - s1)", "o": "a1*v1 + a2*v2"}
    return Calculation(
        title="A soft look-up",
        text=f"""
            A query attends to two entries. There is one feature, so the scores need no scaling:

            $s[j] = q*k[j]$ $a[j] = exp(s[j])/(exp(s1) + exp(s2))$ $o = a1*v1 + a2*v2$ $L = g*o$

            With two keys, $a1$ is also $sigmoid(s1 - s2)$. {_legend("sigmoid")}The numbers are

            $q = {q}$ $k = {k}$ $v = {v}$ $g = {g}$

            Work out the weights and the output, and then the gradients.
        """,
        given={"q": q, "k": k, "v": v, "g": g},
        forward={**forward, "L": "g*o"},
        asks=[
            Ask("a", elements("a", 2), 1),
            Ask("o", "o", 1),
            *(Ask(f"d{name}", elements(f"dL_d{name}", 2), 1) for name in "vas"),
            Ask("dq", "dL_dq", 1),
        ],
        slips=[
            Slip(
                "softmax-element-by-element",
                "A score moves both weights, and you followed it to its own only.",
                {f"dL_ds{j}": f"dL_da{j}*a{j}*(1 - a{j})" for j in (1, 2)},
            )
        ],
    )


TOPICS: dict[str, Family] = {
    family.__name__: family for family in (network, convolution, activation, loss, recurrence, attention)
}
