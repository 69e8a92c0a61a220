"""One look-up by hand, attention without a softmax, and the sizes of both kinds of layer."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import sympy as sp

from chainrule.exams.family import Ask, Calculation, Case, Degenerate, Derivation, Dice, Draw, Slip, elements, signed
from chainrule.exams.formula import inline

from .recurrence import SIZES

KEYS, FEATURES = (1, 2), (1, 2, 3, 4)
SCORES, BLEND = "Q @ K.T", "A @ V"


def look_up(dice: Dice) -> Calculation:
    q = dice.array(signed(0.5, 1, 1.5), 4)
    K = [list(key) for key in zip(*(dice.different(signed(1, 2), 2) for _ in FEATURES))]
    v, y = dice.different(signed(1, 2, 3), 2), dice.pick(signed(1, 2, 3))
    first, second = np.dot(K, q) / 2
    if not 0.5 <= abs(first - second) <= 1.5:
        raise Degenerate("the weights are nearly equal, or saturated")
    if not all(-0.5 <= score <= 2.5 for score in (first, second)):
        raise Degenerate("a score's exponential is so small or large that three decimals do not suit it")
    if not 0.5 <= abs(np.average(v, weights=np.exp([first, second])) - y) <= 3:
        raise Degenerate("the error is so small or large that three decimals do not suit it")

    def scores(divisor: int) -> dict[str, str]:
        return {f"s{j}": f"({' + '.join(f'q{c}*K{j}{c}' for c in FEATURES)})/{divisor}" for j in KEYS}

    return Calculation(
        title="Attention by hand",
        text=f"""
            A query $q$ with $d = 4$ features attends to two keys, the rows of $K$. Each value is one number.

            $s[j] = 1/sqrt(d)*sum(q[c]*K[j, c], c)$ $a[j] = exp(s[j])/(exp(s1) + exp(s2))$ $o = a1*v1 + a2*v2$
            $L = (o - y)**2/2$

            With two keys, $a1$ is also $sigmoid(s1 - s2)$, where $sigmoid(u) = 1/(1 + exp(-u))$. The query, the keys,
            the values and the target $y$ are

            $q = {q}$ $K = {K}$ $v = {v}$ $y = {y}$

            Work out the forward pass, and then the gradients.
        """,
        given={"q": q, "K": K, "v": v, "y": y},
        # As sigmoids, the slopes are in terms of the weights, so a student's own weights can be followed through.
        forward={
            **scores(2),
            "a1": "sigmoid(s1 - s2)",
            "a2": "sigmoid(s2 - s1)",
            "o": "a1*v1 + a2*v2",
            "L": "(o - y)**2/2",
        },
        asks=[
            Ask("s", elements("s", 2), 1),
            Ask("a", elements("a", 2), 1),
            Ask("o", "o", 0.5),
            Ask("do", "dL_do", 0.5),
            Ask("dv", elements("dL_dv", 2), 1),
            Ask("da", elements("dL_da", 2), 0.5),
            Ask("ds", elements("dL_ds", 2), 1.5),
            Ask("dq", elements("dL_dq", 4), 1),
            Ask("dk", elements("dL_dK1", 4), 1, "the gradient for the first key, $dL_dK11$ to $dL_dK14$"),
        ],
        slips=[
            Slip("not-scaled", "The dot products still have to be divided by √d.", scores(1)),
            Slip("divided-by-d", "You divided by d, and not by its root.", scores(4)),
            Slip(
                "sigmoid-of-each-score",
                "You took the sigmoid of each score alone. The weights share one denominator, and sum to 1.",
                {f"a{j}": f"sigmoid(s{j})" for j in KEYS},
            ),
            Slip("missing-half", "The 2 from the square cancels the half in the loss.", {"dL_do": "2*(o - y)"}),
            Slip(
                "softmax-element-by-element",
                "You followed each score to its own weight only. It is in the other weight's denominator too.",
                {f"dL_ds{j}": f"dL_da{j}*a{j}*(1 - a{j})" for j in KEYS},
            ),
            Slip(
                "not-scaled",
                "The scores were divided by √d, and that factor comes back with the gradient.",
                {f"dL_dq{c}": f"dL_ds1*K1{c} + dL_ds2*K2{c}" for c in FEATURES},
            ),
            Slip(
                "not-scaled",
                "The scores were divided by √d, and that factor comes back with the gradient.",
                {f"dL_dK1{c}": f"dL_ds1*q{c}" for c in FEATURES},
            ),
        ],
    )


@cache
def product(formula: str, by: str, upstream: str) -> str | None:
    """The rule for the two matrix products, from SymPy's matrix calculus."""
    if formula not in (SCORES, BLEND):
        return None
    T, d = sp.symbols("T d", integer=True, positive=True)
    Q, K, V, A = (sp.MatrixSymbol(name, T, T if name == "A" else d) for name in "QKVA")
    result = Q * K.T if formula == SCORES else A * V
    gradient = sp.Trace(sp.MatrixSymbol(upstream, *result.shape).T * result).diff(dict(zip("QKVA", (Q, K, V, A)))[by])
    return str(gradient.doit()).replace("*", " @ ")


