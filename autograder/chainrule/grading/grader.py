"""Grading one submission. A grader writes nothing and can be pickled, so any executor can run it."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from functools import cached_property
from io import StringIO
from pathlib import Path
from typing import Any, Literal

from chainrule.errors import Unreadable, fault_log
from chainrule.gradebook.folder import autograded_notebooks, written_digests
from chainrule.grading.answers import Answers, own_answers
from chainrule.grading.job import Examined, Job, assignment_job
from chainrule.grading.sandboxes import Sandbox, best_sandbox, wasm_launcher
from chainrule.grading.terms import Terms
from chainrule.grading.traits import Trait, student_traits
from chainrule.result import Flag, Result
from chainrule.sandbox.forkserver import ForkServer
from chainrule.sandbox.local import Local
from chainrule.sandbox.process import Launcher
from chainrule.sandbox.selftest import prove_confinement
from chainrule.submission.find import Submission


@dataclass(frozen=True)
class Graded:
    result: Result
    notebooks: dict[str, bytes] = field(default_factory=dict)
    """For autograded/, by name."""
    faults: str = ""
    """The tracebacks of our own exceptions."""
    traits: list[Trait] = field(default_factory=list)
    answers: Answers = field(default_factory=Answers)


@contextmanager
def _logged_faults() -> Iterator[StringIO]:
    fault_log().addHandler(handler := logging.StreamHandler(log := StringIO()))
    try:
        yield log
    finally:
        fault_log().removeHandler(handler)


@dataclass(frozen=True)
class Grader:
    terms: Terms
    confined: bool = True
    secrets: tuple[Path, ...] = ()
    """What a worker must not read, besides the course: the submissions and the results."""
    with_notebooks: bool = False
    seed: str | None = None
    """In place of the course's."""
    sandbox: Sandbox | None = None
    """The default is the best on the machine that grades."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process loads a job and starts workers of its own."""
        others = (getattr(self, option.name) for option in fields(self)[1:])
        return type(self), (Terms(self.terms.course, self.terms.id), *others)

    @cached_property
    def in_wasm(self) -> bool:
        return self.confined and (self.sandbox or best_sandbox()) == "wasm"

    @cached_property
    def job(self) -> Job:
        course, id = self.terms.course, self.terms.id
        if course and self.terms.kind == "exam":
            from chainrule.grading.exam_job import ExamJob

            return ExamJob(course, id)
        if course and self.terms.kind == "nbgrader":
            from chainrule.grading.nbgrader_job import nbgrader_job

            return nbgrader_job(course, id)
        return assignment_job(id, course, self.seed)

    @cached_property
    def launcher(self) -> Launcher:
        """Started in each process, when it first has something to grade."""
        spec = self.job.spec
        if sys.platform == "win32" and not self.confined:
            return Local(next(iter(spec.suites), None), spec.limits, on_a_copy=True)
        secrets = [*spec.secrets, *self.secrets]
        if self.in_wasm:
            return wasm_launcher(self.terms, self.job, secrets)
        server = ForkServer(
            spec.limits,
            confined=self.confined,
            secrets=secrets,
            suites=spec.suites,
            modules=spec.modules,
            rights=spec.rights,
        )
        if self.confined:
            prove_confinement(server, secrets)
        return server

    def _graded(self, examined: Examined, faults: str = "") -> Graded:
        result = examined.result
        result.written = written_digests(examined.notebooks)
        if result.exercises and not result.started and self.terms.kind != "nbgrader":
            text = f"Nothing in {result.file} is started. It may be the wrong file, or an unsaved one."
            result.flags.append(Flag("nothing-started", text))
        notebooks = self.job.templates if self.with_notebooks else []
        autograded = autograded_notebooks(notebooks, examined.notebooks, result)
        traits = student_traits(result, examined.notebooks)
        return Graded(result, autograded, faults, traits, own_answers(examined.notebooks))

    def without_score(
        self, submission: Submission, status: Literal["unreadable", "not_graded"], message: str, faults: str = ""
    ) -> Graded:
        student, file, points = submission.student, submission.path.name, self.job.spec.max_score
        result = Result(student=student, file=file, status=status, score=None, max_score=points, message=message)
        return self._graded(Examined(result, {}), faults)

    def grade_one(self, submission: Submission) -> Graded:
        """Only a failure to confine gets past this."""
        launcher = self.launcher
        with _logged_faults() as log:
            try:
                examined = self.job.examine(submission, launcher)
                return self._graded(examined, log.getvalue())
            except Unreadable as error:
                return self.without_score(submission, "unreadable", str(error))
            except Exception as error:
                fault_log().exception("The submission was not graded.")
                reason = f"Not graded, because the grader failed: {type(error).__name__}: {error}"
                return self.without_score(submission, "not_graded", reason, log.getvalue())
