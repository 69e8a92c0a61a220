"""An instructor's ordinary pytest functions, run on the trusted side against a student's worker."""

import inspect
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from chainrule.judge.verdict import not_started, verdict
from chainrule.result import ExerciseResult
from chainrule.sandbox.session import Session
from chainrule.suite.load import PytestFunction


class Student:
    """The `student` fixture: `student.relu(Z)` calls the student's function in the worker."""

    def __init__(self, session: Session) -> None:
        self.__session = session

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self.__session.fetch(name)


class Unsupported(Exception):
    """The test needs something that only a pytest run has."""


def _parameter_sets(test: PytestFunction) -> Iterator[dict[str, Any]]:
    def rows(names: Any, values: Any, *_: Any) -> Iterator[dict[str, Any]]:
        names = names.replace(",", " ").split() if isinstance(names, str) else names
        for row in values:
            yield dict(zip(names, row.values if hasattr(row, "marks") else row if len(names) > 1 else [row]))

    marks = [mark for mark in getattr(test.function, "pytestmark", []) if mark.name == "parametrize"]
    for combination in product(*(rows(*mark.args) for mark in marks)):
        yield {name: value for row in combination for name, value in row.items()}


def _arguments(function: Any, known: dict[str, Any], stack: ExitStack) -> dict[str, Any]:
    """Resolve `student`, `tmp_path`, parameters and the suite's own fixtures."""
    names = [
        name
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.default is parameter.empty
    ]
    for name in names:
        if name in known:
            continue
        fixture = getattr(function.__globals__.get(name), "__wrapped__", None)
        if fixture and inspect.isgeneratorfunction(fixture):
            known[name] = stack.enter_context(contextmanager(fixture)(**_arguments(fixture, known, stack)))
        elif fixture:
            known[name] = fixture(**_arguments(fixture, known, stack))
        elif name == "tmp_path":
            known[name] = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        else:
            raise Unsupported(f"the fixture `{name}` is not defined in the suite")
    return {name: known[name] for name in names}


def run_pytest_function(test: PytestFunction, session: Session) -> ExerciseResult:
    from pytest import fail

    try:
        for parameters in _parameter_sets(test):
            with ExitStack() as stack:
                test.function(**_arguments(test.function, {"student": Student(session), **parameters}, stack))
    except Unsupported:
        raise
    except (Exception, fail.Exception) as error:
        own = test.function.__code__.co_filename
        lines = [f"  {frame.line}" for frame in traceback.extract_tb(error.__traceback__) if frame.filename == own]
        if isinstance(error, NotImplementedError):
            return not_started(test)
        return verdict(test, 0, None, f"{type(error).__name__}: {str(error).strip()}".removesuffix(": "), *lines)
    return verdict(test, 1)
