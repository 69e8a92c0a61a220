"""Final grades as a plain CSV file."""

from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo

from chainrule.grading.final import ClassGrades, FinalGrade, GradeStatus
from chainrule.lms.match import match
from chainrule.lms.people import LmsIdentity, Person
from chainrule.report.table import csv_text

_HEADER = "assignment student name status score max_score earned late_penalty days_late submitted due note"


def whole_class(grades: ClassGrades, roster: list[Person], others: set[str]) -> Iterator[tuple[FinalGrade, str]]:
    """Each grade and name, then whoever is missing: from the roster, or without one from `others`."""
    matches = match([grade.identity for grade in grades.students], roster)
    for grade in grades.students:
        listed = roster[matches.found[grade.identity]].name if grade.identity in matches.found else ""
        yield grade, listed or grade.identity.name
    present = {grade.student for grade in grades.students} | grades.dropped
    accounted = {*matches.found.values(), *matches.doubtful}
    for index, person in enumerate(roster or map(Person, sorted(others))):
        if index not in accounted and person.id not in present:
            yield FinalGrade(person.id, LmsIdentity(""), GradeStatus.NOT_SUBMITTED, grades.max_score), person.name


def grades_csv(classes: dict[str, list[tuple[FinalGrade, str]]], zone: tzinfo | None) -> str:
    def points(value: float | None) -> float | None:
        return None if value is None else float(round(value, 2))

    def time(moment: datetime | None) -> str:
        return moment.astimezone(zone or UTC).isoformat(" ", "seconds") if moment else ""

    rows: list[list[object]] = [[*_HEADER.split()]]
    for assignment, everyone in classes.items():
        for grade, name in sorted(everyone, key=lambda pair: pair[0].student):
            penalty = None if grade.score is None else grade.penalty
            numbers = map(points, (grade.score, grade.max_score, grade.earned, penalty))
            when = grade.days_late, time(grade.submitted), time(grade.due)
            rows.append([assignment, grade.student, name, grade.status, *numbers, *when, grade.note])
    return csv_text(rows)
