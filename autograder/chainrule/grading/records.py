"""The one place where a grade lives: a record for each student, in the assignment's results folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from chainrule.errors import UserError
from chainrule.files import locked, write_whole
from chainrule.grading.traits import Trait
from chainrule.result import Result

RECORD_VERSION = 2


class GradedCell(Struct, frozen=True, array_like=True):
    """A cell with points, which a person can mark in the gradebook."""

    name: str
    """What a `Result` calls it."""
    notebook: str
    id: str
    points: float
    written: bool
    """No test scores it."""


class Record(Struct, kw_only=True):
    version: int = RECORD_VERSION
    assignment: str
    result: Result
    cells: list[GradedCell]
    cases: Literal["public", "public and hidden"]
    terms: str
    """A digest of what the work was judged against."""
    source: str | None
    """Where the work that was graded lies, if that is known."""
    work: dict[str, str]
    """A digest of it, and of the student's work in any other source that it took the place of."""
    traits: list[Trait] = []
    cache_key: str = ""
    """While this stays the same, grading again would give the same result."""
    dropped: bool = False

    @property
    def work_digest(self) -> str:
        """Of the work that was graded."""
        return self.work.get(self.source or "", "")

    @property
    def max_total(self) -> float:
        """With the written answers. `result.max_score` is without them."""
        return round(self.result.max_score + sum(cell.points for cell in self.cells if cell.written), 6)

    def automatic_scores(self) -> dict[str, float | None]:
        """By name. None is left to a person."""
        scores: dict[str, float | None] = {
            cell.name: 0.0 if self.result.written.get(cell.name) == "" else None for cell in self.cells
        }
        return scores | {
            test.name: None if test.status == "not_graded" else test.score for test in self.result.exercises
        }

    def answer_digests(self) -> dict[tuple[str, str], str]:
        """What a person's mark is a mark of, for each cell that no test has scored. By notebook and grade id."""
        scores = self.automatic_scores()
        return {
            (cell.notebook, cell.id): self.result.written.get(cell.name, self.work_digest)
            for cell in self.cells
            if cell.written or scores[cell.name] is None
        }


def record_without_work(assignment: str, student: str) -> Record:
    """To be dropped, which excuses a student who has no result."""
    result = Result(student=student, file="", status="not_graded", score=None, max_score=0)
    return Record(assignment=assignment, result=result, cells=[], cases="public", terms="", source=None, work={})


class _Versioned(Struct):
    version: int


@dataclass(frozen=True)
class ResultsFolder:
    """Everything here but the records is a view of them, and can be made again."""

    path: Path

    @property
    def records(self) -> Path:
        return self.path / "records"

    @property
    def json(self) -> Path:
        return self.path / "results.json"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def grades(self) -> Path:
        return self.path / "grades.csv"

    @property
    def log(self) -> Path:
        return self.path / "errors.log"

    @property
    def feedback(self) -> Path:
        return self.path / "feedback"

    @property
    def has_grades(self) -> bool:
        return self.json.exists() or any(self.records.glob("*.json"))

    def page(self, student: str) -> Path:
        return self.feedback / f"{student}.html"

    def record_file(self, student: str) -> Path:
        return self.records / f"{student}.json"

    def answers_file(self, student: str) -> Path:
        return self.path / "answers" / f"{student}.json"

    @contextmanager
    def lock(self) -> Iterator[None]:
        with locked(self.path):
            for folder in (self.path, self.records, self.feedback):
                for left_by_a_kill in folder.glob(".*.partial"):
                    left_by_a_kill.unlink()
            yield

    def save(self, record: Record) -> None:
        write_whole(self.record_file(record.result.student), msgspec.json.encode(record))

    def read(self, assignment: str) -> tuple[dict[str, Record], list[Path]]:
        """The records by student, and the files of older formats. A damaged one counts as work not yet graded."""
        records, older = {}, []
        for path in sorted(self.records.glob("*.json")):
            data = path.read_bytes()
            try:
                if (version := msgspec.json.decode(data, type=_Versioned).version) > RECORD_VERSION:
                    raise UserError(f"{path} has format {version}, which needs a newer chainrule.")
                if version < RECORD_VERSION:
                    older.append(path)
                elif (record := msgspec.json.decode(data, type=Record)).assignment == assignment:
                    records[record.result.student] = record
            except msgspec.DecodeError:
                continue
        return records, older
