"""What people have entered in the gradebook about one assignment. It is the one home of their marks."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from chainrule.course import Course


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


@dataclass
class StudentMarks:
    timestamp: datetime | None
    extension: timedelta | None
    """Granted through nbgrader's `Gradebook.grant_extension`."""
    penalty: float = 0.0
    """Set by nbgrader's late plugin, if the course has one."""
    cells: dict[tuple[str, str], Mark] = field(default_factory=dict)
    """By notebook and grade id."""


@dataclass(frozen=True)
class AssignmentMarks:
    due: datetime | None = None
    students: dict[str, StudentMarks] = field(default_factory=dict)


def _utc(stored: datetime | None) -> datetime | None:
    return stored.replace(tzinfo=UTC) if stored else None


def marks_in(connection: Any, assignment: str) -> AssignmentMarks:
    from sqlalchemy import select

    from chainrule.gradebook.models import tables

    t = tables()
    if not (found := connection.execute(select(t.assignment).where(t.assignment.c.name == assignment)).first()):
        return AssignmentMarks()
    handed_in, notebook, grade = t.submitted_assignment, t.submitted_notebook, t.grade
    ours = handed_in.c.assignment_id == found.id
    students = {
        row.student_id: StudentMarks(_utc(row.timestamp), row.extension)
        for row in connection.execute(select(handed_in).where(ours))
    }
    penalties = select(handed_in.c.student_id, notebook.c.late_submission_penalty).join_from(handed_in, notebook)
    for student, penalty in connection.execute(penalties.where(ours)):
        students[student].penalty += penalty or 0
    names = handed_in.c.student_id, t.notebook.c.name, t.base_cell.c.name
    scores = grade.c.id, grade.c.auto_score, t.chainrule_answer.c.digest, grade.c.manual_score
    rows = handed_in.join(notebook).join(t.notebook).join(grade).join(t.base_cell, t.base_cell.c.id == grade.c.cell_id)
    query = select(*names, grade.c.extra_credit, grade.c.needs_manual_grade, *scores).where(ours)
    query = query.select_from(rows.outerjoin(t.chainrule_answer, t.chainrule_answer.c.id == grade.c.id))
    for student, name, cell, extra, waiting, id, auto, digest, manual in connection.execute(query):
        students[student].cells[name, cell] = Mark(id, auto, digest, manual, extra or 0, waiting)
    return AssignmentMarks(_utc(found.duedate), students)


def read_marks(course: Course, assignment: str) -> AssignmentMarks:
    if not course.has_gradebook:
        return AssignmentMarks()
    from chainrule.gradebook.models import transaction  # SQLAlchemy is slow to import.

    with transaction(course.db_url) as connection:
        return marks_in(connection, assignment)
