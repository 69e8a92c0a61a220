"""Final grades as a plain CSV file."""

from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo

from chainrule.grading.final import NOT_SUBMITTED, ClassGrades, FinalGrade
from chainrule.lms.download import LmsIdentity
from chainrule.lms.match import match
from chainrule.lms.roster import Person
from chainrule.report.table import csv_text

_HEADER = "assignment student name status score max_score earned late_penalty days_late submitted due note"


def whole_class(grades: ClassGrades, roster: list[Person], others: set[str]) -> Iterator[tuple[FinalGrade, str]]:
    """Each standing and name, then whoever is missing: from the roster, or without one from `others`."""
    matches = match([each.sender for each in grades.students], roster)
    for each in grades.students:
        listed = roster[matches.found[each.sender]].name if each.sender in matches.found else ""
        yield each, listed or each.sender.name
    present = {each.student for each in grades.students}
    accounted = {*matches.found.values(), *matches.doubtful}
    for index, person in enumerate(roster or map(Person, sorted(others))):
        if index not in accounted and person.id not in present:
            yield FinalGrade(person.id, LmsIdentity(""), NOT_SUBMITTED), person.name


def grades_csv(classes: list[tuple[ClassGrades, list[tuple[FinalGrade, str]]]], zone: tzinfo | None) -> str:
    def points(value: float | None) -> float | None:
        return None if value is None else float(round(value, 2))

    def time(moment: datetime | None) -> str:
        return moment.astimezone(zone or UTC).isoformat(" ", "seconds") if moment else ""

    rows: list[list[object]] = [[*_HEADER.split()]]
    for grades, everyone in classes:
        for each, name in sorted(everyone, key=lambda pair: pair[0].student):
            penalty = None if each.score is None else each.penalty
            numbers = map(points, (each.score, grades.max_score, each.earned, penalty))
            when = each.days_late, time(each.submitted), time(each.due)
            rows.append([grades.assignment, each.student, name, each.status, *numbers, *when, each.note])
    return csv_text(rows)
