"""Reading what nbgrader's gradebook says about one assignment. Plain SQL, since nbgrader takes seconds to import."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from chainrule.errors import UserError

_SUBMISSIONS = """
    SELECT sa.student_id, sa.timestamp, sa.extension, total(sn.late_submission_penalty)
    FROM submitted_assignment sa LEFT JOIN submitted_notebook sn ON sn.assignment_id = sa.id
    WHERE sa.assignment_id = ? GROUP BY sa.id
"""
# A test is a graded code cell that is not also an answer. A person marks every other cell.
_CELLS = """
    SELECT c.id, c.name, coalesce(g.max_score, t.max_score), g.cell_type IS 'code' AND NOT EXISTS (
        SELECT 1 FROM base_cell s WHERE s.name = c.name AND s.notebook_id = c.notebook_id AND s.type = 'SolutionCell')
    FROM base_cell c JOIN notebook n ON n.id = c.notebook_id
    LEFT JOIN grade_cells g ON g.id = c.id LEFT JOIN task_cells t ON t.id = c.id
    WHERE n.assignment_id = ? AND c.type != 'SolutionCell'
"""
_GRADES = """
    SELECT sa.student_id, g.cell_id, g.auto_score, g.manual_score, g.extra_credit, g.needs_manual_grade
    FROM grade g JOIN submitted_notebook sn ON sn.id = g.notebook_id
    JOIN submitted_assignment sa ON sa.id = sn.assignment_id WHERE sa.assignment_id = ?
"""


@dataclass
class Marks:
    """One student's submission."""

    timestamp: datetime | None
    extension: timedelta | None
    """Granted through nbgrader's `Gradebook.grant_extension`."""
    penalty: float
    """Set by nbgrader's late plugin, if the course has one. It is not taken off `total`."""
    total: float = 0.0
    """As formgrader shows it: a manual mark replaces the automatic one, and extra credit is added."""
    auto: float = 0.0
    """The automatic scores alone."""
    pending: tuple[str, ...] = ()
    """The cells that wait for a person: not marked yet, or changed since they were. `total` is not final."""
    ungraded: tuple[str, ...] = ()
    """Those of them that are tests without any score, as when the work was unreadable."""


@dataclass(frozen=True)
class AssignmentMarks:
    max_score: float
    """With the written answers and tasks."""
    due: datetime | None
    students: dict[str, Marks]


def _utc(stored: str | None) -> datetime | None:
    return datetime.fromisoformat(stored).replace(tzinfo=UTC) if stored else None


def _interval(stored: str | None) -> timedelta | None:
    """SQLAlchemy stores an interval as that long after 1970."""
    return datetime.fromisoformat(stored) - datetime(1970, 1, 1) if stored else None


def _read(database: sqlite3.Connection, assignment: str) -> AssignmentMarks | None:
    database.execute("BEGIN")
    if not (found := database.execute("SELECT id, duedate FROM assignment WHERE name = ?", [assignment]).fetchone()):
        return None
    id, due = found
    cells = {cell: rest for cell, *rest in database.execute(_CELLS, [id])}
    students = {
        student: Marks(_utc(timestamp), _interval(extension), penalty)
        for student, timestamp, extension, penalty in database.execute(_SUBMISSIONS, [id])
    }
    for student, cell, auto, manual, extra, waiting in database.execute(_GRADES, [id]):
        marks, (name, _, is_test), score = students[student], cells[cell], auto if manual is None else manual
        marks.auto = round(marks.auto + (auto or 0), 6)
        if score is not None:
            marks.total = round(marks.total + score + (extra or 0), 6)
        elif is_test:
            marks.ungraded += (name,)
        if waiting or score is None:
            marks.pending += (name,)
    return AssignmentMarks(round(sum(points for _, points, _ in cells.values()), 6), _utc(due), students)


def read_marks(gradebook: Path, assignment: str) -> AssignmentMarks | None:
    """None if there is no gradebook, or it lacks this assignment."""
    if not gradebook.is_file() or not gradebook.stat().st_size:
        return None
    try:
        with closing(sqlite3.connect(gradebook, timeout=30)) as database:
            return _read(database, assignment)
    except sqlite3.Error as error:
        raise UserError(f"{gradebook} cannot be read as an nbgrader gradebook: {error}.") from None