def new_attention(dice: Dice) -> Derivation:
    a, b, c = dice.different(SIZES, 3)
    forward = {
        "S": SCORES,
        "U": f"{a}*S {dice.pick('+-')} {b}",
        "G": f"{dice.pick(['sigmoid', 'tanh', 'atan', 'sin'])}(U)",
        "A": f"{c}*M*G",
        "Y": BLEND,
        "L": "total(dY*Y)",
    }

    def cases(draw: Draw) -> Iterator[Case]:
        for T, d, dv in ((3, 2, 4), (4, 3, 2), (3, 3, 3), (2, 4, 3)):
            Q, K = draw.normal(T, d, scale=0.8), draw.normal(T, d, scale=0.8)
            yield Case(dY=draw.normal(T, dv), Q=Q, K=K, V=draw.normal(T, dv), M=np.tri(T))

    return Derivation(
        title="A new kind of attention",
        text=f"""
            A colleague proposes attention without a softmax:

            $A = {inline(forward, "A")}$ $Y = {BLEND}$

            $Q$, $K$ and $V$ are matrices, with a row for each position. The causal mask $M$ has ones on and below its
            diagonal, and zeros above. The function and the product ⊙ act element by element.
            {"Here $sigmoid(u) = 1/(1 + exp(-u))$." if "sigmoid" in forward["G"] else ""}

            Write the backward function. It gets `dY`, which is $dL_dY$, and returns $dL_dQ$, $dL_dK$ and $dL_dV$, with
            the shapes of $Q$, $K$ and $V$.
        """,
        name="backward",
        forward=forward,
        returns={"dQ": "Q", "dK": "K", "dV": "V"},
        cases=cases,
        points=6,
        remark="Any loss with the gradient `dY` gives the same results, so take the simplest such $L$.",
        rule=product,
        slips=[
            Slip(
                "mask-ignored",
                "Your gradient flows back through scores that the mask hid. It is a factor like any other.",
                {"dL_dG": f"{c}*dL_dA"},
            ),
            Slip(
                "key-gradient-along-rows",
                "A key feeds a column of the scores, and you summed along a row.",
                {"dL_dK": "dL_dS @ Q"},
            ),
            Slip(
                "value-gradient-along-rows",
                "A value is used with the weights in a column of A, and you summed along a row.",
                {"dL_dV": "A @ dL_dY"},
            ),
        ],
    )


def sizes(dice: Dice) -> Calculation:
    heads, width = dice.pick((3, 4, 5, 6, 8)), dice.pick((4, 6, 8, 10, 12))
    tokens, units = dice.different(range(11, 40), 2)
    return Calculation(
        title="Sizes and parameters",
        text=f"""
            One sequence has $t = {tokens}$ tokens, each with $d = {heads * width}$ features.

            A layer of causal self-attention has $h = {heads}$ heads. Its queries, keys and values, and its output after
            the heads are merged, each come from a dense layer with $d$ inputs, $d$ outputs and biases.

            An LSTM with $n = {units}$ units reads the same tokens. Its three gates and its candidate each have weights
            from the token and from the state, and one bias for each unit.
        """,
        given={"t": tokens, "d": heads * width, "h": heads, "n": units},
        forward={
            "w": "d/h",
            "n_seen": "h*t*(t + 1)/2",
            "n_attention": "4*d*(d + 1)",
            "n_lstm": "4*n*(d + n + 1)",
        },
        asks=[
            Ask("head_width", "w", 0.5, "the number of features in one head's query"),
            Ask("visible", "n_seen", 0.5, "the number of attention weights that the mask leaves, in all the heads"),
            Ask("attention_parameters", "n_attention", 0.5, "the number of parameters in the attention layer"),
            Ask("lstm_parameters", "n_lstm", 0.5, "the number of parameters in the LSTM"),
        ],
        decimals=None,
        slips=[
            Slip("features-not-split", "The heads share the features out between them.", {"w": "d"}),
            Slip("mask-ignored", "A query sees no later key.", {"n_seen": "h*t**2"}),
            Slip("diagonal-hidden", "A query sees its own position too.", {"n_seen": "h*t*(t - 1)/2"}),
            Slip("heads-ignored", "Every head has weights of its own.", {"n_seen": "t*(t + 1)/2"}),
            Slip("missing-bias", "Each dense layer has biases too.", {"n_attention": "4*d**2"}),
            Slip("output-layer-missing", "The output has a dense layer too.", {"n_attention": "3*d*(d + 1)"}),
            Slip(
                "counted-for-each-head",
                "The heads divide up the outputs of the same dense layers, and add no parameters.",
                {"n_attention": "4*h*d*(d + 1)"},
            ),
            Slip("missing-bias", "The gates and the candidate have biases too.", {"n_lstm": "4*n*(d + n)"}),
            Slip(
                "gates-ignored",
                "That is a plain recurrent layer. An LSTM has four such sets.",
                {"n_lstm": "n*(d + n + 1)"},
            ),
            Slip("counted-for-each-step", "All the steps share the same weights.", {"n_lstm": "4*t*n*(d + n + 1)"}),
        ],
    )
