"""The term's gradebook: every student's final grades, and what they add up to."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from itertools import chain
from statistics import fmean

from chainrule.course import Course
from chainrule.errors import UserError
from chainrule.grading.deadlines import read_deadlines
from chainrule.grading.final import ClassGrades, FinalGrade, GradeStatus, Policy
from chainrule.grading.listing import whole_class
from chainrule.grading.records import ResultsFolder
from chainrule.grading.views import current_grades
from chainrule.grading.weights import WeightGroup, read_weights, weighted
from chainrule.lms.classlist import read_class_list
from chainrule.lms.filing import missed_list
from chainrule.lms.people import Person

LOW, FALL, RECENT = 0.5, 0.25, 2
"""A student is behind below this share, or if their most recent grades lie this far below their earlier ones."""


class Absence(StrEnum):
    """Why a student has no work on an assignment."""

    MISSING = "missing"
    NOT_DUE = "not due"
    NOT_COLLECTED = "not collected"
    EXCUSED = "excused"
    TO_COME = "to come"


@dataclass(frozen=True)
class TermGrade:
    status: GradeStatus | Absence
    share: float | None = None
    """Of the maximum. None unless it is settled: final, or 0 for work that is missing."""
    filed_as: str = ""
    """The name of its feedback page, if there is one."""
    late: bool = False


@dataclass
class TermStudent:
    id: str
    name: str = ""
    grades: dict[str, TermGrade] = field(default_factory=dict)
    """By assignment, in the term's order."""
    mistakes: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """The assignments in which they made each."""

    @property
    def shares(self) -> dict[str, float]:
        return {id: grade.share for id, grade in self.grades.items() if grade.share is not None}

    @property
    def waiting(self) -> list[str]:
        """The assignments that they handed in, and have no final grade for."""
        handed_in = (id for id, grade in self.grades.items() if isinstance(grade.status, GradeStatus))
        return [id for id in handed_in if self.grades[id].share is None]


@dataclass(frozen=True)
class Term:
    assignments: list[str]
    groups: list[WeightGroup]
    students: list[TermStudent]
    messages: dict[str, Counter[str]]
    """What students were told about each mistake."""
    notes: list[str]

    def so_far(self, student: TermStudent) -> float | None:
        """None if all their work waits for a grade: what is missing would then be the whole of it."""
        has_final = any(grade.status is GradeStatus.FINAL for grade in student.grades.values())
        return weighted(self.groups, student.shares) if has_final or not student.waiting else None

    def total(self, student: TermStudent) -> float | None:
        """None while anything that counts is unsettled."""
        counted = [group for group in self.groups if group.weight]
        if any(group.awaited or not group.assignments for group in counted):
            return None
        grades = (student.grades[id] for group in counted for id in group.assignments)
        is_settled = all(grade.share is not None or grade.status is Absence.EXCUSED for grade in grades)
        return weighted(self.groups, student.shares) if is_settled else None

    def dropped(self, student: TermStudent) -> set[str]:
        shares = student.shares
        return {id for group in self.groups for id in (shares.keys() & group.assignments) - {*group.kept(shares)}}

    def concerns(self, student: TermStudent) -> Iterator[str]:
        """The signs that a student is falling behind. Unsettled grades are no evidence."""
        counted = {id for group in self.groups if group.weight for id in group.assignments}
        shares = {id: share for id, share in student.shares.items() if id in counted}
        at_best = weighted(self.groups, shares | dict.fromkeys(student.waiting, 1.0)) or 0
        if (so_far := self.so_far(student)) is not None and at_best < LOW:
            yield f"{so_far:.0%} so far."
        missing = [id for id in shares if student.grades[id].status is Absence.MISSING]
        if len(missing) > 1 or (missing and missing[-1] == list(shares)[-1]):
            yield f"Nothing handed in for {', '.join(missing)}."
        earlier, recent = list(shares.values())[:-RECENT], list(shares.values())[-RECENT:]
        if earlier and fmean(earlier) - fmean(recent) >= FALL:
            yield f"Down from {fmean(earlier):.0%} to {fmean(recent):.0%} on the last {RECENT}."


