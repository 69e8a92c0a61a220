"""Each student's final grade, from their record, the marks that people gave, and the deadline as it is now."""

from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from chainrule.course import Course, LatePolicy
from chainrule.errors import UserError
from chainrule.gradebook.marks import StudentMarks, read_marks
from chainrule.grading.deadlines import Deadline, deadline_of
from chainrule.grading.records import Record, ResultsFolder
from chainrule.grading.sources import SUBMITTED, Sources
from chainrule.grading.terms import Terms
from chainrule.grading.upgrade import open_records
from chainrule.lms.filing import EARLIER, Receipt, handed_in, identity_of, missed_list, read_receipt
from chainrule.lms.match import match
from chainrule.lms.people import LmsIdentity, Person
from chainrule.result import Flag


class GradeStatus(StrEnum):
    FINAL = "graded"
    NOT_SUBMITTED = "not submitted"
    NOT_GRADED = "not graded"
    NEEDS_MARKING = "needs marking"
    NEEDS_TIME = "needs a time"
    DRAFT = "draft"


@dataclass(frozen=True)
class FinalGrade:
    student: str
    identity: LmsIdentity
    status: GradeStatus
    max_score: float
    note: str = ""
    earned: float | None = None
    """Before any penalty, and so far."""
    penalty: float = 0
    days_late: int | None = None
    submitted: datetime | None = None
    due: datetime | None = None
    record: Record | None = None

    @property
    def score(self) -> float | None:
        """Only a final grade is a number."""
        return self.earned - self.penalty if self.status is GradeStatus.FINAL and self.earned is not None else None


@dataclass(frozen=True)
class ClassGrades:
    assignment: str
    max_score: float
    students: list[FinalGrade]
    """Those who handed something in."""
    dropped: set[str]
    notes: list[str]


@dataclass(frozen=True)
class Policy:
    """What counts towards a final grade."""

    autograded_only: bool = False
    late_penalty: bool = True
    drafts: bool = False

    def maximum(self, record: Record) -> float:
        return record.result.max_score if self.autograded_only else record.max_total


def _with_marks(record: Record, marks: StudentMarks | None) -> tuple[GradeStatus, float | None, str]:
    """The status, the points so far, and the reason if they are not final."""
    scores, digests, unmarked = record.automatic_scores(), record.answer_digests(), []
    for cell in record.cells:
        auto, mark = scores[cell.name], marks.cells.get((cell.notebook, cell.id)) if marks else None
        score = auto if mark is None or mark.manual is None else mark.manual
        # A mark counts for the answer and the automatic score that the marker saw, and for no other.
        seen = (auto, digests.get((cell.notebook, cell.id)))
        unreviewed = mark and mark.manual is not None and (mark.waiting or (mark.auto, mark.digest) != seen)
        if unreviewed or (score is None and cell.points):
            unmarked.append(cell.name)
        if score is not None or cell.written:
            scores[cell.name] = (score or 0) + (mark.extra if mark else 0)
    if None in scores.values() or (record.result.score is None and not record.cells):
        return GradeStatus.NOT_GRADED, None, record.result.message
    earned = round(sum(filter(None, scores.values())), 6)
    if unmarked:
        return GradeStatus.NEEDS_MARKING, earned, f"Not marked yet: {', '.join(unmarked)}."
    return GradeStatus.FINAL, earned, ""


def _earned(
    record: Record, outdated: Flag | None, marks: StudentMarks | None, policy: Policy
) -> tuple[GradeStatus, float | None, str]:
    result = record.result
    if outdated or (policy.autograded_only and result.score is None):
        return GradeStatus.NOT_GRADED, None, outdated.text if outdated else result.message
    status, earned, note = (
        (GradeStatus.FINAL, result.score, "") if policy.autograded_only else _with_marks(record, marks)
    )
    others = [source for source, work in record.work.items() if work != record.work.get(record.source or "")]
    remarks = [*map(str, result.flags), *(f"Graded from {record.source}, and not from {other}." for other in others)]
    return status, earned, note or " ".join(remarks)


def _held_back(grade: FinalGrade, status: GradeStatus, reason: str) -> FinalGrade:
    """The first reason that a grade is not final gives it its status."""
    if grade.status is GradeStatus.FINAL:
        return replace(grade, status=status, note=reason)
    return replace(grade, note=f"{grade.note} {reason}".strip())


def _timed(grade: FinalGrade, receipt: Receipt | None, deadline: Deadline, why_no_time: str) -> FinalGrade:
    grade = replace(grade, due=(due := deadline.due_for([grade.student, *grade.identity.ids])))
    if grade.submitted:
        days = deadline.days_late(due, grade.submitted)
        return replace(grade, days_late=days, penalty=deadline.penalty(days, grade.earned or 0, grade.max_score))
    if receipt and receipt.late is False and not why_no_time:
        return replace(grade, days_late=0)
    reason = why_no_time or ("The LMS calls it late, but gives no time." if receipt and receipt.late else "")
    reason = reason or "It has no timestamp.txt."
    if deadline.has_penalty:
        return _held_back(grade, GradeStatus.NEEDS_TIME, reason)
    return replace(grade, note=f"{grade.note} {reason}".strip())


