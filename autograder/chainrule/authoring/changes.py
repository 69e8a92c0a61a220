"""What one node of a reference's code can be turned into, and how to say so without giving the line away."""

import ast
import copy
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from chainrule.submission.statement import called_name

_OPERATORS: dict[type, list[tuple[type, str]]] = {
    ast.Add: [(ast.Sub, "{} is subtracted where it should be added"), (ast.Mult, "{} is multiplied in, not added")],
    ast.Sub: [(ast.Add, "{} is added where it should be subtracted")],
    ast.Mult: [(ast.Div, "you divide by {} where you should multiply"), (ast.Add, "{} is added, not multiplied in")],
    ast.Div: [(ast.Mult, "you multiply by {} where you should divide"), (ast.FloorDiv, "a division is rounded down")],
    ast.FloorDiv: [
        (ast.Div, "a division is not rounded down"),
        (ast.Mult, "you multiply by {} where you should divide"),
    ],
    ast.MatMult: [(ast.Mult, "an element-wise product stands for a matrix product")],
    ast.Pow: [(ast.Mult, "you multiply by an exponent instead of raising to that power")],
}
_TURNED, _TIE = "a comparison points the wrong way", "a comparison takes the wrong side when the two are equal"
_COMPARISONS: dict[type, list[tuple[type, str]]] = {
    ast.Gt: [(ast.Lt, _TURNED), (ast.GtE, _TIE)],
    ast.GtE: [(ast.LtE, _TURNED), (ast.Gt, _TIE)],
    ast.Lt: [(ast.Gt, _TURNED), (ast.LtE, _TIE)],
    ast.LtE: [(ast.GtE, _TURNED), (ast.Lt, _TIE)],
    ast.Eq: [(ast.NotEq, "a test for equality is reversed")],
    ast.NotEq: [(ast.Eq, "a test for equality is reversed")],
}
_LARGEST, _SMALLEST = (
    "the smallest is taken where the largest belongs",
    "the largest is taken where the smallest belongs",
)
_LOOKALIKES = {
    "sum": {"mean": "a mean is taken where a sum belongs"},
    "mean": {"sum": "a sum is taken where a mean belongs"},
    "max": {"min": _LARGEST, "mean": "a mean is taken where the largest value belongs"},
    "min": {"max": _SMALLEST},
    "maximum": {"minimum": _LARGEST},
    "minimum": {"maximum": _SMALLEST},
    "argmax": {"argmin": _LARGEST, "max": "the largest value is taken where its position belongs"},
    "std": {"var": "the variance stands where the standard deviation belongs"},
    "var": {"std": "the standard deviation stands where the variance belongs"},
    "log": dict.fromkeys(["log2", "log10"], "a logarithm is not the natural one"),
    "tanh": {"tan": "tan stands for tanh"},
    "zeros": {"ones": "an array starts from 1 where it should start from 0"},
    "zeros_like": {"ones_like": "an array starts from 1 where it should start from 0"},
    "ones_like": {"zeros_like": "an array starts from 0 where it should start from 1"},
}
_WRAPPERS = {
    "sqrt": "a square root is left out",
    "exp": "an exponential is left out",
    "log": "a logarithm is left out",
    "abs": "an absolute value is left out",
    "tanh": "tanh is left out at one step",
    "reversed": "a loop runs forwards where it should run backwards",
}
_WRONG_CONSTANT = "one of the formula's constants is wrong"
_REDUCTIONS = {"sum": "a sum", "mean": "a mean", "max": "a maximum", "std": "a deviation", "var": "a variance"}
Change = tuple[str, ast.AST, str | None]
"""Its kind, the new node, and its description."""


@dataclass(frozen=True)
class Scope:
    known: Collection[str]
    """The names that a student has met: the arguments, the exercises, and the words of the docstring."""
    functions: Collection[str]
    variables: list[str]

    def describe(self, node: ast.expr, otherwise: str) -> str:
        if isinstance(node, ast.Name) and node.id in self.known:
            return f"`{node.id}`"
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in self.known:
            return f"the result of `{node.func.id}`"
        if isinstance(node, ast.Subscript) and ast.unparse(node.value).endswith(".shape"):
            return "a size"
        names = {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name) and inner.id in self.known}
        return f"{otherwise} with `{names.pop()}` in it" if len(names) == 1 else otherwise


