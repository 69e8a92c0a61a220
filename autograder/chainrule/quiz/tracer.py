"""Runs code, and notes what doing so by hand would take. A worker is sent this file's text, so it imports no kit."""

import ast
import copy
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from types import CodeType, FrameType, SimpleNamespace
from typing import Any

import numpy as np

_FILE = "<quiz>"
_MAX_STEPS = 3000
_LARGEST, _FINEST = 64, 8
"""Numbers that can be handled by hand go up to the first, in steps of one over the second."""


class _TooHard(BaseException):
    pass


def survey(source: str, name: str, probe: Any, args: list[Any], wanted: dict[int, list[str]]) -> dict[int, Any]:
    """The values that the `wanted` variables have before their lines, when the answer `name` is called."""
    found: dict[int, Any] = {}
    steps = 0

    def note(frame: FrameType, event: str, _: Any) -> Callable[..., Any] | None:
        nonlocal steps
        if frame.f_code.co_filename != _FILE:
            return None
        if (steps := steps + 1) > _MAX_STEPS:
            raise _TooHard
        for variable in wanted.get(frame.f_lineno, ()) if event == "line" else ():
            with suppress(Exception):
                found.setdefault(frame.f_lineno, {})[variable] = copy.copy(_look_up(variable, frame.f_locals))
        return note

    namespace = {"np": np}
    before = sys.gettrace()
    sys.settrace(note)
    try:
        with suppress(_TooHard, Exception), np.errstate(all="ignore"):
            for statement in ast.parse(source).body:
                with suppress(Exception):
                    exec(compile(ast.Module([statement], []), _FILE, "exec"), namespace)
            answer: Any = namespace[name]
            probe(answer, *args) if probe else answer(*args)
    finally:
        sys.settrace(before)
    return found


def _look_up(variable: str, values: dict[str, Any]) -> Any:
    owner, _, attribute = variable.partition(".")
    return getattr(values[owner], attribute) if attribute else values[owner]


class _Watched(ast.NodeTransformer):
    """Passes the value of each operation through `_see`."""

    def visit(self, node: Any) -> Any:
        self.generic_visit(node)
        if isinstance(node, ast.While):
            node.test = self._seen(node.test, 1)
        elif isinstance(node, ast.AugAssign):
            total = copy.copy(node.target)
            total.ctx = ast.Load()
            return [node, ast.copy_location(ast.Expr(self._seen(total, 1)), node)]
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "").startswith("empty"):
            return self._called("_unset", node)
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult):
            return self._seen(ast.copy_location(self._called("_product", node.left, node.right), node), 3)
        elif isinstance(node, ast.BinOp | ast.Call | ast.Compare):
            return self._seen(node, 2 if isinstance(node, ast.Call) else 1)
        elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
            return self._seen(node, 0)
        return node

    def _seen(self, node: ast.expr, cost: int) -> ast.expr:
        place: Any = (node.lineno, node.col_offset, node.end_col_offset)
        return self._called("_see", node, ast.Constant(place), ast.Constant(cost))

    def _called(self, name: str, node: ast.expr, *more: ast.expr) -> ast.expr:
        function = ast.Name(name, ast.Load())
        call = ast.Call(function, [node, *more], [])
        for new in (call, function, *more):
            ast.copy_location(new, node)
        return call


@lru_cache(maxsize=64)
def _compiled(source: str) -> CodeType:
    return compile(_Watched().visit(ast.parse(source)), _FILE, "exec")


def _unset(array: np.ndarray) -> np.ndarray:
    """What `np.empty` leaves in memory must never become a key."""
    return np.full_like(array, np.nan if array.dtype.kind == "f" else _LARGEST + 1)


def run(source: str, given: str, call: str, by_hand: bool) -> tuple[Any, int, list[Any]] | None:
    """The call's value, the steps of arithmetic in it, and each place that always has an array of one shape.

    None if it fails, does not end, or is to be done `by_hand` and meets an awkward number.
    """
    shapes: dict[tuple[int, ...], Any] = {}
    steps = effort = 0

    def see(value: Any, place: tuple[int, ...], cost: int) -> Any:
        nonlocal steps, effort
        if (steps := steps + 1) > _MAX_STEPS:
            raise _TooHard
        shape = value.shape if isinstance(value, np.ndarray) else ()
        shapes[place] = shape if shapes.get(place, shape) == shape else ()
        if by_hand and cost and isinstance(value, np.ndarray | np.number | int | float):
            for number in np.ravel(value).tolist():
                if not abs(number) <= _LARGEST or number * _FINEST % 1:
                    raise _TooHard
                effort += cost + bool(number % 1)
        return value

    def product(left: Any, right: Any) -> Any:
        # Large terms can cancel, and leave a small result.
        if by_hand and isinstance(left, np.ndarray) and np.any(np.abs(left) @ np.abs(right) > _LARGEST):
            raise _TooHard
        return left @ right

    namespace = {"np": np, "self": SimpleNamespace(), "_see": see, "_product": product, "_unset": _unset}
    try:
        with np.errstate(all="ignore"):
            exec(_compiled(source), namespace)
            # Apart from the code's own globals, so that it can rest on nothing but its arguments.
            variables = dict(namespace)
            exec(given, variables)
            value = eval(call, variables)
    except (_TooHard, Exception):
        return None
    return value, effort, [(*place, shape) for place, shape in shapes.items() if shape]
