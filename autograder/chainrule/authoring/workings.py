"""Single elements of a result, written out term by term for feedback.

Only sums of products over an index are written. For anything else, one element's formula would be the whole answer.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp

from chainrule.authoring.oracle import Gradient, Opinion
from chainrule.suite.key import WorkedElement

_MAX_TERMS = 8
_ELEMENTS, _FEW_ELEMENTS = 12, 3
_Term = tuple[sp.Rational, list[sp.Symbol]]


def _terms(expression: Any, opinion: Opinion) -> list[_Term]:
    order = {symbol: index for index, symbol in enumerate(opinion.algebra.numbers)}
    terms = []
    for term in sp.Add.make_args(sp.sympify(expression)):
        coefficient, rest = term.as_coeff_Mul()
        factors = sp.Mul.make_args(rest)
        if not coefficient.is_Rational or not opinion.given.issuperset(factors):
            return []
        terms.append((coefficient, sorted(factors, key=order.__getitem__)))
    arrays = Counter(opinion.algebra.labels[x].partition("[")[0] for x in {x for _, factors in terms for x in factors})
    if not 2 <= len(terms) <= _MAX_TERMS or max(arrays.values()) < 2:
        return []
    return sorted(terms, key=lambda term: (-len(term[1]), order[term[1][0]]))


def _number(value: float) -> str:
    return f"{value:.6g}".replace("-", "−")


def _sum(terms: list[_Term], names: dict[sp.Symbol, str]) -> str:
    def product(size: sp.Rational, factors: list[sp.Symbol]) -> str:
        text = "·".join(names[x] for x in factors)
        text = text if size.p == 1 else f"{size.p}·{text}"
        return text if size.q == 1 else f"{text}/{size.q}"

    text = " ".join(f"{'−' if size < 0 else '+'} {product(abs(size), factors)}" for size, factors in terms)
    return text.removeprefix("+ ")


def write_out(opinion: Opinion, returns: str | Sequence[str], case: int, brief: bool) -> list[WorkedElement]:
    """Elements spread evenly over each part of one case's result."""
    names = [returns] if isinstance(returns, str) else returns
    parts, results = opinion.symbolic, opinion.results["SymPy"]
    if isinstance(returns, str):
        parts, results = [parts], [results]
    algebra = opinion.algebra
    numbers = {symbol: f"({_number(x)})" if x < 0 else _number(x) for symbol, x in algebra.numbers.items()}
    workings = []
    for name, part, values in zip(names, parts, results):
        if isinstance(part, list | tuple):
            continue
        expressions = part.derive() if isinstance(part, Gradient) else np.asarray(part, dtype=object)
        elements = list(np.ndindex(expressions.shape))
        step = -(-len(elements) // (_FEW_ELEMENTS if brief else _ELEMENTS))
        for element in elements[:: max(step, 1)]:
            if terms := _terms(expressions[element], opinion):
                own = f"{name}[{','.join(map(str, element))}]" if element else name
                title = f"∂L/∂{algebra.labels[part.by[element]]}" if isinstance(part, Gradient) else own
                text = f"{title} = {_sum(terms, algebra.labels)} = {_sum(terms, numbers)} = {_number(values[element])}"
                workings.append(WorkedElement(case, name, element, text))
    return workings
