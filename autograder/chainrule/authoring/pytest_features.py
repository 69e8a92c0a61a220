"""What pytest can do but the grader cannot. `build` refuses it, so that points count the same everywhere."""

import inspect
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from chainrule.errors import UserError
from chainrule.suite.declare import Exercise
from chainrule.suite.load import PytestFunction, Suite, marks_of, module_name

_MARKS = {
    **dict.fromkeys(("skip", "skipif", "xfail"), "A test with points always runs: remove the mark, or the test."),
    "usefixtures": "Take the fixture as an argument instead.",
    "filterwarnings": "Use `warnings.catch_warnings` in the test instead.",
}
_HOOKS = re.compile(r"pytest_(plugins|generate_tests)|(setup|teardown)_(module|function)|(setUp|tearDown)Module")


def _is_async(function: Any) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)


def _function_faults(test: PytestFunction) -> Iterator[str]:
    marks = marks_of(test.function)
    if _is_async(test.function) or inspect.isgeneratorfunction(test.function):
        yield "is async or yields, so its body would never run. Write an ordinary function."
    if sum(mark.name == "points" for mark in marks) > 1:
        yield "has two `points` marks. Keep one."
    for mark in (mark for mark in marks if mark.name == "parametrize"):
        given = dict(zip(("argnames", "argvalues", "indirect"), mark.args)) | mark.kwargs
        if given.get("indirect"):
            yield "has indirect parameters. Pass the values themselves, and call a helper function on them."
        if any(getattr(row, "marks", ()) for row in given["argvalues"]):
            yield "has marks on its parameters. All of them count together: move that one to a test of its own."
    if not test.parameters:
        yield "has no parameters to run with, so every answer would pass."


def _faults(name: str, value: Any, suite: Suite) -> Iterator[str]:
    # The first name is that of pytest 8.4 and later.
    fixture = getattr(value, "_fixture_function_marker", None) or getattr(value, "_pytestfixturefunction", None)
    marks = marks_of(value.cases if isinstance(value, Exercise) else value)
    yield from (f"is marked {mark.name}. {_MARKS[mark.name]}" for mark in marks if mark.name in _MARKS)
    if isinstance(test := suite.tests.get(name), PytestFunction):
        yield from _function_faults(test)
    elif fixture:
        if fixture.autouse or fixture.params or fixture.name or fixture.scope != "function":
            yield "is a fixture with options. Use a bare @pytest.fixture, name it in each test, and parametrize those."
        if name == "student" or _is_async(value.__wrapped__):
            yield "cannot be a fixture: `student` is taken, and none can be async."
    elif name == "pytestmark":
        yield "marks the whole file. Put the marks on each test."
    elif _HOOKS.fullmatch(name):
        yield "is used by pytest alone. Use a fixture or `parametrize` instead."
    elif isinstance(value, type):
        has_points = any(isinstance(member, Exercise) or marks_of(member) for member in vars(value).values())
        is_collected = name.startswith("Test") or hasattr(value, "assertEqual")
        if marks or has_points or (is_collected and any(member.startswith("test") for member in dir(value))):
            yield "is a class of tests. Move each out to a function with @pytest.mark.points(...)."
    elif isinstance(value, Exercise):
        if marks:
            yield "is an exercise, which takes no pytest marks."
    elif (name.startswith("test") and callable(value)) or any(mark.name == "points" for mark in marks):
        yield "would not be scored. A test is a `def test...`, with either @exercise or pytest's marks above it."


def require_supported(suite: Suite) -> None:
    if (suite.path.parent / "conftest.py").exists():
        raise UserError(f"only pytest would read conftest.py. Move its fixtures into {suite.path.name}.")
    if re.search(rb"(?m)^[^\s#].*\bimportorskip\(", suite.path.read_bytes()):
        raise UserError(f"{suite.path.name}: importorskip could skip the whole file. Move it into the test.")
    for name, value in list(vars(sys.modules[module_name(suite.path)]).items()):
        # `from pytest import mark` brings an object that has every attribute.
        for fault in () if type(value).__name__ == "MarkGenerator" else _faults(name, value, suite):
            raise UserError(f"{suite.path.name}: {name} {fault}")
    if len(suite.tests) > len(suite.exercises):
        options = ["--collect-only", "-q", "-c", os.devnull, "--noconftest", "-pno:chainrule", "-pno:cacheprovider"]
        command = [sys.executable, "-B", "-m", "pytest", *options, "--rootdir=.", "-Wignore", suite.path.name]
        collected = subprocess.run(command, cwd=suite.path.parent, capture_output=True, text=True, errors="replace")
        if collected.returncode:
            raise UserError(f"pytest cannot collect {suite.path.name}:\n{collected.stdout[-1500:]}")
