"""What a batch needs to know about the thing that it grades."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, Protocol, runtime_checkable

from chainrule.authoring.manifest import require_built
from chainrule.course import Course, Limits, Source, pick_assignment
from chainrule.files import digest, digest_files
from chainrule.gradebook.cells.items import lesson_items, load_criteria, run_lesson
from chainrule.gradebook.cells.lesson import lesson_source, public_source
from chainrule.gradebook.cells.restore import RestoredCell
from chainrule.gradebook.cells.running import modules_for
from chainrule.gradebook.cells.source import SourceNotebook
from chainrule.judge.criteria import Criteria
from chainrule.judge.scoring import score_copies, score_work
from chainrule.result import Result
from chainrule.sandbox.process import Launcher
from chainrule.submission.cells import read_cells
from chainrule.submission.find import Submission, files_of
from chainrule.submission.work import Work, open_work
from chainrule.suite.key import asked_elsewhere
from chainrule.suite.reference import draw_entry, load_reference, load_solution


@dataclass(frozen=True, kw_only=True)
class JobSpec:
    id: str
    max_score: float
    cases: Literal["public", "public and hidden"]
    digest: str
    """Changes whenever the same work might get another grade."""
    limits: Limits
    secrets: tuple[Path, ...] = ()
    """What a worker must not read, besides the submissions and the results."""
    suites: tuple[Path, ...] = ()
    modules: tuple[str, ...] = ()
    """These and the suites are loaded once, for all workers. They must hold no answers."""
    notebooks: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()
    """The names of these two tell one student's files from a class's."""


class Job(Protocol):
    @property
    def spec(self) -> JobSpec: ...

    def grade(self, submission: Submission, launcher: Launcher) -> Result:
        """May raise `Unreadable`."""


@dataclass(frozen=True)
class Examined:
    result: Result
    notebooks: dict[SourceNotebook, list[RestoredCell]]
    """The student's version of each of the instructor's notebooks, restored and run."""


@runtime_checkable
class NotebookJob(Job, Protocol):
    """A job whose work nbgrader can show."""

    @property
    def templates(self) -> list[SourceNotebook]: ...

    def examine(self, submission: Submission, launcher: Launcher) -> Examined: ...


@dataclass(frozen=True)
class AssignmentJob:
    spec: JobSpec
    criteria: Criteria
    template: SourceNotebook | None

    @property
    def templates(self) -> list[SourceNotebook]:
        return [self.template] if self.template else []

    def _open(self, submission: Submission) -> AbstractContextManager[Work]:
        return open_work(submission, self.criteria.names, partial(asked_elsewhere, self.criteria.suite.path.parent))

    def grade(self, submission: Submission, launcher: Launcher) -> Result:
        with self._open(submission) as work:
            return score_work(self.criteria, work, launcher, submission.student)

    def examine(self, submission: Submission, launcher: Launcher) -> Examined:
        (template,) = self.templates
        with self._open(submission) as work:
            scorer, result = score_copies(self.criteria, work, launcher, submission.student)
            return Examined(result, {template: scorer.once(run_lesson, template)})


def assignment_job(name: str, course: Course | None, seed: str | None = None) -> AssignmentJob:
    """With the assignment's source at hand, hidden cases are drawn under `seed`, or the course's own."""
    assignment = pick_assignment(name, course.root / "assignments" if course else None)
    criteria = load_criteria(assignment, course.settings.limits if course else None)
    inputs = [digest_files([assignment.suite, assignment.key]), repr(criteria.limits)]
    if course and (source := Source(assignment.id, course.root / "source" / assignment.id)).lesson.is_file():
        require_built(course, source)
        seed = seed or course.seed()
        exercises = criteria.suite.exercises
        criteria.reference = reference = load_reference(source, exercises, load_solution(course, source))
        criteria.hidden = {n: draw_entry(course, each, reference.answers[n], seed) for n, each in exercises.items()}
        inputs += [seed, digest_files([*course.root.glob("solutions/*.py"), *files_of(source.private)])]
        given = read_cells(assignment.notebook) if assignment.notebook.is_file() else []
        template: SourceNotebook | None = lesson_source(source, criteria.suite, read_cells(source.notebook), given)
        criteria.items = lesson_items(criteria.suite, template)
    else:
        template = public_source(assignment, criteria.suite)
    templates = [template] if template else []
    inputs += [template.digest for template in templates]
    spec = JobSpec(
        id=assignment.id,
        max_score=criteria.points,
        cases="public and hidden" if criteria.hidden is not None else "public",
        digest=digest(inputs),
        limits=criteria.limits,
        secrets=course.secrets if course else (),
        suites=(assignment.suite,),
        questions=tuple(criteria.names),
        modules=criteria.suite.modules + modules_for(templates),
    )
    return AssignmentJob(spec, criteria, template)
