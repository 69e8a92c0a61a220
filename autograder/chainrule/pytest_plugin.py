"""Makes a suite's exercises pytest items. Every pytest run loads this, so the engine is imported on demand."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from chainrule.judge.scoring import Scorer

_SCORERS = pytest.StashKey[dict[Path, "Scorer"]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("chainrule").addoption(
        "--work", type=Path, help="the notebook or .py file to check (default: the work beside the suite)"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "points(n): what a plain test in a chainrule suite is worth")


def _scorer(config: pytest.Config, suite: Path) -> "Scorer":
    from chainrule.errors import UserError
    from chainrule.judge.scoring import Scorer, score_copies
    from chainrule.sandbox.local import Local
    from chainrule.student.checking import public_criteria
    from chainrule.student.locate import open_own_work, own_assignment

    scorers = config.stash.setdefault(_SCORERS, {})
    if suite not in scorers:
        if (assignment := own_assignment(suite.parent)) is None:
            pytest.fail(f"{suite.parent} has no key.json, or its name has changed.", pytrace=False)
        try:
            config.add_cleanup((opened := ExitStack()).close)
            _, work = opened.enter_context(open_own_work(config.getoption("work") or suite.parent, assignment.id))
            criteria = public_criteria(assignment)
        except UserError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        launcher = Local(assignment.suite, criteria.limits)
        scorers[suite] = score_copies(criteria, work, launcher)[0] if work.others else Scorer(criteria, work, launcher)
    return scorers[suite]


class ExerciseItem(pytest.Item):
    def runtest(self) -> None:
        from chainrule.report.terminal import exercise_text

        (result,) = _scorer(self.config, self.path).results([self.name.removeprefix("test_")])
        self.user_properties += [("score", result.score), ("max_score", result.max_score)]
        if result.status != "passed":
            pytest.fail(exercise_text(result), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def pytest_pycollect_makeitem(collector: pytest.Module, name: str, obj: object) -> ExerciseItem | None:
    declare = sys.modules.get("chainrule.suite.declare")
    if declare and isinstance(obj, declare.Exercise) and name.startswith("test"):
        return ExerciseItem.from_parent(collector, name=name)
    return None


@pytest.fixture
def student(request: pytest.FixtureRequest) -> Iterator[Any]:
    """The student's code, in a worker process: `student.relu(Z)`."""
    from chainrule.judge.answers import answers_of
    from chainrule.judge.pytest_functions import Student

    with _scorer(request.config, request.path).once(answers_of).session([request.node.originalname]) as session:
        session.begin()
        yield Student(session)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Any:
    if "chainrule.sandbox.session" not in sys.modules:
        return (yield)
    from chainrule.sandbox.session import Stopped

    try:
        return (yield)
    except Stopped as stop:
        pytest.fail("Your code timed out." if stop.reason == "time" else "Your code crashed.", pytrace=False)
