"""The verdict on a submission. Every interface renders this, and `--json` prints it."""

from typing import Literal

import msgspec
from msgspec import Struct

RESULTS_VERSION = 1

Status = Literal["passed", "failed", "not_started", "blocked", "not_graded"]


class Flag(Struct, frozen=True):
    """A reason for staff to look at a submission."""

    kind: str
    text: str
    audience: Literal["everyone", "staff"] = "everyone"
    """The student must not see one that names a classmate."""

    def __str__(self) -> str:
        return f"For staff: {self.text}" if self.audience == "staff" else self.text


class SharedTrait(Struct, frozen=True):
    kind: str
    item: str
    """The exercise or question."""


class Match(Struct, frozen=True):
    """Evidence of copying, for staff alone."""

    student: str | None
    """None stands for the reference solution."""
    strength: float
    """The natural logarithm of how much likelier the likeness is under copying than by chance."""
    shared: list[SharedTrait]
    text: str


class Comparison(Struct):
    """A small part of a wrong array, beside the same part of the right one. Numbers are text, since JSON has no NaN."""

    title: str
    yours: list[list[str]]
    expected: list[list[str]]
    wrong: list[list[bool]]
    """Which elements differ. Empty if the shapes do."""


class ExerciseResult(Struct, kw_only=True):
    name: str
    status: Status
    score: float
    max_score: float
    mistake: str | None = None
    """The id of the cause, if one was identified."""
    message: str = ""
    """The cause on the first line, and the evidence below it."""
    blank: bool = False
    """The stub is as it was handed out, so that the message adds nothing to the status."""
    graded_with: list[str] = []
    """The earlier exercises whose references stood in for the student's own."""
    comparison: Comparison | None = None
    advice: list[str] = []
    """Remarks that cost no points."""
    code: str = ""
    """The student's definition, which starts at `line` of `cell` (0 in a .py file)."""
    cell: int = 0
    line: int = 0


class Result(Struct, kw_only=True):
    student: str
    file: str
    status: Literal["graded", "unreadable", "not_graded"]
    score: float | None
    max_score: float
    message: str = ""
    flags: list[Flag] = []
    exercises: list[ExerciseResult] = []
    written: dict[str, str] = {}
    """A digest of each answer that a person marks, or "" if there is no answer."""
    matches: list[Match] = []
    """Filled in for the views of a whole class, and never stored in a record."""

    @property
    def passed(self) -> bool:
        return self.status == "graded" and all(test.status == "passed" for test in self.exercises)

    @property
    def started(self) -> bool:
        """Work that could not be graded counts as started."""
        return self.status != "graded" or any(test.status != "not_started" for test in self.exercises)

    def _reasons(self, flags: list[Flag]) -> list[str]:
        texts = list(map(str, flags))
        return texts if self.status == "graded" else [self.message, *texts]

    @property
    def needs_human(self) -> list[str]:
        return self._reasons(self.flags)

    @property
    def notes_for_student(self) -> list[str]:
        return self._reasons([flag for flag in self.flags if flag.audience == "everyone"])


class Results(Struct, kw_only=True):
    version: int = RESULTS_VERSION
    assignment: str
    cases: Literal["public", "public and hidden"]
    submissions: list[Result]

    def as_json(self) -> bytes:
        """`flags` holds each flag's sentence, and `flag_details` its fields."""
        tree = msgspec.to_builtins(self)
        for stored, result in zip(tree["submissions"], self.submissions):
            stored.update(flags=list(map(str, result.flags)), flag_details=stored["flags"])
        return msgspec.json.encode(tree) + b"\n"
