"""What people have entered in the gradebook about one assignment. It is the one home of their marks."""

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from chainrule.course import Course
from chainrule.files import digest
from chainrule.result import Result


def is_same_answer(seen: str | None, now: str | None) -> bool:
    """By their digests. One from an older gradebook is the first part of today's."""
    return now.startswith(seen) if seen and now else seen == now


@dataclass(frozen=True)
class Mark:
    """One cell of one student's work."""

    id: str
    auto: float | None
    """The automatic score that the marker saw."""
    digest: str | None
    """Of the answer that the marker saw, if it has no test."""
    manual: float | None
    extra: float
    waiting: bool
    comment: str = ""
    """What the student reads, in Markdown: the rubric's words and the marker's, or the reason for an override."""
    comment_id: str | None = None
    """nbgrader has no comment for a test, so the history keeps that."""
    item: str | None = None
    """The rubric item that gave the score."""
    work: str | None = None
    """A digest of the whole work, where `chainrule mark` overrode a test's score."""
    marker: str = ""
    via: str = ""
    time: datetime | None = None
    """Who gave the score, how and when. Formgrader records none of these."""

    def counts_for(self, auto: float | None, digest: str | None, work: str) -> bool:
        """Whether this is the automatic score, the answer and the work that the marker saw."""
        return (
            not self.waiting and self.auto == auto and is_same_answer(self.digest, digest) and self.work in (None, work)
        )


def flags_digest(result: Result) -> str:
    return digest([*result.needs_human, result.file, repr(result.score)])


@dataclass
class StudentMarks:
    timestamp: datetime | None
    extension: timedelta | None
    """Granted through nbgrader's `Gradebook.grant_extension`."""
    penalty: float = 0.0
    """Set by nbgrader's late plugin, if the course has one."""
    cells: dict[tuple[str, str], Mark] = field(default_factory=dict)
    """By notebook and grade id."""
    comments: dict[tuple[str, str], str] = field(default_factory=dict)
    """Those on cells without points, such as a student's code. By notebook and grade id."""
    id: str = ""
    flagged: bool = False
    """Formgrader's flag. Grading raises it, and a person lowers it."""
    flags: str | None = None
    """The `flags_digest` that it was last raised for."""

    def has_dealt_with(self, result: Result) -> bool:
        """Whether staff have looked at these very flags."""
        return not self.flagged and (not result.needs_human or self.flags == flags_digest(result))


@dataclass(frozen=True)
class AssignmentMarks:
    due: datetime | None = None
    students: dict[str, StudentMarks] = field(default_factory=dict)


def _utc(stored: datetime | None) -> datetime | None:
    return stored.replace(tzinfo=UTC) if stored else None


def marks_in(connection: Any, assignment: str, only: Collection[str] | None = None) -> AssignmentMarks:
    """`only` names the students to read, at a cost that does not grow with the class."""
    from sqlalchemy import select

    from chainrule.gradebook.models import tables

    t = tables()
    if not (found := connection.execute(select(t.assignment).where(t.assignment.c.name == assignment)).first()):
        return AssignmentMarks()
    handed_in, notebook, grade, shown = t.submitted_assignment, t.submitted_notebook, t.grade, t.chainrule_answer
    query = select(handed_in, shown.c.digest).outerjoin(shown, shown.c.id == handed_in.c.id)
    query = query.where(handed_in.c.assignment_id == found.id, only is None or handed_in.c.student_id.in_(only))
    students = {
        row.student_id: StudentMarks(_utc(row.timestamp), row.extension, id=row.id, flags=row.digest)
        for row in connection.execute(query)
    }
    # nbgrader's indexes all begin with the notebook or the cell, so those are named too.
    names = select(t.notebook.c.id, t.notebook.c.name).where(t.notebook.c.assignment_id == found.id)
    notebooks = dict(connection.execute(names).all())
    names = select(t.base_cell).where(t.base_cell.c.notebook_id.in_(notebooks))
    cells = {row.id: (notebooks[row.notebook_id], row.name) for row in connection.execute(names)}
    submissions, owners = {marks.id: marks for marks in students.values()}, {}
    query = select(notebook).where(notebook.c.notebook_id.in_(notebooks))
    for row in connection.execute(query.where(only is None or notebook.c.assignment_id.in_(submissions))):
        owners[row.id] = marks = submissions[row.assignment_id]
        marks.penalty += row.late_submission_penalty or 0
        marks.flagged |= bool(row.flagged)

    def rows(table: Any, query: Any) -> Any:
        wanted = table.c.cell_id.in_(cells), only is None or table.c.notebook_id.in_(owners)
        return connection.execute(query.where(*wanted))

    comment_ids = {}
    for row in rows(t.comment, select(t.comment.c["id", "notebook_id", "cell_id", "manual_comment"])):
        comment_ids[row.notebook_id, cells[row.cell_id]] = row.id
        if row.manual_comment:
            owners[row.notebook_id].comments[cells[row.cell_id]] = row.manual_comment
    history = t.chainrule_history
    query = select(history).join(grade, grade.c.id == history.c.id).order_by(history.c.serial)
    latest = {row.id: row for row in rows(grade, query)}
    for row in rows(grade, select(grade, shown.c.digest).outerjoin(shown, shown.c.id == grade.c.id)):
        marks, cell, last = owners[row.notebook_id], cells[row.cell_id], latest.get(row.id)
        comment_id = comment_ids.get((row.notebook_id, cell))
        given: dict[str, Any] = {"comment": marks.comments.pop(cell, ""), "comment_id": comment_id}
        if last and last.score == row.manual_score:  # Otherwise formgrader has changed it since.
            given |= {"item": last.item, "work": last.work, "marker": last.marker, "via": last.via}
            given |= {"time": _utc(last.time)}
            if comment_id is None:
                given["comment"] = last.comment
        scores = row.auto_score, row.digest, row.manual_score, row.extra_credit or 0
        marks.cells[cell] = Mark(row.id, *scores, row.needs_manual_grade, **given)
    return AssignmentMarks(_utc(found.duedate), students)


def read_marks(course: Course, assignment: str) -> AssignmentMarks:
    if not course.has_gradebook:
        return AssignmentMarks()
    from chainrule.gradebook.models import transaction  # SQLAlchemy is slow to import.

    with transaction(course.db_url) as connection:
        return marks_in(connection, assignment)