def _handed_in(grade: FinalGrade) -> TermGrade:
    share = None if grade.score is None else grade.score / grade.max_score if grade.max_score else 1.0
    return TermGrade(grade.status, share, grade.student, bool(grade.days_late))


def _absent(grade: FinalGrade, grades: ClassGrades, in_doubt: bool, now: datetime) -> TermGrade:
    deadline = grades.deadline
    if deadline and now <= deadline.closes(deadline.due_for([grade.student, *grade.identity.ids])):
        return TermGrade(Absence.NOT_DUE)
    return TermGrade(Absence.NOT_COLLECTED) if in_doubt else TermGrade(Absence.MISSING, 0.0)


def _in_order(course: Course, ids: list[str]) -> list[str]:
    """By deadline. One without a deadline stays behind the one that precedes it by name."""
    deadlines, times, latest = read_deadlines(course), {}, float("-inf")
    for id in ids:
        times[id] = latest = deadlines[id].due.timestamp() if id in deadlines else latest
    return sorted(ids, key=times.__getitem__)


def _notes(groups: list[WeightGroup], begun: list[str]) -> Iterator[str]:
    counted = {id for group in groups for id in group.assignments}
    if left_out := [id for id in begun if id not in counted]:
        yield f"In no group of [weights], and so not counted: {', '.join(left_out)}."
    for group in groups:
        if group.weight and (group.awaited or not group.assignments):
            what = " or ".join(map(repr, group.awaited)) or "it"
            yield f"No total is final, since [weights.{group.name}] has no assignment yet that fits {what}."


def read_term(course: Course, policy: Policy, roster: list[Person], now: datetime) -> Term:
    graded = [id for id in course.ids() if ResultsFolder(course.graded(id)).has_grades]
    begun = [id for id in course.ids() if id in graded or course.submitted(id)]
    if not graded:
        raise UserError("Nothing has been graded yet. Run `chainrule grade ASSIGNMENT` first.")
    groups = read_weights(course, begun)
    assignments = _in_order(course, sorted({*begun, *(id for group in groups for id in group.assignments)}))
    classes = {id: current_grades(course, id, policy, roster) for id in graded}

    kept = read_class_list(course)
    listed = {person.id: person.name for person in roster} or {id: kept.names.get(id, "") for id in kept.students}
    names = dict(listed)
    for grade in (grade for grades in classes.values() for grade in grades.students):
        id = grade.listed_as or grade.student
        names[id] = names.get(id) or grade.name
    waiting = {id: course.submitted(id) for id in assignments if id not in graded}
    for id in chain.from_iterable(waiting.values()):
        names.setdefault(id, kept.names.get(id, ""))
    students = {id: TermStudent(id, names[id]) for id in sorted(names)}

    messages: dict[str, Counter[str]] = defaultdict(Counter)
    for id in assignments:
        for student in students.values():
            student.grades[id] = TermGrade(
                GradeStatus.NOT_GRADED if student.id in waiting.get(id, ()) else Absence.TO_COME
            )
        if (grades := classes.get(id)) is None:
            continue
        in_doubt = missed_list(course.folder("submitted"), id).exists()
        for excused in grades.dropped & students.keys():
            students[excused].grades[id] = TermGrade(Absence.EXCUSED)
        for grade in whole_class(grades, set(students)):
            if (owner := students.get(grade.listed_as or grade.student)) is None:
                continue
            if grade.status is GradeStatus.NOT_SUBMITTED:
                # Someone on the roster who is not among the missing may be behind work that could not be matched.
                unmatched = bool(roster) and owner.id in listed and not grade.listed_as
                owner.grades[id] = _absent(grade, grades, in_doubt or unmatched, now)
                continue
            owner.grades[id] = _handed_in(grade)
            for test in grade.record.result.exercises if grade.record and not grade.outdated else ():
                if test.status == "failed" and test.mistake:
                    owner.mistakes[test.mistake].add(id)
                    messages[test.mistake][test.message.partition("\n")[0]] += 1
    notes = [f"{id}: {note}" for id, grades in classes.items() for note in grades.notes]
    return Term(assignments, groups, list(students.values()), messages, [*_notes(groups, begun), *notes])