def _with(node: Any, **fields: Any) -> Any:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _arithmetic(node: ast.BinOp, scope: Scope, counting: bool) -> Iterator[Change]:
    noun = "a term" if isinstance(node.op, ast.Add | ast.Sub) else "a factor"
    left, right = (scope.describe(side, noun) for side in (node.left, node.right))
    miscounted = "an index or a size is worked out wrongly"
    for operator, clause in _OPERATORS.get(type(node.op), ()):
        yield "operator", _with(node, op=operator()), miscounted if counting else clause.format(right)
    if isinstance(node.op, ast.Sub | ast.Div | ast.MatMult):
        what = {ast.Sub: "a difference", ast.Div: "a fraction", ast.MatMult: "a matrix product"}[type(node.op)]
        yield "operator", _with(node, left=node.right, right=node.left), f"the two sides of {what} change places"
    if isinstance(node.op, ast.Pow):
        yield "omission", node.left, "a square is left out" if ast.unparse(node.right) == "2" else "a power is left out"
    elif isinstance(node.op, ast.Div | ast.FloorDiv):
        yield "omission", node.left, f"a division by {right} is left out"
        yield "omission", _with(node, left=ast.Constant(1)), f"{left} is left out of a numerator"
    else:
        place = "an index or a size" if counting else "one step"
        yield "omission", node.left, f"{right} is left out of {place}"
        yield "omission", node.right, f"{left} is left out of {place}"
    yield from _regrouped(node)


def _regrouped(node: ast.BinOp) -> Iterator[Change]:
    """a / (b + c) typed as a / b + c, a + b / c as (a + b) / c, and the like."""
    left, right = node.left, node.right
    if isinstance(node.op, ast.Mult | ast.Div | ast.FloorDiv | ast.Pow):
        divides = isinstance(node.op, ast.Div | ast.FloorDiv)
        if isinstance(right, ast.BinOp) and _looser(right.op, node.op, on_the_right=True):
            clause = f"the brackets round a {'denominator' if divides else 'sum or difference'} are missing"
            yield "brackets", _with(right, left=_with(node, right=right.left)), clause
        if isinstance(left, ast.BinOp) and _looser(left.op, node.op, on_the_right=False):
            clause = f"the brackets round a {'numerator' if divides else 'sum or difference'} are missing"
            yield "brackets", _with(left, right=_with(node, left=left.right)), clause
    elif isinstance(node.op, ast.Add | ast.Sub):
        if isinstance(right, ast.BinOp) and isinstance(right.op, ast.Mult | ast.Div | ast.Pow):
            what = {ast.Mult: "a factor", ast.Div: "a division", ast.Pow: "a power"}[type(right.op)]
            clause = f"{what} that belongs to one term is applied to the whole sum or difference"
            yield "brackets", _with(right, left=_with(node, right=right.left)), clause
        if isinstance(left, ast.BinOp) and isinstance(left.op, ast.Mult | ast.Div):
            clause = "a term is inside a bracket that it should stand outside"
            yield "brackets", _with(left, right=_with(node, left=left.right)), clause
    if isinstance(node.op, ast.Pow) and isinstance(left, ast.Call) and len(left.args) == 1:
        clause = "a power is applied to a function's argument rather than to its value"
        yield "brackets", _with(left, args=[_with(node, left=left.args[0])]), clause


def _looser(inner: ast.operator, outer: ast.operator, on_the_right: bool) -> bool:
    """Whether the inner operation needs its brackets."""
    under_a_line = on_the_right and isinstance(outer, ast.Div) and isinstance(inner, ast.Mult)
    return isinstance(inner, ast.Add | ast.Sub) or under_a_line


