"""Running a suite file, and collecting what it declares."""

import math
import sys
import traceback
from collections import ChainMap
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import product
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from msgspec import Struct

from chainrule.errors import UserError
from chainrule.suite.declare import Exercise


class PytestFunction(Struct, frozen=True):
    """An ordinary pytest function with a `points` mark."""

    name: str
    points: float
    function: Callable[..., Any]
    parameters: list[dict[str, Any]]
    """It runs once with each of these."""


class Suite(Struct, frozen=True, dict=True):
    path: Path
    tests: dict[str, Exercise | PytestFunction]

    @cached_property
    def exercises(self) -> dict[str, Exercise]:
        return {name: test for name, test in self.tests.items() if isinstance(test, Exercise)}

    @property
    def modules(self) -> tuple[str, ...]:
        """What every worker will need. SymPy imports the second on its first sum, which takes 30 ms."""
        return ("sympy", "sympy.tensor.tensor") if any(exercise.value for exercise in self.exercises.values()) else ()

    @property
    def points(self) -> float:
        return sum(test.points for test in self.tests.values())


def run_module(name: str, path: Path, source: str | None = None) -> ModuleType:
    """Import a file under `name`, afresh, and without leaving a __pycache__ beside it."""
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    exec(compile(path.read_bytes() if source is None else source, path, "exec"), vars(module))
    return module


def place_of(error: Exception, function: object) -> str:
    """Where an error arose in the file that holds an author's function, as " at formulas.py, line 3"."""
    file = getattr(getattr(getattr(function, "func", function), "__code__", None), "co_filename", "")
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    return f" at {Path(file).name}, line {lines[-1]}" if lines else ""


def marks_of(value: Any) -> list[Any]:
    marks = getattr(value, "pytestmark", [])
    return marks if isinstance(marks, list) else [marks]


def _rows(argnames: Any, argvalues: Any, *_: Any, **__: Any) -> list[dict[str, Any]]:
    """What the arguments of one `parametrize` mark come to."""
    is_text = isinstance(argnames, str)
    names = argnames.replace(",", " ").split() if is_text else argnames
    is_bare = is_text and "," not in argnames
    return [dict(zip(names, row.values if hasattr(row, "marks") else [row] if is_bare else row)) for row in argvalues]


def _pytest_function(path: Path, name: str, function: FunctionType) -> PytestFunction:
    marks = marks_of(function)
    try:
        (points,) = next(mark.args for mark in marks if mark.name == "points")
        if not 0 <= float(points) < math.inf:
            raise ValueError
    except (StopIteration, TypeError, ValueError):
        advice = "needs @exercise(...), or @pytest.mark.points(2) with one number that is 0 or more"
        raise UserError(f"{path}: {name} {advice}.") from None
    try:
        tables = [_rows(*mark.args, **mark.kwargs) for mark in marks if mark.name == "parametrize"]
    except TypeError:
        raise UserError(f"{path}: {name} needs names, and a list of values that fit them, in `parametrize`.") from None
    return PytestFunction(name, float(points), function, [dict(ChainMap(*rows)) for rows in product(*tables)])


def set_points(namespace: dict[str, Any], points: dict[str, float | None]) -> None:
    """Change what a suite's tests are worth. None takes one out."""
    for variable, test in list(namespace.items()):
        name = test.name if isinstance(test, Exercise) else variable
        if name not in points or not (isinstance(test, Exercise) or variable.startswith("test")):
            continue
        if (worth := points[name]) is None:
            del namespace[variable]
        elif isinstance(test, Exercise):
            namespace[variable] = replace(test, points=float(worth))
        else:
            test.pytestmark = [mark for mark in marks_of(test) if mark.name != "points"]
            sys.modules["pytest"].mark.points(worth)(test)


def module_name(suite: Path) -> str:
    """Keys refer to a suite's helper functions through this name."""
    return f"chainrule_{suite.stem}"


def load_suite(path: Path) -> Suite:
    try:
        module = run_module(module_name(path), path)
    except BaseException as error:
        # Only a suite that has imported pytest can skip, and the others are spared that import.
        if (pytest := sys.modules.get("pytest")) and isinstance(error, pytest.skip.Exception | pytest.exit.Exception):
            raise UserError(f"{path} skips all its tests, so nothing can be graded: {error.msg}") from None
        raise
    tests: dict[str, Exercise | PytestFunction] = {}
    for name, value in vars(module).items():
        if isinstance(value, Exercise):
            tests[value.name] = value
        elif isinstance(value, FunctionType) and name.startswith("test"):
            tests[name] = _pytest_function(path, name, value)
    return Suite(path, tests)
