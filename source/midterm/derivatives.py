"""Functions that nobody has seen. Every variant of a family takes the same rules, the same number of times."""

from collections.abc import Iterator

from chainrule.exams.family import Case, Derivation, Dice, Draw, Slip
from chainrule.exams.formula import inline

SIZES = (0.2, 0.3, 0.4, 0.6, 0.7, 0.8, 1.2, 1.3, 1.4, 1.6, 1.7, 1.8, 2.5, 3)


def activation(dice: Dice) -> Derivation:
    a, b, c, d = dice.different(SIZES, 4)
    gate = dice.pick(["tanh(u)", "sigmoid(u)", "atan(u)", "sin(u)"])
    bump = dice.pick(["log(w)", "sqrt(w)", "exp(-w)"])
    forward = {
        "u": f"{a}*z {dice.pick('+-')} {b}",
        "v": gate,
        "w": "1 + z**2",
        "f": f"{c}*z*v {dice.pick('+-')} {d}*{bump}",
    }

    def cases(draw: Draw) -> Iterator[Case]:
        for shape in ((2, 3), (4, 2), (3, 3)):
            yield Case(z=draw.normal(*shape))

    return Derivation(
        title="A new activation",
        text=f"""
            A colleague proposes the activation

            $f(z) = {inline(forward, "f")}$

            {"Here $sigmoid(u) = 1/(1 + exp(-u))$. " * ("sigmoid" in gate)}Write its derivative as a function that acts
            on each element of an array $z$.
        """,
        name="f_prime",
        forward=forward,
        returns={"derivative": "z"},
        cases=cases,
        points=4,
        slips=[
            Slip("function-for-derivative", "That is f itself, and not its derivative.", {"df_dz": "f"}),
        ],
    )


def loss(dice: Dice) -> Derivation:
    a, b, c, d = dice.different(SIZES, 4)
    forward = {
        "e": "p - y",
        "v": f"{b} + p**2",
        "u": f"1 + {a}*e**2/v",
        "ell": f"{c}*{dice.pick(['log', 'sqrt', 'atan'])}(u) + {d}*log(v)",
        "L": "total(ell)/m",
    }

    def cases(draw: Draw) -> Iterator[Case]:
        for k, m in ((2, 3), (4, 2), (3, 3), (3, 1)):
            yield Case(p=draw.normal(k, m), y=draw.normal(k, m))

    return Derivation(
        title="A new loss",
        text=f"""
            A detector's noise grows with its signal, and now and then it gives a wild reading. So a prediction $p$
            of a target $y$ is scored by

            $ell(p, y) = {inline(forward, "ell")}$ $L = 1/m*sum(ell(p[i, j], y[i, j]), i, j)$

            The arrays $p$ and $y$ have $k$ rows, and one column for each of $m$ samples. Write a function that returns
            $dL_dp$, with the shape of $p$.
        """,
        name="loss_grad",
        forward=forward,
        returns={"dp": "p"},
        cases=cases,
        shapes={"p": "k m"},
        points=4,
        slips=[
            Slip("not-divided-by-batch-size", "The 1/m of the loss is missing from its gradient.", {"dL_dell": "1"}),
            Slip(
                "mean-over-all-elements", "You divided by k·m. The mean is over samples only.", {"dL_dell": "1/(k*m)"}
            ),
            Slip("divided-by-rows", "You divided by k. Samples are columns, and there are m.", {"dL_dell": "1/k"}),
        ],
    )
