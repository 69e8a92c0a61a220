"""Formulas are arithmetic in Python's syntax. They are walked here, and never handed to `eval`.

So a stored paper can be marked without the code that set it, and typed text can do nothing but arithmetic.
"""

import ast
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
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
    # Python's own are faster on single numbers, and these three never raise.
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.MatMult: np.matmul,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_EXACT = (operator.add, operator.sub, np.negative, np.positive)
_DECIMAL = re.compile(r"(?<![\w.])\d+\.\d+(?![\w.])")
_STAND_IN = re.compile(r"(\d+)\.987654")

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


_Instruction = tuple[int, Any]
"""How many values a function takes from the stack, and the function; or 0, and a number or a name to put there."""


def _postfix(node: ast.expr) -> list[_Instruction]:
    match node:
        case ast.Constant(int() | float() as number):
            return [(0, float(number))]
        case ast.Name(name):
            return [(0, name)]
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return [*_postfix(left), *_postfix(right), (2, _OPERATORS[type(op)])]
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return [*_postfix(operand), (1, _OPERATORS[type(op)])]
        case ast.Call(ast.Name(name), [argument], []) if name in FUNCTIONS:
            return [*_postfix(argument), (1, FUNCTIONS[name])]
        case ast.Attribute(value, "T"):
            return [*_postfix(value), (1, np.transpose)]
    functions = ", ".join([*_PLAIN[:9], "atan", "sigmoid"])
    raise BadFormula(f"A formula can hold numbers, + - * / ** and {functions}, but not {ast.unparse(node)!r}.")


@lru_cache(maxsize=8192)
def _instructions(formula: str) -> list[_Instruction]:
    return _postfix(parse(formula))


def _unknown(name: str, values: Mapping[str, Any]) -> BadFormula:
    return BadFormula(f"There is no {name!r} here. Use {', '.join(values) or 'numbers only'}.")


def _value(formula: str, values: Mapping[str, Any]) -> Any:
    stack: list[Any] = []
    for count, item in _instructions(formula):
        if count == 2:
            right = stack.pop()
            stack[-1] = item(stack[-1], right)
        elif count:
            stack[-1] = item(stack[-1])
        elif type(item) is float:
            stack.append(item)
        elif item in values:
            stack.append(values[item])
        else:
            raise _unknown(item, values)
    return stack[0]


def evaluate(formula: str, values: Mapping[str, Any]) -> Any:
    with np.errstate(all="ignore"):
        return _value(formula, values)


def run(steps: Mapping[str, str], given: Mapping[str, Any], nudge: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The value of every name. A `nudge` is added to its name's value, for central differences."""
    nudge = nudge or {}
    values = {**given, **{name: given[name] + nudge[name] for name in nudge if name in given}}
    with np.errstate(all="ignore"):
        for name, formula in steps.items():
            # Without a nudge 0 is added, which turns -0.0 into 0.0.
            values[name] = _value(formula, values) + nudge.get(name, 0)
    return values


def affected(steps: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
    """The steps that are among the `names`, or rest on one."""
    changed, found = set(names), {}
    for name, formula in steps.items():
        if name in changed or not changed.isdisjoint(names_in(formula)):
            changed.add(name)
            found[name] = formula
    return found


def _rounded(function: Callable[..., Any], args: list[Bounded], decimals: int | None) -> Bounded:
    point = [value for value, _ in args]
    value, error = float(function(*point)), 0.0
    for index, (centre, spread) in enumerate(args):
        if spread:
            error += abs(float(function(*point[:index], centre + spread, *point[index + 1 :])) - value)
    if decimals is not None and function not in _EXACT and (error or abs(round(value, decimals) - value) > 1e-12):
        error += 0.5 * 10**-decimals
    return value, error


def bounded(formula: str, values: Mapping[str, Bounded], decimals: int | None) -> Bounded:
    """The value, and its largest error if every intermediate result is rounded to `decimals`."""
    stack: list[Bounded] = []
    with np.errstate(all="ignore"):
        for count, item in _instructions(formula):
            if count:
                stack[-count:] = [_rounded(item, stack[-count:], decimals)]
            elif type(item) is float or item in values:
                stack.append(values.get(item, (item, 0.0)))
            else:
                raise _unknown(item, values)
    return stack[0]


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


def by_pattern(write: Callable[..., str], formulas: Iterable[str], as_written: Callable[[float], str]) -> str:
    """`write(*formulas)`, which sees stand-ins for their decimals. So a cache on it serves every student's numbers."""
    decimals: list[str] = []

    def stand_in(match: re.Match[str]) -> str:
        decimals.append(match[0])
        return f"{len(decimals) - 1}.987654"

    text = write(*(_DECIMAL.sub(stand_in, formula) for formula in formulas))
    return _STAND_IN.sub(lambda match: as_written(float(decimals[int(match[1])])), text)


def substitute(formula: str, formulas: Mapping[str, str]) -> str:
    """Nothing is simplified, so that the numbers stand where the names stood."""
    used = tuple(names_in(formula) & formulas.keys())
    return by_pattern(partial(_substituted, used), [formula, *(formulas[name] for name in used)], repr)


@lru_cache(maxsize=8192)
def _substituted(names: tuple[str, ...], formula: str, *formulas: str) -> str:
    return ast.unparse(_with(parse(formula), dict(zip(names, map(parse, formulas)))))


def inline(steps: Mapping[str, str], name: str) -> str:
    """A step as one formula, with the steps before it written out."""
    return substitute(steps[name], {used: inline(steps, used) for used in names_in(steps[name]) & steps.keys()})


@lru_cache(maxsize=8192)
def as_numpy(formula: str) -> str:
    def replace(node: ast.expr) -> ast.expr:
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            return _with(parse(_AS_CODE.get(node.func.id, f"np.{node.func.id}(x)")), {"x": node.args[0]})
        return node

    return ast.unparse(_rewrite(parse(formula), replace))


def number(value: float, decimals: int | None = None) -> str:
    return f"{round(float(value), 10 if decimals is None else decimals) + 0.0:.12g}"
