"""Formulas are arithmetic in Python's syntax. They are walked here, and never handed to `eval`.

So a stored paper can be marked without the code that set it, and typed text can do nothing but arithmetic.
"""

import ast
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from chainrule.errors import UserError

# As NumPy code, which is how a worked solution writes them.
_AS_CODE = {
    "sigmoid": "1 / (1 + np.exp(-x))",
    "atan": "np.arctan(x)",
    "sech": "1 / np.cosh(x)",
    "total": "np.sum(x)",
    "row_sums": "np.sum(x, axis=1, keepdims=True)",
}
_PLAIN = ("exp", "log", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh", "floor", "ceil")
FUNCTIONS: dict[str, Callable[..., Any]] = {name: getattr(np, name) for name in _PLAIN} | {
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "atan": np.arctan,
    "sech": lambda x: 1 / np.cosh(x),
    "total": np.sum,
    "row_sums": lambda x: np.sum(x, axis=1, keepdims=True),
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.MatMult: np.matmul,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_EXACT = (np.add, np.subtract, np.negative, np.positive)

Bounded = tuple[float, float]
"""A value, and how far rounding can have moved it."""


class BadFormula(UserError):
    pass


@lru_cache(maxsize=8192)
def parse(formula: str) -> ast.expr:
    """The tree is shared, and must not be changed."""
    try:
        # An author's f-string gives "z + -2", which should read "z - 2".
        return ast.parse(formula.strip().replace("+ -", "- "), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise BadFormula(f"{formula.strip()!r} is not a formula. Close each bracket, and write 2*z for 2z.") from None


def _fold(node: ast.expr, leaf: Callable[[str | float], Any], apply: Callable[..., Any]) -> Any:
    match node:
        case ast.Constant(int() | float() as number):
            return leaf(float(number))
        case ast.Name(name):
            return leaf(name)
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return apply(_OPERATORS[type(op)], _fold(left, leaf, apply), _fold(right, leaf, apply))
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return apply(_OPERATORS[type(op)], _fold(operand, leaf, apply))
        case ast.Call(ast.Name(name), [argument], []) if name in FUNCTIONS:
            return apply(FUNCTIONS[name], _fold(argument, leaf, apply))
        case ast.Attribute(value, "T"):
            return apply(np.transpose, _fold(value, leaf, apply))
    functions = ", ".join([*_PLAIN[:9], "atan", "sigmoid"])
    raise BadFormula(f"A formula can hold numbers, + - * / ** and {functions}, but not {ast.unparse(node)!r}.")


def _look_up(name: str, values: Mapping[str, Any]) -> Any:
    if name not in values:
        raise BadFormula(f"There is no {name!r} here. Use {', '.join(values) or 'numbers only'}.")
    return values[name]


def evaluate(formula: str, values: Mapping[str, Any]) -> Any:
    with np.errstate(all="ignore"):
        return _fold(
            parse(formula),
            lambda leaf: _look_up(leaf, values) if isinstance(leaf, str) else leaf,
            lambda function, *args: function(*args),
        )


def run(steps: Mapping[str, str], given: Mapping[str, Any], nudge: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The value of every name. A `nudge` is added to its name's value, for central differences."""
    nudge = nudge or {}
    values = {name: value + nudge.get(name, 0) for name, value in given.items()}
    for name, formula in steps.items():
        values[name] = evaluate(formula, values) + nudge.get(name, 0)
    return values


def bounded(formula: str, values: Mapping[str, Bounded], decimals: int | None) -> Bounded:
    """The value, and its largest error if every intermediate result is rounded to `decimals`."""

    def apply(function: Callable[..., Any], *args: Bounded) -> Bounded:
        point = [value for value, _ in args]
        value, error = float(function(*point)), 0.0
        for index, (centre, spread) in enumerate(args):
            if spread:
                error += abs(float(function(*point[:index], centre + spread, *point[index + 1 :])) - value)
        if decimals is not None and function not in _EXACT and (error or abs(round(value, decimals) - value) > 1e-12):
            error += 0.5 * 10**-decimals
        return value, error

    with np.errstate(all="ignore"):
        return _fold(parse(formula), lambda x: _look_up(x, values) if isinstance(x, str) else (x, 0.0), apply)


@lru_cache(maxsize=8192)
def names_in(formula: str) -> frozenset[str]:
    return frozenset(node.id for node in ast.walk(parse(formula)) if isinstance(node, ast.Name)) - FUNCTIONS.keys()


def _rewrite(node: ast.expr, replace: Callable[[ast.expr], ast.expr]) -> ast.expr:
    """A copy, made from the leaves up."""
    match node:
        case ast.BinOp(left, op, right):
            node = ast.BinOp(_rewrite(left, replace), op, _rewrite(right, replace))
        case ast.UnaryOp(op, operand):
            node = ast.UnaryOp(op, _rewrite(operand, replace))
        case ast.Call(function, args, keywords):
            node = ast.Call(function, [_rewrite(argument, replace) for argument in args], keywords)
        case ast.Attribute(value, attribute):
            node = ast.Attribute(_rewrite(value, replace), attribute, ast.Load())
    return replace(node)


def _with(node: ast.expr, trees: Mapping[str, ast.expr]) -> ast.expr:
    return _rewrite(node, lambda leaf: trees.get(leaf.id, leaf) if isinstance(leaf, ast.Name) else leaf)


def substitute(formula: str, formulas: Mapping[str, str]) -> str:
    """Nothing is simplified, so that the numbers stand where the names stood."""
    used = names_in(formula) & formulas.keys()
    return ast.unparse(_with(parse(formula), {name: parse(formulas[name]) for name in used}))


def inline(steps: Mapping[str, str], name: str) -> str:
    """A step as one formula, with the steps before it written out."""
    return substitute(steps[name], {used: inline(steps, used) for used in names_in(steps[name]) & steps.keys()})


def as_numpy(formula: str) -> str:
    def replace(node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            return _with(parse(_AS_CODE.get(node.func.id, f"np.{node.func.id}(x)")), {"x": node.args[0]})
        return node

    return ast.unparse(_rewrite(parse(formula), replace))


def number(value: float, decimals: int | None = None) -> str:
    return f"{round(float(value), 10 if decimals is None else decimals) + 0.0:.12g}"
