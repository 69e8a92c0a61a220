"""Running a suite file, and collecting what it declares."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from chainrule.errors import UserError
from chainrule.suite.declare import Exercise


@dataclass(frozen=True)
class PytestFunction:
    """An ordinary pytest function with a `points` mark."""

    name: str
    points: float
    function: Callable[..., Any]


@dataclass(frozen=True)
class Suite:
    path: Path
    tests: dict[str, Exercise | PytestFunction]

    @property
    def exercises(self) -> dict[str, Exercise]:
        return {name: test for name, test in self.tests.items() if isinstance(test, Exercise)}

    @property
    def modules(self) -> tuple[str, ...]:
        """What every worker will need. SymPy imports the second on its first sum, which takes 30 ms."""
        return ("sympy", "sympy.tensor.tensor") * any(exercise.value for exercise in self.exercises.values())

    @property
    def points(self) -> float:
        return sum(test.points for test in self.tests.values())


def run_module(name: str, path: Path, source: str | None = None) -> ModuleType:
    """Import a file under `name`, afresh, and without leaving a __pycache__ beside it."""
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    exec(compile(path.read_bytes() if source is None else source, path, "exec"), vars(module))
    return module


def load_suite(path: Path) -> Suite:
    # Keys refer to the suite's helper functions through this module name.
    module = run_module(f"chainrule_{path.stem}", path)
    tests: dict[str, Exercise | PytestFunction] = {}
    for name, value in vars(module).items():
        if isinstance(value, Exercise):
            tests[value.name] = value
        elif isinstance(value, FunctionType) and name.startswith("test"):
            marks = [mark for mark in getattr(value, "pytestmark", []) if mark.name == "points"]
            if not marks:
                raise UserError(f"{path}: {name} needs @exercise(...) or @pytest.mark.points(...).")
            tests[name] = PytestFunction(name, float(marks[0].args[0]), value)
    return Suite(path, tests)
