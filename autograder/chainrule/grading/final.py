"""Each student's final grade, from their record, the marks that people gave, and the deadline as it is now."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum

from chainrule.course import Course, LatePolicy
from chainrule.errors import UserError
from chainrule.gradebook.marks import Mark, StudentMarks, read_marks
from chainrule.grading.deadlines import Deadline, deadline_of
from chainrule.grading.records import Record, ResultsFolder
from chainrule.grading.sources import SUBMITTED, Sources
from chainrule.grading.terms import Terms
from chainrule.grading.upgrade import open_records
from chainrule.lms.classlist import read_class_list
from chainrule.lms.filing import Receipt, handed_in, identity_of, missed_list, read_receipt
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
class CellScore:
    score: float | None
    """None while it waits for a person."""
    by_hand: bool = False
    comment: str = ""


@dataclass(frozen=True)
class FinalGrade:
    student: str
    identity: LmsIdentity
    status: GradeStatus
    max_score: float
    note: str = ""
    """For staff: it can name a classmate."""
    earned: float | None = None
    """Before any penalty, and so far."""
    penalty: float = 0
    days_late: int | None = None
    submitted: datetime | None = None
    due: datetime | None = None
    record: Record | None = None
    outdated: bool = False
    cells: dict[str, CellScore] = field(default_factory=dict)
    """By name. They add up to `earned`, unless people's marks are left out."""
    comments: dict[str, str] = field(default_factory=dict)
    """Those on cells without points, by grade id."""
    dealt_with: bool = False
    """Staff have looked at the result's flags."""
    receipt: Receipt | None = None
    name: str = ""
    """From a roster."""
    listed_as: str = ""
    """Their id on the roster, which may not be the one that their work is filed under."""

    @property
    def score(self) -> float | None:
        """Only a final grade is a number."""
        return self.earned - self.penalty if self.status is GradeStatus.FINAL and self.earned is not None else None


@dataclass(frozen=True)
class Policy:
    """What counts towards a final grade."""

    autograded_only: bool = False
    late_penalty: bool = True
    drafts: bool = False

    def maximum(self, record: Record) -> float:
        return record.result.max_score if self.autograded_only else record.max_total


@dataclass(frozen=True)
class ClassGrades:
    assignment: str
    max_score: float
    students: list[FinalGrade]
    """Those who handed something in."""
    dropped: set[str]
    notes: list[str]
    policy: Policy
    missing: list[FinalGrade] = field(default_factory=list)
    """Those who did not."""
    deadline: Deadline | None = None
    superseded: set[str] = field(default_factory=set)
    """The ids of records that no longer count: those dropped, and work that has since been filed under another."""
    fault: str = ""


def _valid_marks(record: Record, marks: dict[tuple[str, str], Mark]) -> dict[tuple[str, str], Mark]:
    """The marks whose score counts. One counts for the answer and the automatic score that the marker saw."""
    scores, answers, work, valid = record.automatic_scores(), record.answer_digests(), record.work_digest, {}
    for cell in record.cells:
        mark = marks.get(key := (cell.notebook, cell.id))
        if mark and mark.manual is not None and mark.counts_for(scores[cell.name], answers.get(key), work):
            valid[key] = mark
    return valid


def _with_marks(record: Record, marks: StudentMarks | None) -> tuple[GradeStatus, float | None, dict[str, CellScore]]:
    """The status, the points so far, and each cell's part in them."""
    scores = record.automatic_scores()
    cells = {name: CellScore(score) for name, score in scores.items()}
    valid = _valid_marks(record, marks.cells) if marks else {}
    for cell in record.cells:
        key = cell.notebook, cell.id
        mark = marks.cells.get(key) if marks else None
        score = scores[cell.name] if mark is None or mark.manual is None else mark.manual
        # An unmarked written answer is 0 so far. A test that has no score leaves the work without a total.
        if score is not None or cell.written:
            scores[cell.name] = (score or 0) + (mark.extra if mark else 0)
        is_stale = mark and mark.manual is not None and key not in valid
        if is_stale or (score is None and cell.points):
            cells[cell.name] = CellScore(None)
        elif mark:
            by_hand = mark.manual is not None or bool(mark.extra)
            cells[cell.name] = CellScore(scores[cell.name], by_hand, mark.comment)
        else:
            cells[cell.name] = CellScore(scores[cell.name])
    if None in scores.values() or (record.result.score is None and not record.cells):
        return GradeStatus.NOT_GRADED, None, cells
    status = GradeStatus.NEEDS_MARKING if any(cell.score is None for cell in cells.values()) else GradeStatus.FINAL
    return status, round(sum(filter(None, scores.values())), 6), cells


