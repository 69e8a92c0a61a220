"""What a grader needs to know about the thing that it grades, and that for a lesson."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, Protocol

from chainrule.authoring.manifest import require_built
from chainrule.course import Course, Limits, Source, pick_assignment
from chainrule.files import digest
from chainrule.gradebook.cells.choices import taught_cells
from chainrule.gradebook.cells.items import lesson_items, load_criteria, run_lesson
from chainrule.gradebook.cells.lesson import lesson_source, public_source
from chainrule.gradebook.cells.restore import Restored
from chainrule.gradebook.cells.running import modules_for
from chainrule.gradebook.cells.source import SourceNotebook
from chainrule.judge.criteria import Criteria
from chainrule.judge.scoring import score_copies
from chainrule.result import Result
from chainrule.sandbox.process import Launcher
from chainrule.sandbox.rights import WideRights
from chainrule.submission.cells import read_cells
from chainrule.submission.find import Submission
from chainrule.submission.work import open_work
from chainrule.suite.key import asked_elsewhere
from chainrule.suite.reference import draw_entry, load_reference, load_solution


@dataclass(frozen=True, kw_only=True)
class JobSpec:
    max_score: float
    cases: Literal["public", "public and hidden"]
    cache_key: str
    """Changes with whatever bears on a result besides the terms, such as the seed or a lesson's prose."""
    limits: Limits
    secrets: tuple[Path, ...] = ()
    """What a worker must not read, besides the submissions and the results."""
    suites: tuple[Path, ...] = ()
    modules: tuple[str, ...] = ()
    """These and the suites are loaded once, for all workers. They must hold no answers."""
    rights: WideRights | None = None


@dataclass(frozen=True)
class Examined:
    result: Result
    notebooks: Restored


class Job(Protocol):
    @property
    def spec(self) -> JobSpec: ...

    @property
    def templates(self) -> list[SourceNotebook]:
        """The notebooks that nbgrader can show the work in."""

    def examine(self, submission: Submission, launcher: Launcher) -> Examined:
        """May raise `Unreadable`."""


@dataclass(frozen=True)
class AssignmentJob:
    spec: JobSpec
    criteria: Criteria
    notebook: SourceNotebook | None

    @property
    def templates(self) -> list[SourceNotebook]:
        return [self.notebook] if self.notebook else []

    def examine(self, submission: Submission, launcher: Launcher) -> Examined:
        elsewhere = partial(asked_elsewhere, self.criteria.suite.path.parent)
        with open_work(submission, self.criteria.names, elsewhere) as work:
            scorer, result = score_copies(self.criteria, work, launcher, submission.student)
            return Examined(result, {notebook: scorer.once(run_lesson, notebook) for notebook in self.templates})


def assignment_job(id: str, course: Course | None, seed: str | None = None) -> AssignmentJob:
    """With the assignment's source at hand, hidden cases are drawn under `seed`, or the course's own."""
    assignment = pick_assignment(id, course.root / "assignments" if course else None)
    criteria = load_criteria(assignment, course.settings.limits if course else None)
    if course and (source := Source(assignment.id, course.root / "source" / assignment.id)).lesson.is_file():
        require_built(course, source)
        seed = seed or course.seed()
        exercises = criteria.suite.exercises
        criteria.reference = reference = load_reference(source, exercises, load_solution(course, source))
        criteria.hidden = {
            name: draw_entry(course, exercise, reference.answers[name], seed) for name, exercise in exercises.items()
        }
        given = read_cells(assignment.notebook) if assignment.notebook.is_file() else []
        notebook: SourceNotebook | None = lesson_source(source, criteria.suite, taught_cells(course, source), given)
        criteria.items = lesson_items(criteria.suite, notebook)
    else:
        notebook = public_source(assignment, criteria.suite)
    notebooks = [notebook] if notebook else []
    spec = JobSpec(
        max_score=criteria.points,
        cases="public and hidden" if criteria.hidden is not None else "public",
        cache_key=digest([seed or "", *(notebook.digest for notebook in notebooks)]),
        limits=criteria.limits,
        secrets=course.secrets if course else (),
        suites=(assignment.suite,),
        modules=criteria.suite.modules + modules_for(notebooks),
    )
    return AssignmentJob(spec, criteria, notebook)