def final_grade(
    grade: FinalGrade, sources: Sources, marks: StudentMarks | None, deadline: Deadline | None, policy: Policy
) -> FinalGrade:
    """Fills in a grade that so far names only its student and their record."""
    course, record = sources.terms.course, grade.record
    assert course
    if record:
        status, earned, note = _earned(record, sources.outdated(record), marks, policy)
        grade = replace(grade, status=status, earned=earned, note=note, max_score=policy.maximum(record))
    folder = course.folder("submitted", grade.student, sources.terms.id)
    receipt, why_no_time = read_receipt(folder), ""
    try:
        submitted = handed_in(folder, receipt, course.zone) if folder.exists() else marks and marks.timestamp
        grade = replace(grade, submitted=submitted or None)
    except UserError as error:
        why_no_time = str(error)
    if receipt and receipt.draft and not policy.drafts:
        grade = _held_back(grade, GradeStatus.DRAFT, "The LMS has this as a draft, which was never handed in.")
    if deadline:
        grade = _timed(grade, receipt, deadline, why_no_time)
    if policy.late_penalty and not (deadline and deadline.has_penalty):
        if course.has_late_plugin and record and record.cells and (marks and marks.timestamp) != grade.submitted:
            reason = "The late plugin has not seen this time of submission. Grade submitted/ again."
            return _held_back(grade, GradeStatus.NOT_GRADED, reason)
        return replace(grade, penalty=min(marks.penalty if marks else 0, grade.earned or 0))
    return grade


def _students(course: Course, sources: Sources, records: dict[str, Record]) -> dict[str, Record | None]:
    """Everyone with a record, or with work that waits for one."""
    id, listed = sources.terms.id, {student: record for student, record in records.items() if not record.dropped}
    for student in [student for student in listed if student not in sources.digests(SUBMITTED)]:
        # `collect` has since filed this work under another id.
        if listed[student].source in (SUBMITTED, None) and (sources.path(SUBMITTED) / EARLIER / student / id).exists():
            del listed[student]
    places = {SUBMITTED, *(source for record in listed.values() for source in record.work)}
    waiting = [
        student
        for source in places
        for student in sources.digests(source)
        if student not in listed and sources.is_unseen(student, source, records.get(student))
    ]
    return dict(sorted({**dict.fromkeys(waiting), **listed}.items()))


def _identities(course: Course, assignment: str, students: list[str], roster: list[Person]) -> list[LmsIdentity]:
    """With the ids that the roster gives them."""
    identities = [identity_of(student, course.folder("submitted", student, assignment)) for student in students]
    listed = {identity: roster[index] for identity, index in match(identities, roster).found.items()}
    return [
        replace(identity, ids=(*identity.ids, *filter(None, (person.id, *person.aliases, person.email))))
        if (person := listed.get(identity))
        else identity
        for identity in identities
    ]


def class_grades(course: Course, assignment: str, policy: Policy, roster: list[Person]) -> ClassGrades:
    sources = Sources(Terms(course, assignment), folder := ResultsFolder(course.graded(assignment)))
    records = {}
    if folder.path.exists():
        with folder.lock():
            records = open_records(sources)
    if not records:
        raise UserError(f"{assignment} has no grades yet. Run `chainrule grade {assignment}` first.")
    book = read_marks(course, assignment)
    deadline = deadline_of(course, assignment, book)
    if deadline and not policy.late_penalty:
        deadline = replace(deadline, policy=LatePolicy(grace_minutes=deadline.policy.grace_minutes))
    current = [record for student, record in records.items() if record.terms == sources.terms.digest(student)]
    max_score = max(map(policy.maximum, current or records.values()))

    students, grades = _students(course, sources, records), []
    for (student, record), identity in zip(students.items(), _identities(course, assignment, list(students), roster)):
        blank = FinalGrade(student, identity, GradeStatus.NOT_GRADED, max_score, "It has not been graded yet.")
        grades.append(final_grade(replace(blank, record=record), sources, book.students.get(student), deadline, policy))

    known = {id.casefold() for person in roster for id in (person.id, *person.aliases, person.email)}
    known |= {id.casefold() for grade in grades for id in (grade.student, *grade.identity.ids)}
    extended = deadline.extensions if deadline else {}
    notes = [f"{id} has an extension, but no work has that id." for id in extended if id not in known]
    if (missed := missed_list(course.folder("submitted"), assignment)).exists():
        notes.append(f"Some who count as not submitted may be among those that `collect` left out. See {missed}.")
    if any(record and record.cases == "public" for record in students.values()):
        notes.append("These grades come from the public cases only.")
    return ClassGrades(assignment, max_score, grades, {id for id, record in records.items() if record.dropped}, notes)
