"""An instructor's ordinary pytest functions, run on the trusted side against a student's worker."""

import inspect
import tempfile
import traceback
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from chainrule.judge.verdict import not_graded, not_started, verdict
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


class UnknownFixture(Exception):
    """The test needs something that only a pytest run has."""


def _arguments(function: Any, suite: dict[str, Any], known: dict[str, Any], stack: ExitStack) -> dict[str, Any]:
    """Resolve `student`, `tmp_path`, parameters and the suite's own fixtures."""
    parameters = inspect.signature(function).parameters.values()
    names = [parameter.name for parameter in parameters if parameter.default is parameter.empty]
    for name in (name for name in names if name not in known):
        fixture = getattr(suite.get(name), "__wrapped__", None)
        if fixture and inspect.isgeneratorfunction(fixture):
            known[name] = stack.enter_context(contextmanager(fixture)(**_arguments(fixture, suite, known, stack)))
        elif fixture:
            known[name] = fixture(**_arguments(fixture, suite, known, stack))
        elif name == "tmp_path":
            known[name] = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        else:
            raise UnknownFixture(name)
    return {name: known[name] for name in names}


def _headline(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).strip()}".removesuffix(": ")


def run_pytest_function(test: PytestFunction, session: Session) -> ExerciseResult:
    from unittest import SkipTest

    import pytest

    suite = inspect.unwrap(test.function).__globals__
    try:
        for parameters in test.parameters:
            with ExitStack() as stack:
                test.function(**_arguments(test.function, suite, {"student": Student(session), **parameters}, stack))
    except UnknownFixture as error:
        advice = "A test can use `student`, `tmp_path` and fixtures in its own file."
        return not_graded(test, f"the suite has no fixture `{error}`. {advice}")
    except (pytest.skip.Exception, pytest.xfail.Exception, pytest.exit.Exception, SkipTest, SystemExit) as error:
        return not_graded(test, f"the test stopped without a verdict. {_headline(error)}")
    except NotImplementedError:
        return not_started(test)
    except (Exception, pytest.fail.Exception) as error:
        # One that comes from the worker has no name.
        if isinstance(error, ImportError) and error.name:
            return not_graded(test, f"the test needs `{error.name}`, which is not installed here.")
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f"  {frame.line}" for frame in frames if frame.filename == suite.get("__file__")]
        return verdict(test, 0, None, _headline(error), *lines)
    return verdict(test, 1)
