"""The chain rule over a list of forward steps. SymPy takes each local derivative from its step's formula."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

import sympy as sp
from sympy.printing.str import StrPrinter

from chainrule.exams.formula import affected, names_in, substitute

Rule = Callable[[str, str, str], str | None]
"""(a step's formula, an input, the gradient by the step) gives that input's term, or None if it is element-wise."""

# `parse_expr` would import all of these again for each formula.
_SYMPY = {name: getattr(sp, name) for name in sp.__all__}


class sigmoid(sp.Function):
    def fdiff(self, argindex: int = 1) -> sp.Expr:
        """Derived from the definition, and then written with the function's own value."""
        z, value = sp.symbols("z value")
        slope = sp.diff(1 / (1 + sp.exp(-z)), z).subs(sp.exp(-z), 1 / value - 1)
        return sp.expand(slope).subs(value, self)


class _Printer(StrPrinter):
    def _as_ordered_terms(self, expr: sp.Expr, order: str | None = None) -> list[sp.Expr]:
        """1 - h**2, rather than -h**2 + 1."""
        return sorted(expr.as_ordered_terms(), key=lambda term: term.could_extract_minus_sign())


@lru_cache(maxsize=1024)
def _expression(formula: str) -> sp.Expr:
    # Only an author's formulas come here. The sum of an array has the slope 1 by each element.
    known = {name: sp.Symbol(name) for name in names_in(formula)} | {
        "sigmoid": sigmoid,
        "total": sp.Id,
        "ceil": sp.ceiling,
    }
    return sp.parse_expr(formula, known, global_dict=_SYMPY)


@lru_cache(maxsize=8192)
def slopes(step: str, formula: str, by: str) -> tuple[str, ...]:
    """A local derivative. If the step's own value shortens it, as in 1 - h**2, that form comes first."""
    expression = _expression(formula)
    slope = expression.diff(sp.Symbol(by))
    short = slope.xreplace({expression: sp.Symbol(step)}) if expression.is_Function else slope
    return tuple(dict.fromkeys(_Printer({"full_prec": False}).doprint(form) for form in (short, slope)))


@dataclass(frozen=True)
class Link:
    """One path from an input into a step."""

    step: str
    input: str
    upstream: str
    """The name of the gradient by the step, or 1 for the last step."""
    terms: tuple[str, ...]
    """What it adds to the input's gradient, in each form that a student might use."""
    elementwise: bool


def gradient_name(of: str, by: str) -> str:
    return f"d{of}_d{by}"


@lru_cache(maxsize=8192)
def _times(upstream: str, slope: str) -> str:
    return slope if upstream == "1" else upstream if slope == "1" else substitute("a*b", {"a": upstream, "b": slope})


def backward(forward: Mapping[str, str], by: Iterable[str], rule: Rule | None = None) -> dict[str, list[Link]]:
    """The links that add up to each gradient of the last step, in an order in which they can be worked out."""
    *_, last = forward
    by = list(by)
    after, before = {*by, *affected(forward, by)}, {last}
    for step in reversed(list(forward)):
        before |= names_in(forward[step]) if step in before else set()
    on_a_path = after & before

    def link(step: str, name: str) -> Link:
        upstream = "1" if step == last else gradient_name(last, step)
        if rule and (term := rule(forward[step], name, upstream)):
            return Link(step, name, upstream, (term,), False)
        terms = tuple(_times(upstream, slope) for slope in slopes(step, forward[step], name))
        return Link(step, name, upstream, terms, True)

    def users(name: str) -> list[str]:
        return [step for step, formula in forward.items() if step in on_a_path and name in names_in(formula)]

    # Layer by layer, and within a layer as the author ordered it.
    depth = {last: 0}
    for name in dict.fromkeys([*reversed(list(forward)), *by]):
        if name in on_a_path and name != last:
            depth[name] = 1 + max(depth[step] for step in users(name))
    names = sorted((name for name in dict.fromkeys([*by, *forward]) if depth.get(name)), key=depth.__getitem__)
    return {gradient_name(last, name): [link(step, name) for step in users(name)] for name in names}


def added(links: Iterable[Link], form: int = 0) -> str:
    return " + ".join(link.terms[form] for link in links)


def chain(links: list[Link], last: str) -> str:
    """The start of a worked line, such as "dL_dh*dh_dz = ", where it helps."""
    if len(links) > 3 or not all(link.elementwise for link in links) or [link.upstream for link in links] == ["1"]:
        return ""
    # The last step's own derivative by an input that has other paths too would have the name of their sum.
    terms = (
        link.terms[0] if link.step == last else f"{link.upstream}*{gradient_name(link.step, link.input)}"
        for link in links
    )
    return " + ".join(terms) + " = "
