"""Final grades as a plain CSV file, and which of them were last exported."""

from datetime import UTC, datetime, tzinfo

import msgspec

from chainrule.course import Course
from chainrule.files import write_whole
from chainrule.grading.final import ClassGrades, FinalGrade, GradeStatus
from chainrule.lms.people import LmsIdentity
from chainrule.report.table import csv_text

_EXPORTED = "exported.json"
_HEADER = "assignment student name status score max_score earned late_penalty days_late submitted due note"


class _Exported(msgspec.Struct):
    version: int
    scores: dict[str, float]


def whole_class(grades: ClassGrades, others: set[str]) -> list[FinalGrade]:
    """Everyone's grade. Those of `others` who are not there yet are listed as missing too."""
    everyone = [*grades.students, *grades.missing]
    absent = others - grades.dropped - {id for grade in everyone for id in (grade.student, grade.listed_as)}
    status = GradeStatus.NOT_SUBMITTED
    return everyone + [FinalGrade(id, LmsIdentity(""), status, grades.max_score) for id in sorted(absent)]


def _scores(grades: ClassGrades) -> dict[str, float]:
    return {grade.student: round(grade.score, 2) for grade in grades.students if grade.score is not None}


def note_export(course: Course, grades: ClassGrades) -> None:
    write_whole(course.graded(grades.assignment) / _EXPORTED, msgspec.json.encode(_Exported(1, _scores(grades))))


def changed_since_export(course: Course, grades: ClassGrades) -> list[str]:
    """Those with a final grade that the last export did not have. Nobody, if nothing is known of one."""
    try:
        exported = msgspec.json.decode((course.graded(grades.assignment) / _EXPORTED).read_bytes(), type=_Exported)
    except (FileNotFoundError, msgspec.DecodeError):
        return []
    scores = _scores(grades) if exported.version == 1 else {}
    return [student for student, score in scores.items() if exported.scores.get(student) != score]


def grades_csv(classes: dict[str, list[FinalGrade]], zone: tzinfo | None) -> str:
    def points(value: float | None) -> float | None:
        return None if value is None else float(round(value, 2))

    def time(moment: datetime | None) -> str:
        return moment.astimezone(zone or UTC).isoformat(" ", "seconds") if moment else ""

    rows: list[list[object]] = [[*_HEADER.split()]]
    for assignment, everyone in classes.items():
        for grade in sorted(everyone, key=lambda grade: grade.student):
            name = grade.name or grade.identity.name
            penalty = None if grade.score is None else grade.penalty
            numbers = map(points, (grade.score, grade.max_score, grade.earned, penalty))
            when = grade.days_late, time(grade.submitted), time(grade.due)
            rows.append([assignment, grade.student, name, grade.status, *numbers, *when, grade.note])
    return csv_text(rows)
