"""Giving marks. Each is stored only if the work and its mark are still as the marker saw them."""

import getpass
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from sqlalchemy import bindparam, select

from chainrule.errors import UserError
from chainrule.files import digest
from chainrule.gradebook.marks import Mark, StudentMarks, marks_in
from chainrule.gradebook.models import tables
from chainrule.marking.classwork import Classwork, HandIn

MAX_COMMENT = 20_000
WORK_CHANGED = "This work has changed since it was shown."


class Conflict(UserError):
    """What the marker saw is no longer so."""


class State(Struct, frozen=True):
    """One cell of one hand-in, as a marker sees it."""

    version: str
    """A digest of the work, a dot, and a digest of its marks."""
    auto: float | None
    score: float | None
    """The mark, if it counts."""
    lapsed: float | None
    """A mark that was given for earlier work."""
    extra: float
    waiting: bool
    item: str | None
    comment: str
    marker: str
    via: str
    time: datetime | None


class Change(Struct, frozen=True):
    hand_in: str
    cell: str
    version: str
    score: float | None = None
    """None takes the mark away."""
    item: str | None = None
    comment: str = ""


@dataclass(frozen=True)
class Marker:
    name: str
    via: str = "page"


def login_name() -> str:
    with suppress(OSError, KeyError, ImportError):  # A container's user may have none.
        return getpass.getuser()
    return "Someone"


def now() -> datetime:
    """As nbgrader stores times."""
    return datetime.now(UTC).replace(tzinfo=None)


def log(connection: Any, marker: Marker, rows: Iterable[Mapping[str, Any]]) -> None:
    common = {"score": None, "comment": "", "item": None, "work": None, "marker": marker.name, "via": marker.via}
    connection.execute(tables().chainrule_history.insert(), [{**common, "time": now(), **row} for row in rows])


def store(connection: Any, marker: Marker, marks: Sequence[tuple[Mark, Mark]]) -> None:
    """Replace each first mark by the second."""
    if not marks:
        return
    t = tables()
    # Formgrader keeps no history, so its mark would be gone without trace.
    if theirs := [old for old, _ in marks if old.manual is not None and not old.via]:
        log(
            connection,
            Marker("", "formgrader"),
            ({"id": m.id, "score": m.manual, "comment": m.comment} for m in theirs),
        )
    news = [new for _, new in marks]
    rows = [{"id": m.id, "score": m.manual, "comment": m.comment, "item": m.item, "work": m.work} for m in news]
    log(connection, marker, rows)
    scores = [{"row": mark.id, "manual_score": mark.manual, "needs_manual_grade": mark.waiting} for mark in news]
    connection.execute(t.grade.update().where(t.grade.c.id == bindparam("row")), scores)
    if comments := [
        {"row": mark.comment_id, "manual_comment": mark.comment or None} for mark in news if mark.comment_id
    ]:
        connection.execute(t.comment.update().where(t.comment.c.id == bindparam("row")), comments)