def _earned(
    grade: FinalGrade, record: Record, outdated: Flag | None, marks: StudentMarks | None, policy: Policy
) -> FinalGrade:
    result, grade = record.result, replace(grade, max_score=policy.maximum(record))
    if outdated:
        return replace(grade, status=GradeStatus.NOT_GRADED, note=outdated.text, outdated=True)
    if policy.autograded_only:
        earned = result.score
        status = GradeStatus.NOT_GRADED if earned is None else GradeStatus.FINAL
    else:
        status, earned, cells = _with_marks(record, marks)
        comments = {id: comment for (_, id), comment in marks.comments.items()} if marks else {}
        grade = replace(grade, cells=cells, comments=comments)
    grade = replace(grade, dealt_with=bool(marks and marks.has_dealt_with(result)))
    others = [source for source, work in record.work.items() if work != record.work_digest]
    remarks = [*map(str, result.flags), *(f"Graded from {record.source}, and not from {other}." for other in others)]
    note = result.message if status is GradeStatus.NOT_GRADED else ""
    if status is GradeStatus.NEEDS_MARKING:
        note = f"Not marked yet: {', '.join(name for name, cell in grade.cells.items() if cell.score is None)}."
    return replace(grade, status=status, earned=earned, note=note or " ".join(remarks))


def _share_marks(grades: list[FinalGrade], marks: dict[str, StudentMarks]) -> None:
    """A group's hand-in is marked once: a member with no mark of their own takes the one that the others agree on."""
    groups: dict[tuple[str, str, str], list[Record]] = defaultdict(list)
    for grade in grades:
        if (record := grade.record) and grade.receipt and grade.receipt.group:
            groups[grade.receipt.group, record.work_digest, record.terms].append(record)
    for members in groups.values():
        entered = [marks.setdefault(record.result.student, StudentMarks(None, None)) for record in members]
        own = [member.cells for member in entered]
        valid = [_valid_marks(record, cells) for record, cells in zip(members, own)]
        comments = {cell: comment for member in entered for cell, comment in member.comments.items()}
        for member in entered:
            member.comments = comments | member.comments
        for cell in members[0].cells:
            key = cell.notebook, cell.id
            given = [cells[key] for cells in valid if key in cells]
            if len({mark.manual for mark in given}) == 1:
                for cells in own:
                    if (old := cells.get(key)) not in given:
                        cells[key] = replace(given[0], extra=(old and old.extra) or given[0].extra)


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
    """Fills in a grade that so far names only its student, their record and their receipt."""
    course, record = sources.terms.course, grade.record
    if record:
        grade = _earned(grade, record, sources.outdated(record), marks, policy)
    if course is None:
        return grade
    folder = course.folder("submitted", grade.student, sources.terms.id)
    receipt, why_no_time = grade.receipt, ""
    try:
        submitted = handed_in(folder, receipt, course.zone) if folder.exists() else marks and marks.timestamp
        grade = replace(grade, submitted=submitted or None)
    except UserError as error:
        why_no_time = str(error)
    if receipt and receipt.draft and not policy.drafts:
        grade = _held_back(grade, GradeStatus.DRAFT, "The LMS has this as a draft, which was never handed in.")
    if deadline:
        grade = _timed(grade, receipt, deadline, why_no_time)
    # Where course.toml sets no penalty, the one that nbgrader's late plugin stored applies.
    if policy.late_penalty and not (deadline and deadline.has_penalty):
        has_plugin = course.has_late_plugin and sources.terms.kind != "exam"
        if has_plugin and record and record.cells and (marks and marks.timestamp) != grade.submitted:
            reason = "The late plugin has not seen this time of submission. Grade submitted/ again."
            return _held_back(grade, GradeStatus.NOT_GRADED, reason)
        return replace(grade, penalty=min(marks.penalty if marks else 0, grade.earned or 0))
    return grade


def _students(sources: Sources, records: dict[str, Record]) -> dict[str, Record | None]:
    """Everyone with a record, or with work that waits for one."""
    listed = {student: record for student, record in records.items() if sources.counts(record)}
    places = {SUBMITTED, *(source for record in listed.values() for source in record.work)}
    waiting = [
        student
        for source in places
        for student in sources.digests(source)
        if student not in listed and sources.is_unseen(student, source, records.get(student))
    ]
    return dict(sorted({**dict.fromkeys(waiting), **listed}.items()))


def _blank(student: str, record: Record | None, max_score: float) -> FinalGrade:
    identity = LmsIdentity("", "", (student,))
    return FinalGrade(
        student, identity, GradeStatus.NOT_GRADED, max_score, "It has not been graded yet.", record=record
    )


