"""Each student's final grade, from the results, the manual marks and the deadlines as they are now."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import msgspec

from chainrule.course import Course, LatePolicy
from chainrule.errors import UserError
from chainrule.gradebook.marks import Marks, read_marks
from chainrule.grading.deadlines import Deadline, deadline_of
from chainrule.grading.store import read_results
from chainrule.lms.download import LmsIdentity
from chainrule.lms.filing import EARLIER, Receipt, folders_of, handed_in, missed_list, read_receipt
from chainrule.lms.match import match
from chainrule.lms.roster import Person
from chainrule.result import RESULTS_VERSION, Result, Results
from chainrule.submission.cells import read_cells

GRADED, NOT_SUBMITTED, NOT_GRADED = "graded", "not submitted", "not graded"
NEEDS_MARKING, NEEDS_TIME = "needs marking", "needs a time"


@dataclass(frozen=True)
class FinalGrade:
    student: str
    sender: LmsIdentity
    status: str
    note: str = ""
    earned: float | None = None
    """Before any penalty, and so far."""
    penalty: float = 0
    days_late: int | None = None
    submitted: datetime | None = None
    due: datetime | None = None

    @property
    def score(self) -> float | None:
        """Only a final grade is a number."""
        return self.earned - self.penalty if self.status == GRADED and self.earned is not None else None


@dataclass(frozen=True)
class ClassGrades:
    assignment: str
    max_score: float
    students: list[FinalGrade]
    """Those who handed something in."""
    notes: list[str]


@dataclass(frozen=True)
class Rules:
    autograded_only: bool = False
    late_penalty: bool = True


def _read_results(path: Path, assignment: str) -> Results | None:
    if not path.is_file():
        return None
    try:
        results = read_results(path)
    except msgspec.DecodeError as error:
        raise UserError(f"{path} cannot be read ({error}). Run `chainrule grade {assignment}` again.") from None
    if (results.version, results.assignment) != (RESULTS_VERSION, assignment):
        raise UserError(f"{path} is for another assignment or version. Run `chainrule grade {assignment}` again.")
    return results


def _written_points(course: Course, assignment: str) -> dict[str, float]:
    """The questions that a person marks."""
    notebooks = sorted((course.root / "source" / assignment).glob("*.ipynb"))
    roles = [cell.metadata.get("nbgrader", {}) for notebook in notebooks for cell in read_cells(notebook)]
    written = [role for role in roles if role.get("task") or (role.get("grade") and role.get("solution"))]
    return {role["grade_id"]: float(role["points"]) for role in written if float(role.get("points", 0))}


def _earned(
    result: Result | None, marks: Marks | None, written: Iterable[str], rules: Rules
) -> tuple[str, float | None, str]:
    """The status, the points so far, and the reason if they are not final."""
    if result and marks and not math.isclose(sum(each.score for each in result.exercises), marks.auto, abs_tol=1e-4):
        return NOT_GRADED, None, "results.json and gradebook.db disagree. Grade again, without SOURCE or --out."
    if marks and not marks.ungraded:
        earned, pending = (marks.auto, []) if rules.autograded_only else (marks.total, list(marks.pending))
        if rules.autograded_only and result and result.score is None:
            return NOT_GRADED, None, result.message
    elif result and result.score is not None and not marks:
        earned, pending = result.score, [] if rules.autograded_only else list(written)
    else:
        return NOT_GRADED, None, result.message if result and result.message else "It has not been graded yet."
    return (NEEDS_MARKING, earned, f"Not marked yet: {', '.join(pending)}.") if pending else (GRADED, earned, "")


def _is_newer(receipt: Receipt | None, submitted: datetime | None, marks: Marks | None, grades: Path) -> bool:
    """Whether the work that lies in submitted/ came after its grade."""
    if receipt:
        return receipt.collected > grades.stat().st_mtime
    return bool(submitted and marks and marks.timestamp and submitted > marks.timestamp)


def _timed(
    standing: FinalGrade, receipt: Receipt | None, deadline: Deadline, max_score: float, ids: list[str]
) -> FinalGrade:
    due = deadline.due_for(ids)
    standing = replace(standing, due=due)
    if standing.submitted:
        days = deadline.days_late(due, standing.submitted)
        return replace(standing, days_late=days, penalty=deadline.penalty(days, standing.earned or 0, max_score))
    if receipt and receipt.late is False:
        return replace(standing, days_late=0)
    reason = "Canvas calls it late, but gives no time." if receipt and receipt.late else "It has no timestamp.txt."
    if standing.status == GRADED and deadline.has_penalty:
        return replace(standing, status=NEEDS_TIME, note=reason)
    return replace(standing, note=f"{standing.note} {reason}".strip())


def class_grades(course: Course, assignment: str, rules: Rules, roster: list[Person]) -> ClassGrades:
    path, gradebook = course.graded(assignment) / "results.json", course.db_file or Path()
    stored, book = _read_results(path, assignment), read_marks(gradebook, assignment)
    results = {result.student: result for result in stored.submissions} if stored else {}
    marked = book.students if book else {}
    if not results and not marked:
        raise UserError(f"{assignment} has no grades yet. Run `chainrule grade {assignment}` first.")
    written, zone = _written_points(course, assignment), course.zone
    manual = sum(written.values())
    total = book.max_score if book and marked else max(result.max_score for result in results.values()) + manual
    max_score = total - manual * rules.autograded_only
    deadline = deadline_of(course, assignment, book)
    if deadline and not rules.late_penalty:
        deadline = replace(deadline, policy=LatePolicy(grace_minutes=deadline.policy.grace_minutes))

    folders = folders_of(course.folder("submitted"), assignment)
    receipts = {student: read_receipt(folder) for student, folder in folders.items()}
    # Work that `collect` has since filed under another id is still in the results under the old one.
    moved = folders_of(course.folder("submitted") / EARLIER, assignment).keys() - folders.keys()
    senders = {
        student: receipt.sender if (receipt := receipts.get(student)) else LmsIdentity("", "", (student,))
        for student in sorted({*results, *marked, *folders} - moved)
    }
    listed = {sender: roster[index] for sender, index in match(list(senders.values()), roster).found.items()}
    students, known = [], {id.casefold() for person in roster for id in (person.id, *person.aliases, person.email)}
    for student, sender in senders.items():
        result, marks, receipt = results.get(student), marked.get(student), receipts.get(student)
        if person := listed.get(sender):
            sender = replace(sender, ids=(*sender.ids, person.id, *person.aliases, *filter(None, [person.email])))
        submitted = handed_in(folders[student], receipt, zone) if student in folders else None
        submitted = submitted or (marks.timestamp if marks and not receipt else None)
        status, earned, note = _earned(result, marks, written, rules)
        # A run on one student rewrites results.json, and says nothing of the others' newer work.
        page = path.parent / "feedback" / f"{student}.html"
        graded = gradebook if result is None else page if page.exists() else path
        if (result or marks) and _is_newer(receipt, submitted, marks, graded):
            status, earned, note = NOT_GRADED, None, "Newer work has come in since it was graded. Grade again."
        if result and status == GRADED:
            note = " ".join(map(str, result.flags))
        standing = FinalGrade(student, sender, status, note, earned, submitted=submitted)
        if deadline:
            standing = _timed(standing, receipt, deadline, max_score, [student, *sender.ids])
        if marks and rules.late_penalty and not (deadline and deadline.has_penalty):
            standing = replace(standing, penalty=min(marks.penalty, earned or 0))
        students.append(standing)
        known |= {id.casefold() for id in (student, *sender.ids)}

    notes = [
        f"{id} has an extension, but no work has that id."
        for id in (deadline.extensions if deadline else ())
        if id not in known
    ]
    if (missed := missed_list(course.folder("submitted"), assignment)).exists():
        notes.append(f"Some who count as not submitted may be among those that `collect` left out. See {missed}.")
    if stored and stored.cases == "public":
        notes.append("These grades come from the public cases only.")
    return ClassGrades(assignment, max_score, students, notes)