@dataclass(frozen=True)
class Marks:
    """The marks of some hand-ins, within one transaction."""

    connection: Any
    classwork: Classwork
    students: dict[str, StudentMarks]

    @classmethod
    def read(cls, connection: Any, classwork: Classwork, hand_ins: Iterable[HandIn] | None = None) -> "Marks":
        only = None if hand_ins is None else {student for hand_in in hand_ins for student in hand_in.students}
        return cls(connection, classwork, marks_in(connection, classwork.id, only).students)

    def of(self, hand_in: HandIn, name: str) -> list[Mark]:
        """Each member's."""
        cell = hand_in.cells[name]
        try:
            return [self.students[student].cells[cell.notebook, cell.id] for student in hand_in.students]
        except KeyError:
            raise Conflict("This work has been taken out of the gradebook.") from None

    def state(self, hand_in: HandIn, name: str) -> State:
        cell, auto, marks = hand_in.cells[name], hand_in.automatic[name], self.of(hand_in, name)
        answer = hand_in.answer_digests.get((cell.notebook, cell.id))
        given = [mark for mark in marks if mark.manual is not None]
        counting = [mark for mark in given if mark.counts_for(auto, answer, hand_in.digest)]
        mark = (counting or given or marks)[0]
        score, lapsed = (mark.manual, None) if counting else (None, mark.manual)
        waiting = len(counting) < len(given) or (not counting and auto is None and cell.points > 0)
        seen = digest([hand_in.digest, repr((auto, answer, cell.points))])[:12]
        version = digest(repr((mark.manual, mark.comment, mark.waiting, mark.item)) for mark in marks)[:12]
        about = mark.item, mark.comment, mark.marker, mark.via, mark.time
        return State(f"{seen}.{version}", auto, score, lapsed, mark.extra, waiting, *about)

    def waiting(self, hand_in: HandIn) -> list[str]:
        return [name for name in hand_in.cells if self.state(hand_in, name).waiting]

    def _score_and_comment(self, change: Change, points: float, auto: float | None) -> tuple[float | None, str]:
        """With those of its rubric item put in. Raises `UserError` unless they can be given."""
        score, comment = change.score, change.comment.strip()
        if change.item:
            items = tables().chainrule_item
            item = self.connection.execute(select(items).where(items.c.id == change.item)).first()
            if item is None or item.question != question_key(self.classwork.id, change.cell):
                raise Conflict("That item is no longer in the rubric.")
            score, comment = item.points, f"{item.text}\n\n{comment}".strip()
        if score is not None and not 0 <= score <= points:
            raise UserError(f"The score {score:g} is not from 0 to {points:g}.")
        if len(comment) > MAX_COMMENT:
            raise UserError(f"The comment is longer than {MAX_COMMENT:,} characters.")
        if score is not None and auto not in (None, score) and not comment:
            raise UserError("Give a reason for overriding the automatic score. The student will read it.")
        return score, comment

    def replacements(self, change: Change) -> list[tuple[Mark, Mark]]:
        """What `store` needs for the change. Raises `UserError` if it cannot be made."""
        hand_in = self.classwork.hand_ins[change.hand_in]
        if change.cell not in hand_in.cells:
            raise Conflict("The assignment has changed since it was shown.")
        cell, state = hand_in.cells[change.cell], self.state(hand_in, change.cell)
        marks, seen = self.of(hand_in, cell.name), (state.auto, hand_in.answer_digests.get((cell.notebook, cell.id)))
        is_same_work = change.version.partition(".")[0] == state.version.partition(".")[0]
        if not is_same_work or any((mark.auto, mark.digest) != seen for mark in marks):
            raise Conflict(WORK_CHANGED)
        score, comment = self._score_and_comment(change, cell.points, state.auto)
        # The page sends a mark again if it never heard that it arrived.
        is_stored = all((mark.manual, mark.comment, mark.item) == (score, comment, change.item) for mark in marks)
        if is_stored and (score is None or not state.waiting):
            return []
        if change.version != state.version:
            given = "changed this" if state.score is None else f"gave this {state.score:g}"
            raise Conflict(f"{state.marker or 'Someone in formgrader'} {given} in the meantime.")
        work, waiting = None if cell.written else hand_in.digest, score is None and state.auto is None
        return [
            (mark, replace(mark, manual=score, comment=comment, item=change.item, work=work, waiting=waiting))
            for mark in marks
        ]

    def is_dealt_with(self, hand_in: HandIn) -> bool:
        records = self.classwork.records
        return all(self.students[student].has_dealt_with(records[student].result) for student in hand_in.students)

    def set_flag(self, hand_in: HandIn, marker: Marker, raised: bool, note: str = "") -> None:
        notebooks, ids = tables().submitted_notebook, [self.students[student].id for student in hand_in.students]
        self.connection.execute(notebooks.update().where(notebooks.c.assignment_id.in_(ids)), {"flagged": raised})
        log(self.connection, marker, ({"id": id, "score": raised, "comment": note} for id in ids))


def question_key(assignment: str, name: str) -> str:
    return digest([assignment, name])


def save(connection: Any, classwork: Classwork, marker: Marker, changes: Sequence[Change]) -> Marks:
    """All of the changes or none. Returns the marks as they are afterwards."""
    hand_ins = {classwork.hand_ins[change.hand_in] for change in changes}
    before = Marks.read(connection, classwork, hand_ins)
    store(connection, marker, [pair for change in changes for pair in before.replacements(change)])
    after = Marks.read(connection, classwork, hand_ins)
    for hand_in in hand_ins:
        # Grading flags work that has no score, and scoring it by hand is dealing with that.
        result = hand_in.record.result
        if result.status != "graded" and not result.flags and not after.waiting(hand_in) and before.waiting(hand_in):
            after.set_flag(hand_in, marker, False)
    return after
