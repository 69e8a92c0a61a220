"""Values and tracebacks as text for a student."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from pathlib import PurePath
from typing import Any

import numpy as np

from chainrule.sandbox.protocol import Fault
from chainrule.submission.parse import label_of
from chainrule.suite.calls import parse_calls
from chainrule.suite.declare import Case
from chainrule.values import Layout, Seeded

_MAX_CALL = 600
_SHORTEST_RUN = 10


def _array_literal(array: np.ndarray, layout: Layout) -> str:
    if layout == "transposed" and array.ndim > 1:
        return f"{_array_literal(array.T, '')}.T"
    if layout == "strided" and array.ndim:
        return f"{_array_literal(array, '')}.repeat(2, axis=-1)[..., ::2]"
    for axis, size in enumerate(array.shape):
        for times in (size // runs for runs in range(1, size // _SHORTEST_RUN + 1) if size % runs == 0):
            short = array.take(range(0, size, times), axis)
            if np.array_equal(short.repeat(times, axis), array):
                return f"{_array_literal(short, '')}.repeat({times}, axis={axis})"
    return f"np.array({literal(array.tolist())})"


def literal(value: Any, layout: Layout = "") -> str:
    """Python source that rebuilds an argument."""
    if isinstance(value, np.ndarray):
        return _array_literal(value, layout)
    if isinstance(value, list | tuple):
        items = ", ".join(literal(item, layout) for item in value)
        if isinstance(value, list):
            return f"[{items}]"
        return f"({items},)" if len(value) == 1 else f"({items})"
    if isinstance(value, Seeded):
        return f"np.random.default_rng({value.seed})"
    if isinstance(value, np.ufunc):
        return f"np.{value.__name__}"
    if callable(value) and (module := getattr(value, "__module__", None) or "").partition(".")[0] == "numpy":
        return f"np{module.removeprefix('numpy')}.{value.__name__}"
    if isinstance(value, partial):
        return literal(value.func)
    if isinstance(value, float):
        return repr(float(f"{value:.8g}"))
    return getattr(value, "__name__", None) or repr(value)


def call_of(name: str, case: Case) -> str:
    """A line to paste, or else a description of the arguments."""
    call = f"{name}({', '.join(literal(value, case.layout) for value in case.args.values())})"
    # No description of the shapes would let a student repeat a failure that lies in the layout.
    if len(call) <= _MAX_CALL or (case.layout and len(call) <= 3 * _MAX_CALL):
        return f"Try it: {call}"
    return f"Called with {_in_brief(case)}."


def calls_of(calls: Sequence[str], case: Case) -> str:
    """As `call_of`, for a method."""

    def line(show: Callable[[str], str]) -> str:
        steps = (f"{name}({', '.join(map(show, args))})" for name, *args in parse_calls(calls))
        return f"layer = {'; layer.'.join(steps)}"

    pasted = line(lambda name: literal(case[name], case.layout))
    return f"Try it: {pasted}" if len(pasted) <= 2 * _MAX_CALL else f"Called as {line(str)}, with {_in_brief(case)}."


def _in_brief(case: Case) -> str:
    def brief(value: Any) -> str:
        if isinstance(value, np.ndarray):
            return f"of shape {value.shape}"
        return f"= {text}" if len(text := literal(value)) < 60 else f"with {len(value)} entries"

    return ", ".join(f"{argument} {brief(value)}" for argument, value in case.args.items())


def point_of(case: Case) -> str:
    """Where an expression was evaluated."""
    values = {
        k: v for name, arg in case.args.items() for k, v in (arg if isinstance(arg, dict) else {name: arg}).items()
    }
    shown = (
        f"{name} = {value:.4g}" if isinstance(value, float) else f"{name} = {literal(value)}"
        for name, value in values.items()
    )
    return f"Evaluated at {', '.join(shown)}."


def place(cell: int, line: int) -> str:
    return f"cell {cell}, line {line}" if cell else f"line {line}"


def trace(fault: Fault) -> list[str]:
    """The student's own frames, outermost first."""
    lines = []
    for frame, _ in groupby(fault.frames):
        file = "" if frame.file == label_of(0) or "ipykernel" in frame.file else f"{PurePath(frame.file).name}, "
        function = "" if frame.function.startswith("<") else f", in {frame.function}"
        lines.append(f"  {file}line {frame.line}{function}:  {frame.source}")
    return lines
