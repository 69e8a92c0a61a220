"""Writing to nbgrader's gradebook in bulk. What a person entered there stays."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import uuid4

from sqlalchemy import bindparam, or_, select

from chainrule.course import Course
from chainrule.errors import UserError
from chainrule.gradebook.cells.source import SourceCell, SourceNotebook
from chainrule.gradebook.marks import flags_digest, is_same_answer, marks_in
from chainrule.gradebook.models import tables, transaction
from chainrule.gradebook.sheet import entries
from chainrule.result import Result

_AT_ONCE = 250
_KINDS = {"GradeCell": "grade_cells", "SolutionCell": "solution_cells", "TaskCell": "task_cells"}


@dataclass(frozen=True)
class Filed:
    result: Result
    timestamp: datetime | None
    digests: dict[tuple[str, str], str]
    """Of the answers that no test has scored, by notebook and grade id."""


class _Changes:
    """Gathers rows, and writes each table with one statement. Rows that are right already are left alone."""

    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self._new: dict[Any, list[dict[str, Any]]] = defaultdict(list)
        self._changed: dict[Any, list[dict[str, Any]]] = defaultdict(list)

    def rows(self, table: Any, key: str | tuple[str, ...], **where: Any) -> dict[Any, Any]:
        """By `key`. A list in `where` means any of its values."""
        tests = [
            table.c[n].in_(value) if isinstance(value, list) else table.c[n] == value for n, value in where.items()
        ]
        found = self.connection.execute(select(table).where(*tests)).mappings()
        return {row[key] if isinstance(key, str) else tuple(row[name] for name in key): row for row in found}

    def put(self, table: Any, old: Any, identity: dict[str, Any], **values: Any) -> str:
        """Returns the row's id."""
        if old is None:
            self._new[table].append(row := {"id": uuid4().hex, **identity, **values})
            return row["id"]
        if any(old[name] != value for name, value in values.items()):
            self._changed[table].append({"row": old["id"], **values})
        return old["id"]

    def flush(self) -> None:
        for table in sorted(self._new, key=_order):
            self.connection.execute(table.insert(), self._new[table])
        for table, rows in self._changed.items():
            self.connection.execute(table.update().where(table.c.id == bindparam("row")), rows)
        self._new.clear()
        self._changed.clear()

    def delete(self, table: Any, column: str, values: Iterable[str]) -> None:
        self.connection.execute(table.delete().where(table.c[column].in_(list(values))))


def _order(table: Any) -> int:
    """A row goes in after those that it refers to."""
    return table.metadata.sorted_tables.index(table)


@dataclass(frozen=True)
class _Notebook:
    """The ids of one notebook's rows."""

    id: str
    graded: dict[SourceCell, str]
    commented: dict[SourceCell, str]


def _drop_cells(db: _Changes, cells: dict[str, str], force: bool) -> None:
    """`cells` gives their names by id."""
    t, ids = tables(), list(cells)
    marked = or_(t.grade.c.manual_score.is_not(None), t.grade.c.extra_credit != 0)
    by_hand = select(t.grade.c.cell_id).where(t.grade.c.cell_id.in_(ids), marked)
    by_hand = by_hand.union(
        select(t.comment.c.cell_id).where(t.comment.c.cell_id.in_(ids), t.comment.c.manual_comment != "")
    )
    if not force and (names := sorted({cells[id] for id in db.connection.execute(by_hand).scalars()})):
        raise UserError(
            f"The source no longer has {', '.join(names)}, which the gradebook has marks or comments for. "
            "Nothing there was changed. Put that id back, or run `chainrule grade` with --drop-marks to discard them."
        )
    for table in (t.grade, t.comment):
        db.delete(table, "cell_id", ids)
    for table in (t.grade_cells, t.solution_cells, t.task_cells, t.base_cell):
        db.delete(table, "id", ids)


