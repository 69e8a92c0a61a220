"""Makes all that a lesson scores pytest items. Every pytest run loads this, so the engine is imported on demand."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from chainrule.judge.scoring import Scorer
    from chainrule.result import ExerciseResult

_SCORERS = pytest.StashKey[dict[Path, "Scorer"]]()
_SCORED = pytest.StashKey[dict[tuple[Path, str], "ExerciseResult | None"]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("chainrule").addoption(
        "--work", type=Path, help="the notebook or .py file to check (default: the work beside the suite)"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "points(n): what a pytest function in a chainrule suite is worth")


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


def _score(item: pytest.Item, name: str) -> "ExerciseResult | None":
    """Points come from the same scorer as everywhere. Of a function's several runs, the first reports them."""
    scored = item.config.stash.setdefault(_SCORED, {})
    if (item.path, name) not in scored:
        scored[item.path, name] = result = next(iter(_scorer(item.config, item.path).results([name])), None)
        item.user_properties += [("score", result.score), ("max_score", result.max_score)] if result else []
    return scored[item.path, name]


class ScoredItem(pytest.Item):
    """An exercise, or an nbgrader cell of the lesson."""

    def __init__(self, *, scored: str, **options: Any) -> None:
        super().__init__(**options)
        self._scored = scored

    def runtest(self) -> None:
        from chainrule.report.terminal import exercise_text

        if (result := _score(self, self._scored)) and result.status != "passed":
            pytest.fail(exercise_text(result), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class SuiteModule(pytest.Module):
    def collect(self) -> list[pytest.Item | pytest.Collector]:
        from chainrule.errors import UserError
        from chainrule.student.checking import public_criteria
        from chainrule.student.locate import own_assignment

        assignment = own_assignment(self.path.parent)
        if assignment is None or assignment.suite.name != self.path.name:
            return list(super().collect())
        try:
            criteria = public_criteria(assignment)
        except UserError as error:
            raise self.CollectError(str(error)) from None
        cells = [item.name for item in criteria.items[len(criteria.suite.tests) :]]
        return [*super().collect(), *(ScoredItem.from_parent(self, name=name, scored=name) for name in cells)]


def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> SuiteModule | None:
    # Another project's tests can lie beside a key.json too.
    if module_path.with_name("key.json").is_file() and b"points" in module_path.read_bytes():
        return SuiteModule.from_parent(parent, path=module_path)
    return None


def pytest_pycollect_makeitem(collector: pytest.Module, name: str, obj: object) -> ScoredItem | None:
    declare = sys.modules.get("chainrule.suite.declare")
    if declare and isinstance(obj, declare.Exercise):
        return ScoredItem.from_parent(collector, name=name, scored=obj.name)
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    """A test that would skip, or end the run, is an error of its own and no more."""
    if isinstance(item, pytest.Function) and isinstance(item.parent, SuiteModule) and item.get_closest_marker("points"):
        result = _score(item, item.originalname)
        if result and result.status == "not_graded":
            pytest.fail(result.message, pytrace=False)


@pytest.fixture
def student(request: pytest.FixtureRequest) -> Iterator[Any]:
    """The student's code, in a worker process: `student.relu(Z)`."""
    from chainrule.judge.answers import answers_of
    from chainrule.judge.pytest_functions import Student

    answers = _scorer(request.config, request.path).once(answers_of)
    with answers.best_version(request.node.originalname).session([request.node.originalname]) as session:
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
