"""The results folder: a record and a page per student, so that an interrupted run loses nothing."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from chainrule.course import ENGINE
from chainrule.files import digest, digest_files, write_whole
from chainrule.report.html import feedback_page
from chainrule.report.table import scores_csv
from chainrule.result import RESULTS_VERSION, Result, Results


class Record(msgspec.Struct):
    version: int
    digest: str
    """Of the work, and of everything that judged it."""
    result: Result


def engine_digest() -> str:
    code = [path for pattern in ("*.py", "*.html") for path in ENGINE.rglob(pattern)]
    return digest([digest_files(code), np.__version__, sys.version])


@dataclass(frozen=True)
class Store:
    folder: Path

    def page(self, student: str) -> Path:
        return self.folder / "feedback" / f"{student}.html"

    def _record(self, student: str) -> Path:
        return self.folder / "records" / f"{student}.json"

    @contextmanager
    def lock(self) -> Iterator[None]:
        """A second run into the same folder waits for the first."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / ".lock").open("w") as file:
            if sys.platform != "win32":
                import fcntl

                fcntl.lockf(file, fcntl.LOCK_EX)
            yield

    def recall(self, student: str, digest: str) -> Result | None:
        try:
            record = msgspec.json.decode(self._record(student).read_bytes(), type=Record)
        except (FileNotFoundError, msgspec.DecodeError):
            return None
        settled = record.digest == digest and record.result.status != "not_graded"
        return record.result if settled and self.page(student).exists() else None

    def keep(self, assignment: str, result: Result, digest: str) -> None:
        # The record goes last, since it vouches for the page.
        self._record(result.student).unlink(missing_ok=True)
        write_whole(self.page(result.student), feedback_page(assignment, result))
        write_whole(self._record(result.student), msgspec.json.encode(Record(RESULTS_VERSION, digest, result)))

    def finish(self, results: Results) -> None:
        write_whole(self.folder / "results.json", msgspec.json.encode(results))
        write_whole(self.folder / "grades.csv", scores_csv(results))