def _register_cells(db: _Changes, source_notebook: SourceNotebook, notebook: str, force: bool) -> _Notebook:
    t = tables()
    cells = db.rows(t.base_cell, ("name", "type"), notebook_id=notebook)
    sources = db.rows(t.source_cell, "name", notebook_id=notebook)
    points = {
        kind: db.rows(getattr(t, name), "id", id=[c["id"] for c in cells.values()]) for kind, name in _KINDS.items()
    }
    ids = _Notebook(notebook, {}, {})
    submitted = list(db.rows(t.submitted_notebook, "id", notebook_id=notebook))
    for original in source_notebook.roles:
        identity = {"name": original.id, "notebook_id": notebook}
        text = {"source": original.stored, "checksum": original.checksum(original.stored), "locked": original.locked}
        kind = "code" if original.cell.kind == "code" else "markdown"
        db.put(t.source_cell, sources.pop(original.id, None), identity, cell_type=kind, **text)
        for role, table in _KINDS.items():
            if not {"GradeCell": original.grade, "SolutionCell": original.solution, "TaskCell": original.task}[role]:
                continue
            old = cells.pop((original.id, role), None)
            id = db.put(t.base_cell, old, identity | {"type": role})
            worth = {} if role == "SolutionCell" else {"max_score": original.points, "cell_type": kind}
            db.put(getattr(t, table), points[role].get(id), {"id": id}, **worth)
            # A cell that is new to work which is in the gradebook already gets empty rows, and waits as not graded.
            lacking = submitted if old is None else []
            if role != "SolutionCell":
                ids.graded[original] = id
                for work in lacking:
                    db.put(t.grade, None, {"cell_id": id, "notebook_id": work})
            if role != "GradeCell":
                ids.commented[original] = id
                for work in lacking:
                    db.put(t.comment, None, {"cell_id": id, "notebook_id": work})
    if cells:
        _drop_cells(db, {row["id"]: row["name"] for row in cells.values()}, force)
    db.delete(t.source_cell, "id", [row["id"] for row in sources.values()])
    db.flush()
    return ids


def _register(
    db: _Changes, course: Course, name: str, source_notebooks: list[SourceNotebook], force: bool
) -> tuple[str, dict[SourceNotebook, _Notebook]]:
    """Make the gradebook's picture of an assignment match its source."""
    t = tables()
    if (old := db.rows(t.assignment, "name", name=name).get(name)) is None:
        course_id = course.option("course_id") or "default_course"
        db.put(t.course, db.rows(t.course, "id", id=course_id).get(course_id), {"id": course_id})
    assignment = old["id"] if old else db.put(t.assignment, None, {"name": name, "course_id": course_id})
    notebooks = db.rows(t.notebook, "name", assignment_id=assignment)
    submissions = db.rows(t.submitted_assignment, "id", assignment_id=assignment)
    registered = {}
    for notebook in source_notebooks:
        path = course.folder("source", assignment=name) / f"{notebook.name}.ipynb"
        stored = json.loads(path.read_bytes()) if path.is_file() else {}  # An exam has no notebook of its own.
        kernel = json.dumps(stored.get("metadata", {}).get("kernelspec", {}))
        old = notebooks.pop(notebook.name, None)
        id = db.put(t.notebook, old, {"name": notebook.name, "assignment_id": assignment}, kernelspec=kernel)
        for submission in submissions if old is None else ():
            db.put(t.submitted_notebook, None, {"notebook_id": id, "assignment_id": submission})
        db.flush()
        registered[notebook] = _register_cells(db, notebook, id, force)
    for gone in notebooks.values():
        _register_cells(db, SourceNotebook(gone["name"], []), gone["id"], force)
        db.delete(t.submitted_notebook, "notebook_id", [gone["id"]])
        db.delete(t.notebook, "id", [gone["id"]])
    return assignment, registered


def _waits(old: Any, score: float | None, answer_changed: bool) -> bool:
    """A manual mark stands. It is up for review only if what it judged has changed since."""
    if old is None or old["manual_score"] is None:
        return score is None
    return old["needs_manual_grade"] or answer_changed or old["auto_score"] != score


