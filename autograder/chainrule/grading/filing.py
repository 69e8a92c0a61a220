"""Grading submitted/, and filing the results where nbgrader expects them: in autograded/ and the gradebook."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from functools import cached_property
from pathlib import Path

import msgspec

from chainrule.course import Course
from chainrule.errors import Unreadable, UserError
from chainrule.files import digest, write_whole
from chainrule.gradebook.autograded import notebook_bytes
from chainrule.gradebook.cells.restore import RestoredCell, restore
from chainrule.gradebook.cells.source import SourceNotebook
from chainrule.gradebook.marks import read_marks
from chainrule.grading.job import Examined, JobSpec, NotebookJob
from chainrule.grading.store import Store, engine_digest
from chainrule.lms.dates import read_stamp
from chainrule.result import Flag, Result, Results
from chainrule.sandbox.process import Launcher
from chainrule.submission.find import Submission, files_of


class _Receipt(msgspec.Struct):
    """What was last written to the gradebook."""

    version: int = 1
    state: str = ""
    written: dict[str, dict[str, str]] = {}


def _written(notebooks: dict[SourceNotebook, list[RestoredCell]]) -> dict[str, str]:
    written = {}
    for template, cells in notebooks.items():
        for index, cell in enumerate(cells):
            if (slot := cell.slot) and slot.is_manual:
                # A task is done in cells of the student's own, anywhere in the notebook.
                answer = cells if slot.task else cells[index : index + 2]
                texts = [each.source for each in answer if each.own and (not each.slot or each.slot.solution)]
                nothing = not any(each.own for each in cells) if slot.task else cell.unanswered
                written[template.name_of(slot)] = "" if nothing else digest(texts)[:12]
    return written


@dataclass(frozen=True)
class Filing:
    """A job that also writes each student's folder in autograded/."""

    job: NotebookJob
    course: Course
    zone: tzinfo | None = None

    @cached_property
    def spec(self) -> JobSpec:
        spec = self.job.spec
        places = [self.course.folder(step) for step in ("submitted", "autograded")]
        return replace(spec, secrets=(*spec.secrets, *places))

    def _timestamp(self, submission: Submission) -> datetime | None:
        """In UTC, without a zone, as nbgrader stores it."""
        path = submission.path / "timestamp.txt"
        moment = None if path.is_symlink() else read_stamp(path, self.zone)
        return moment.replace(tzinfo=None) if moment else None

    def _notebook(self, student: str, template: SourceNotebook) -> Path:
        return self.course.folder("autograded", student, self.spec.id) / f"{template.name}.ipynb"

    def _write(self, submission: Submission, examined: Examined) -> None:
        folder, result = self.course.folder("autograded", submission.student, self.spec.id), examined.result
        if folder.exists():
            shutil.rmtree(folder)
        files = {}
        with suppress(Unreadable):
            found = [] if submission.path.is_symlink() else files_of(submission.path)
            files = {path.relative_to(submission.path): path for path in found if path.suffix != ".ipynb"}
        suite = {name for path in self.spec.suites for name in (path.name, "key.json")}
        # The rest are for the pages: a notebook's text can link to a picture beside it.
        for name, path in (files | self.job.templates[0].data).items():
            if not self.course.ignores(name) and str(name) not in suite:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with suppress(PermissionError, IsADirectoryError):
                    shutil.copyfile(path, folder / name)
        verdicts = {each.name: each for each in result.exercises}
        notice = "\n\n".join(f"**For staff to look at:** {reason}" for reason in result.needs_human)
        for template in self.job.templates:
            cells = examined.notebooks.get(template) or restore(template, [])
            write_whole(self._notebook(submission.student, template), notebook_bytes(template, cells, verdicts, notice))

    def grade(self, submission: Submission, launcher: Launcher) -> Result:
        examined = self.job.examine(submission, launcher)
        examined.result.written = _written(examined.notebooks)
        try:
            self._timestamp(submission)
        except UserError as error:
            examined.result.flags.append(Flag("bad-timestamp", str(error)))
        self._write(submission, examined)
        return examined.result

    def forget_unfiled(self, submissions: list[Submission], store: Store) -> None:
        """Call this before grading, so that deleting from autograded/ has that work graded again."""
        for student in (each.student for each in submissions):
            if not all(self._notebook(student, template).exists() for template in self.job.templates):
                store.forget(student)

    def _state(self, results: Results, submissions: list[Submission]) -> str:
        """Changes with anything that the gradebook should hold, and with the gradebook. Empty if that is unknown."""
        if not (self.course.db_file and self.course.db_file.exists()):
            return ""
        with self.course.db_file.open("rb") as file:
            header = file.read(100)  # It holds SQLite's count of transactions.
        stamps = [path.read_bytes() if (path := each.path / "timestamp.txt").is_file() else b"" for each in submissions]
        database: list[str | bytes] = [header, str(self.course.db_file.stat().st_mtime_ns)]
        return digest(
            [*database, *stamps, self.spec.digest, engine_digest(), *map(msgspec.json.encode, results.submissions)]
        )

    def finish(self, results: Results, found: list[Submission], store: Store, drop_marks: bool = False) -> None:
        """Write the gradebook, unless it is as the last run left it and there is nothing new."""
        folders = {each.student: each for each in found}
        submissions = [folders[result.student] for result in results.submissions]
        with store.lock():
            path, receipt = store.folder / "records" / "gradebook.receipt", _Receipt()
            with suppress(FileNotFoundError, msgspec.DecodeError):
                receipt = msgspec.json.decode(path.read_bytes(), type=_Receipt)
            if receipt.state and receipt.state == self._state(results, submissions):
                return
            from chainrule.gradebook.database import Filed, write_gradebook

            filed = []
            for submission, result in zip(submissions, results.submissions, strict=True):
                if result.status != "graded" and not (result.exercises or result.written):
                    self._write(submission, Examined(result, {}))
                timestamp = None
                with suppress(UserError):
                    timestamp = self._timestamp(submission)
                filed.append(Filed(result, timestamp, receipt.written.get(result.student)))
            write_gradebook(self.course, self.spec.id, self.job.templates, filed, drop_marks)
            if {"LateSubmissionPlugin", "AssignLatePenalties"} & self.course.nbgrader.keys():
                from chainrule.gradebook.hooks import assign_late_penalties

                assign_late_penalties(self.course, self.spec.id, [each.student for each in submissions])
            receipt.written |= {result.student: result.written for result in results.submissions}
            receipt.state = self._state(results, submissions)
            write_whole(path, msgspec.json.encode(receipt))

    def summary(self) -> str:
        if (path := self.course.db_file) is None:
            return "The gradebook is up to date."
        book = read_marks(path, self.spec.id)
        waiting = sum(bool(marks.pending) for marks in book.students.values()) if book else 0
        return f"Gradebook: {os.path.relpath(path)}" + f" ({waiting} to mark in formgrader)" * bool(waiting)
