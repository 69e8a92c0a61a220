"""Grading what has changed in one source, and keeping each result as soon as it is known."""

import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from chainrule.course import ENGINE
from chainrule.files import digest, digest_files
from chainrule.gradebook.folder import write_autograded
from chainrule.grading.answers import keep_answers
from chainrule.grading.executor import grade_locally
from chainrule.grading.grader import Graded, Grader
from chainrule.grading.records import GradedCell, Record
from chainrule.grading.sources import SUBMITTED, Sources
from chainrule.grading.terms import graded_cells
from chainrule.result import Result
from chainrule.submission.find import Submission

Executor = Callable[[Grader, list[Submission]], Generator[Graded, None, None]]


def engine_digest() -> str:
    code = [path for pattern in ("*.py", "*.html", "*.js", "*.txt") for path in ENGINE.rglob(pattern)]
    return digest([digest_files(code), np.__version__, sys.version])


@dataclass(frozen=True)
class Batch:
    grader: Grader
    sources: Sources
    source: str
    records: dict[str, Record]
    """The whole class's, which grading brings up to date."""

    @cached_property
    def _cells(self) -> list[GradedCell]:
        return graded_cells(self.grader.job.templates)

    def _cells_of(self, result: Result) -> list[GradedCell]:
        """An exam has no notebook, and each paper has parts of its own."""
        parts = getattr(self.grader.job, "parts", None)
        return parts(result) if parts else self._cells

    @cached_property
    def _setup(self) -> str:
        grader = self.grader
        options = grader.confined, grader.in_wasm, grader.with_notebooks
        return digest([engine_digest(), grader.job.spec.cache_key, repr(options)])

    def _cache_key(self, student: str) -> str:
        work = self.sources.digests(self.source)[student]
        return digest([self._setup, self.grader.terms.digest(student) or "", self.source, work])

    def _work(self, student: str) -> dict[str, str]:
        """For `Record.work`: the digest of the student's work in each source that has had some."""
        earlier = self.records[student].work if student in self.records else {}
        sources = dict.fromkeys([*earlier, SUBMITTED, self.source])
        return {source: work for source in sources if (work := self.sources.digests(source).get(student))}

    def _autograded(self, student: str) -> list[Path]:
        terms = self.grader.terms
        if not (self.grader.with_notebooks and terms.course):
            return []
        folder = terms.course.folder("autograded", student, terms.id)
        return [folder / f"{notebook.name}.ipynb" for notebook in self.grader.job.templates]

    def _is_cached(self, student: str) -> bool:
        record = self.records.get(student)
        if not record or record.dropped or record.result.status == "not_graded":
            return False
        same = (record.cache_key, record.work) == (self._cache_key(student), self._work(student))
        return same and all(path.exists() for path in self._autograded(student))

    def _keep(self, submission: Submission, graded: Graded) -> None:
        student, folder, terms = submission.student, self.sources.folder, self.grader.terms
        record = Record(
            assignment=terms.id,
            result=graded.result,
            cells=self._cells_of(graded.result),
            cases=self.grader.job.spec.cases,
            terms=terms.digest(student) or "",
            source=self.source,
            work=self._work(student),
            traits=graded.traits,
            cache_key=self._cache_key(student),
        )
        # The views go first, so that after a kill none is taken for this record's.
        for view in (folder.page(student), *self._autograded(student)):
            view.unlink(missing_ok=True)
        keep_answers(folder.answers_file(student), graded.answers, record, submission)
        folder.save(record)
        self.records[student] = record
        if graded.faults:
            with folder.log.open("a", encoding="utf-8", errors="replace") as log:
                log.write(f"{student}: {graded.faults}\n")
        if graded.notebooks and terms.course:
            autograded = terms.course.folder("autograded", student, terms.id)
            write_autograded(terms.course, autograded, submission, graded.notebooks, self.grader.job.templates[0].data)

    def grade(
        self, submissions: list[Submission], executor: Executor = grade_locally, force: bool = False
    ) -> Iterator[Record]:
        """Call this with the results folder locked."""
        waiting = {}
        for submission in submissions:
            # Digests are taken before grading, so that an edit made meanwhile shows as a change.
            self._cache_key(submission.student)
            if force or not self._is_cached(submission.student):
                waiting[submission.student] = submission
            else:
                yield self.records[submission.student]
        if waiting:
            self.sources.folder.log.unlink(missing_ok=True)
            with closing(executor(self.grader, list(waiting.values()))) as results:
                for graded in results:
                    self._keep(waiting[graded.result.student], graded)
                    yield self.records[graded.result.student]