def _file(db: _Changes, assignment: str, notebooks: dict[SourceNotebook, _Notebook], group: Collection[Filed]) -> None:
    t, students = tables(), [filed.result.student for filed in group]
    known = db.rows(t.student, "id", id=students)
    submissions = db.rows(t.submitted_assignment, "student_id", assignment_id=assignment, student_id=students)
    reasons = db.rows(t.chainrule_answer, "id", id=[row["id"] for row in submissions.values()])
    ids, new_reasons = [], set()
    for filed, student in zip(group, students):
        db.put(t.student, known.get(student), {"id": student})
        identity = {"assignment_id": assignment, "student_id": student}
        ids.append(db.put(t.submitted_assignment, submissions.get(student), identity, timestamp=filed.timestamp))
        if filed.result.needs_human:
            old, now = reasons.get(ids[-1]), flags_digest(filed.result)
            db.put(t.chainrule_answer, old, {"id": ids[-1]}, digest=now)
            if old is None or old["digest"] != now:
                new_reasons.add(ids[-1])
    for source_notebook, notebook in notebooks.items():
        submitted = db.rows(t.submitted_notebook, "assignment_id", notebook_id=notebook.id, assignment_id=ids)
        old_ids, key = [row["id"] for row in submitted.values()], ("notebook_id", "cell_id")
        grades = db.rows(t.grade, key, notebook_id=old_ids, cell_id=list(notebook.graded.values()))
        answers = db.rows(t.chainrule_answer, "id", id=[row["id"] for row in grades.values()])
        comments = db.rows(t.comment, key, notebook_id=old_ids, cell_id=list(notebook.commented.values()))
        for filed, submission in zip(group, ids):
            result, old, earlier = filed.result, submitted.get(submission), submissions.get(filed.result.student)
            resubmitted = bool(earlier and earlier["timestamp"] != filed.timestamp)
            # The flag is the marker's too, so a regrade of the same work leaves it as they set it.
            is_news = old is None or resubmitted or submission in new_reasons
            flagged = bool(old and old["flagged"]) or (bool(result.needs_human) and is_news)
            identity = {"notebook_id": notebook.id, "assignment_id": submission}
            id = db.put(t.submitted_notebook, old, identity, flagged=flagged)
            for original, entry in entries(source_notebook, result).items():
                if cell := notebook.graded.get(original):
                    grade, digest = grades.get((id, cell)), filed.digests.get((source_notebook.name, original.id))
                    shown = answers.get(grade["id"]) if grade else None
                    changed = resubmitted and digest is not None
                    if shown:
                        changed = not is_same_answer(shown["digest"], digest)
                    values = {"auto_score": entry.score, "needs_manual_grade": _waits(grade, entry.score, changed)}
                    grade_id = db.put(t.grade, grade, {"notebook_id": id, "cell_id": cell}, **values)
                    if shown or digest is not None:
                        db.put(t.chainrule_answer, shown, {"id": grade_id}, digest=digest)
                if cell := notebook.commented.get(original):
                    identity = {"notebook_id": id, "cell_id": cell}
                    db.put(t.comment, comments.get((id, cell)), identity, auto_comment=entry.comment)
    db.flush()


def write_gradebook(
    course: Course,
    assignment: str,
    source_notebooks: list[SourceNotebook],
    filed: list[Filed],
    drop_marks: bool = False,
) -> None:
    """Record the assignment's cells and these results, in one transaction."""
    with transaction(course.db_url) as connection:
        db = _Changes(connection)
        id, notebooks = _register(db, course, assignment, source_notebooks, drop_marks)
        for start in range(0, len(filed), _AT_ONCE):
            _file(db, id, notebooks, filed[start : start + _AT_ONCE])


def note_answers(course: Course, assignment: str, digests: dict[str, dict[tuple[str, str], str]]) -> None:
    """Say which answers the gradebook's marks are marks of, where it does not know. `digests` is by student."""
    with transaction(course.db_url) as connection:
        db = _Changes(connection)
        for student, marks in marks_in(connection, assignment).students.items():
            for cell, mark in marks.cells.items():
                if mark.digest is None and (digest := digests.get(student, {}).get(cell)) is not None:
                    db.delete(tables().chainrule_answer, "id", [mark.id])
                    db.put(tables().chainrule_answer, None, {"id": mark.id}, digest=digest)
        db.flush()


def stored_sources(course: Course, assignment: str, notebook: str) -> dict[str, str]:
    """The text of each cell, as `generate_assignment` recorded it."""
    t = tables()
    query = select(t.source_cell.c.name, t.source_cell.c.source).select_from(
        t.source_cell.join(t.notebook).join(t.assignment)
    )
    with transaction(course.db_url) as connection:
        return dict(
            connection.execute(query.where(t.notebook.c.name == notebook, t.assignment.c.name == assignment)).all()
        )
