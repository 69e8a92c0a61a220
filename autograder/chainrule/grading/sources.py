"""The places that work is graded from, and whether a record still speaks of the work and the terms as they are."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from chainrule.course import Course
from chainrule.errors import UserError
from chainrule.grading.records import Record, ResultsFolder
from chainrule.grading.terms import Terms
from chainrule.lms.filing import EARLIER
from chainrule.result import Flag
from chainrule.submission.find import Submission, open_submissions, printable, submission_digest

SUBMITTED = "submitted/"
"""nbgrader's folder, wherever the course keeps it. Any other source is named by a path, which never ends in /."""


def source_name(course: Course | None, path: Path) -> str:
    """One inside the course is named from there, so that it follows the course when that is copied or moved."""
    path = Path(os.path.abspath(path))  # noqa: PTH100
    path = path.parent.resolve() / path.name
    return printable(
        (path.relative_to(course.root) if course and path.is_relative_to(course.root) else path).as_posix()
    )


def _is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".xls", ".ods") and path.is_file()


@dataclass(frozen=True)
class Sources:
    terms: Terms
    folder: ResultsFolder
    _digests: dict[str, dict[str, str]] = field(default_factory=dict)

    @cached_property
    def is_class(self) -> bool:
        """A results folder elsewhere holds whoever was graded into it, and makes no claim to be the class."""
        course = self.terms.course
        return course is not None and self.folder.path.resolve() == course.graded(self.terms.id).resolve()

    def path(self, source: str) -> Path:
        course = self.terms.course
        if course is None:
            return Path(source)
        return course.folder("submitted") if source == SUBMITTED else course.root / source

    @contextmanager
    def open(self, source: str, strict: bool = True) -> Iterator[list[Submission]]:
        """Raises `UserError` if it is not there, or if it is a sheet with a bad cell and this is `strict`."""
        if source == SUBMITTED:
            found = self.terms.course.submitted(self.terms.id) if self.terms.course else {}
            submissions = [Submission(printable(student), path) for student, path in found.items()]
            # A folder with nothing but a time in it dates work that is graded from elsewhere.
            yield [work for work in submissions if os.listdir(work.path) != ["timestamp.txt"]]  # noqa: PTH208
        elif self.terms.course and self.terms.kind == "exam" and _is_table(self.path(source)):
            from chainrule.exams.paper import load_papers
            from chainrule.exams.sheet import typed_scripts

            papers = load_papers(self.terms.course.issued_file(self.terms.id))
            with tempfile.TemporaryDirectory(prefix="chainrule-") as folder:
                submissions = []
                for student, script in typed_scripts(self.path(source), papers, strict):
                    submissions.append(Submission(student, Path(folder, f"{student}.py")))
                    submissions[-1].path.write_bytes(script.encode())
                yield submissions
        else:
            notebooks, results = self.terms.notebooks, self.folder.path.resolve()
            asked = [name for notebook in notebooks for cell in notebook.roles for name in (cell.id, *cell.defines)]
            path, names = self.path(source), [notebook.name for notebook in notebooks]
            with open_submissions(path, self.terms.id, names, asked) as works:
                if works and works[0].path == path and results.is_relative_to(path.resolve()):
                    raise UserError(f"{path.resolve()} is one student's work. Give an --out that is outside it.")
                yield [work for work in works if not results.is_relative_to(work.path.resolve())]

    def note(self, source: str, submissions: list[Submission]) -> None:
        self._digests[source] = {work.student: submission_digest(work) for work in submissions}

    def digests(self, source: str) -> dict[str, str]:
        """Each student's work there. Grades outlive a source that has been deleted."""
        if source not in self._digests:
            try:
                with self.open(source, strict=False) as submissions:
                    self.note(source, submissions)
            except UserError:
                self._digests[source] = {}
        return self._digests[source]

    def _is_for_another_assignment(self, student: str, source: str) -> bool:
        """An instructor may unpack each week's work into the same folder."""
        course, work = self.terms.course, self.digests(source)[student].encode()
        others = course.graded().glob("*/records") if course and source != SUBMITTED else ()
        files = (
            ResultsFolder(path.parent).record_file(student) for path in others if path.parent.name != self.terms.id
        )
        return any(file.is_file() and work in file.read_bytes() for file in files)

    def is_unseen(self, student: str, source: str, record: Record | None) -> bool:
        """Whether the source holds work of this student's that their record does not know."""
        work = self.digests(source).get(student)
        known = work is None or (record is not None and work == record.work.get(source))
        return not known and not self._is_for_another_assignment(student, source)

    def counts(self, record: Record) -> bool:
        """Not if its student was dropped, or if `collect` has since filed its work under another id."""
        student = record.result.student
        if record.dropped or record.source not in (SUBMITTED, None) or student in self.digests(SUBMITTED):
            return not record.dropped
        return not (self.is_class and (self.path(SUBMITTED) / EARLIER / student / self.terms.id).exists())

    def outdated(self, record: Record) -> Flag | None:
        """Why the record's result no longer stands, if it does not."""
        student = record.result.student
        for source in dict.fromkeys([*record.work, SUBMITTED]):
            if self.is_unseen(student, source, record):
                return Flag("work-changed", f"The work in {source} has changed since it was graded. Grade it again.")
        if self.terms.digest(student) not in (None, record.terms):
            again = f"Grade {record.source or 'it'} again."
            return Flag("terms-changed", f"The assignment has changed since this was graded. {again}")
        return None