def _enrolled(course: Course, terms: Terms, blanks: list[FinalGrade], roster: list[Person]) -> list[FinalGrade]:
    """With their receipts, and what the roster says of them. Then the rest of the roster, who handed in nothing."""
    kept, issued = read_class_list(course), {own[-1].student: own[-1].name for own in terms.papers.values()}
    names, folders = issued | kept.names, [course.folder("submitted", grade.student, terms.id) for grade in blanks]
    identities = [identity_of(grade.student, folder) for grade, folder in zip(blanks, folders)]
    matches, grades = match(identities, roster), []
    for grade, identity, folder in zip(blanks, identities, folders):
        person = Person(grade.student)
        if identity in matches.found:
            person = roster[matches.found[identity]]
            identity = replace(identity, ids=(*identity.ids, *person.ids))
        name = person.name or names.get(grade.student, "")
        grades.append(replace(grade, identity=identity, receipt=read_receipt(folder), name=name, listed_as=person.id))
    accounted = {*matches.found.values(), *matches.doubtful}
    present = {grade.student.casefold() for grade in blanks}
    for index, person in enumerate(roster or [Person(id, names.get(id, "")) for id in issued or kept.students]):
        if index not in accounted and person.id.casefold() not in present:
            absent = FinalGrade(person.id, LmsIdentity("", "", person.ids), GradeStatus.NOT_SUBMITTED, 0)
            grades.append(replace(absent, name=person.name, listed_as=person.id))
    return grades


def grades_of(sources: Sources, records: dict[str, Record], policy: Policy, roster: list[Person]) -> ClassGrades:
    course, assignment = sources.terms.course, sources.terms.id
    current = [record for student, record in records.items() if record.terms == sources.terms.digest(student)]
    max_score = max(map(policy.maximum, current or records.values()), default=0)
    dropped = {student for student, record in records.items() if record.dropped}
    students: dict[str, Record | None] = {id: records[id] for id in sorted(records.keys() - dropped)}
    if course is None:
        blanks = [_blank(student, record, max_score) for student, record in students.items()]
        grades = [final_grade(blank, sources, None, None, policy) for blank in blanks]
        return ClassGrades(assignment, max_score, grades, dropped, [], policy)

    book = read_marks(course, assignment)
    deadline = deadline_of(course, assignment, book)
    if deadline and not policy.late_penalty:
        deadline = replace(deadline, policy=LatePolicy(grace_minutes=deadline.policy.grace_minutes))
    if sources.is_class:
        students = _students(sources, records)
    blanks = [_blank(student, record, max_score) for student, record in students.items()]
    everyone = _enrolled(course, sources.terms, blanks, roster)
    blanks = everyone[: len(students)]
    absent = everyone[len(students) :] if sources.is_class else []
    _share_marks(blanks, book.students)
    grades = [final_grade(blank, sources, book.students.get(blank.student), deadline, policy) for blank in blanks]
    missing = [replace(grade, max_score=max_score) for grade in absent if grade.student not in dropped]

    known = {id.casefold() for person in roster for id in person.ids}
    known |= {id.casefold() for grade in everyone for id in (grade.student, *grade.identity.ids)}
    extended = deadline.extensions if deadline else {}
    notes = [f"{id} has an extension, but no work has that id." for id in extended if id not in known]
    if (missed := missed_list(course.folder("submitted"), assignment)).exists():
        notes.append(f"Some who count as not submitted may be among those that `collect` left out. See {missed}.")
    if any(record and record.cases == "public" for record in students.values()):
        notes.append("These grades come from the public cases only.")
    superseded = records.keys() - students.keys()
    return ClassGrades(assignment, max_score, grades, dropped, notes, policy, missing, deadline, superseded)


def unsettled(sources: Sources, records: dict[str, Record], reason: str) -> ClassGrades:
    """For when the marks, the deadlines or the receipts cannot be read: the results stand, but no grade is final."""
    listed, policy, grades = {id: record for id, record in records.items() if sources.counts(record)}, Policy(), []
    for student, record in sorted(listed.items()):
        grade = _earned(_blank(student, record, 0), record, sources.outdated(record), None, policy)
        grades.append(replace(grade, status=GradeStatus.NOT_GRADED, note=""))
    fault = f"No grade is final until this is mended. {reason}"
    return ClassGrades(sources.terms.id, 0, grades, set(), [fault], policy, fault=fault)


@contextmanager
def stored_records(course: Course, assignment: str) -> Iterator[tuple[Sources, dict[str, Record]]]:
    """The course's own, with their folder locked."""
    sources = Sources(Terms(course, assignment), folder := ResultsFolder(course.graded(assignment)))
    with folder.lock() if folder.path.exists() else nullcontext():
        if not (records := open_records(sources)):
            raise UserError(f"{assignment} has no grades yet. Run `chainrule grade {assignment}` first.")
        yield sources, records


def class_grades(course: Course, assignment: str, policy: Policy, roster: list[Person]) -> ClassGrades:
    """This writes nothing. `views.current_grades` also brings the pages up to date."""
    with stored_records(course, assignment) as (sources, records):
        return grades_of(sources, records, policy, roster)