def _call(node: ast.Call, scope: Scope) -> Iterator[Change]:
    name = called_name(node) or ""
    if isinstance(node.func, ast.Attribute):
        for other, clause in _LOOKALIKES.get(name, {}).items():
            yield "function", _with(node, func=_with(node.func, attr=other)), clause
    if len(node.args) == 1 and (name in _WRAPPERS or name in scope.functions):
        yield "omission", node.args[0], _WRAPPERS.get(name, f"`{name}` is not applied at one step")
    if name in _WRAPPERS and len(node.args) == 1 and isinstance(inner := node.args[0], ast.BinOp):
        clause = f"the bracket of {name} closes too early, and leaves something outside"
        yield "brackets", _with(inner, left=_with(node, args=[inner.left])), clause
    if name == "sqrt" and isinstance(node.func, ast.Attribute):
        yield "function", _with(node, func=_with(node.func, attr="square")), "a square stands where a root belongs"
    if name in ("std", "var"):
        sample = [*node.keywords, ast.keyword("ddof", ast.Constant(1))]
        yield "function", _with(node, keywords=sample), "a variance divides by one less than the number of values"
    what = _REDUCTIONS.get(name, "an operation")
    for keyword in node.keywords:
        others = [other for other in node.keywords if other is not keyword]
        if keyword.arg == "keepdims":
            yield "axis", _with(node, keywords=others), f"{what} drops its axis, and is broadcast along the wrong one"
        elif keyword.arg == "axis":
            yield "axis", _with(node, keywords=others), f"{what} takes in the whole array instead of one axis"
            if isinstance(axis := keyword.value, ast.Constant) and isinstance(axis.value, int):
                turned = [ast.keyword("axis", ast.Constant(abs(axis.value - 1))), *others]
                yield "axis", _with(node, keywords=turned), f"{what} runs along the wrong axis"


def _constant(node: ast.Constant, counting: bool) -> Iterator[Change]:
    if isinstance(node.value, bool):
        yield "constant", ast.Constant(not node.value), None
    elif isinstance(node.value, int):
        kind, clause = ("index", "an index or a range is off by one") if counting else ("constant", _WRONG_CONSTANT)
        for step in (1, -1):
            # A negative literal would lose its brackets in a power.
            value = node.value + step
            yield kind, ast.Constant(value) if value >= 0 else ast.UnaryOp(ast.USub(), ast.Constant(-value)), clause
    elif isinstance(node.value, float):
        yield "constant", ast.Constant(2 * node.value or 1.0), _WRONG_CONSTANT


def changes(node: ast.AST, scope: Scope, counting: bool) -> Iterator[Change]:
    """`counting` says that the node is part of an index or a size."""
    match node:
        case ast.BinOp():
            yield from _arithmetic(node, scope, counting)
        case ast.Call():
            yield from _call(node, scope)
        case ast.Constant():
            yield from _constant(node, counting)
        case ast.UnaryOp(op=ast.USub()) if not counting:
            yield "operator", node.operand, "a minus sign is left out"
        case ast.Compare(ops=[operator]):
            for other, clause in _COMPARISONS.get(type(operator), ()):
                yield "operator", _with(node, ops=[other()]), clause
        case ast.AugAssign(op=ast.Add() | ast.Sub()):
            yield (
                "operator",
                ast.Assign([node.target], node.value, lineno=0),
                "a running total is overwritten, not added to",
            )
            turned = ast.Sub() if isinstance(node.op, ast.Add) else ast.Add()
            yield "operator", _with(node, op=turned), "a running total is changed in the wrong direction"
        case ast.Attribute(attr="T"):
            yield "transpose", node.value, "a transpose is left out"
        case ast.Subscript(value=ast.Attribute(attr="shape"), slice=ast.Constant(value=int(axis))):
            yield "axis", _with(node, slice=ast.Constant(abs(axis - 1))), "a size is read from the wrong axis"
        case ast.Name(ctx=ast.Load()) if node.id in scope.variables:
            right = f"`{node.id}`" if node.id in scope.known else "an intermediate result"
            for name in scope.variables:
                if name != node.id and name in scope.known:
                    yield "name", ast.Name(name), f"`{name}` is used at one step where {right} belongs"
            for step, way in ((ast.Sub(), "less"), (ast.Add(), "more")) if counting and node.id in scope.known else ():
                clause = f"an index or a range uses one {way} than `{node.id}`"
                yield "count", ast.BinOp(node, step, ast.Constant(1)), clause


def scope_of(tree: ast.stmt, exercises: Collection[str]) -> Scope:
    arguments = [node.arg for node in ast.walk(tree) if isinstance(node, ast.arg) and node.arg != "self"]
    stored = [node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    text = ast.get_docstring(tree) if isinstance(tree, ast.FunctionDef | ast.ClassDef) else ""
    mentioned = {word for word in re.findall(r"\w+", text or "") if len(word) > 1}
    # A name with a capital in it, such as dZ2, is the lesson's own notation.
    words = {name for name in stored if name in mentioned or name == "m" or re.search("[A-Z]", name)}
    functions = {*arguments, *exercises}
    return Scope(functions | words, functions, list(dict.fromkeys(arguments + stored)))
