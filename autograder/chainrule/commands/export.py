import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from chainrule.commands.options import add_course
from chainrule.course import Course, pick_id, require_course
from chainrule.errors import UserError
from chainrule.files import write_whole
from chainrule.grading.final import ClassGrades, GradeStatus, Policy
from chainrule.grading.listing import grades_csv, note_export, whole_class
from chainrule.grading.views import current_grades
from chainrule.lms.people import Person
from chainrule.lms.roster import read_roster
from chainrule.lms.sheet import SheetColumn, SheetGrade, fill_sheet, filled_suffix
from chainrule.report.terminal import emit, inert

_LISTED = 10
_WAYS_FORWARD = {
    GradeStatus.NEEDS_MARKING: "Run `chainrule mark`, or leave the written answers out with --autograded-only.",
    GradeStatus.NEEDS_TIME: "Write each missing timestamp.txt, or leave lateness to the LMS with --no-late-penalty.",
    GradeStatus.DRAFT: "To count drafts as handed in, pass --drafts.",
}


def add_policy(parser: ArgumentParser) -> None:
    parser.add_argument("--roster", type=Path, metavar="FILE", help="the class; default: as `collect` last saw it")
    parser.add_argument("--autograded-only", action="store_true", help="leave out written answers and manual marks")
    parser.add_argument("--no-late-penalty", action="store_true", help="for an LMS that applies its own")
    parser.add_argument("--drafts", action="store_true", help="count work that the LMS has only as a draft")


def policy_of(args: Namespace) -> Policy:
    return Policy(args.autograded_only, not args.no_late_penalty, args.drafts)


def add_sheet(parser: ArgumentParser, help: str) -> None:
    parser.add_argument("--into", type=Path, metavar="FILE", help=help)
    parser.add_argument("--column", action="append", metavar="TITLE", help="its column; give one for each assignment")
    parser.add_argument("--no-scale", action="store_true", help="write our points, whatever the column's maximum")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("assignments", nargs="+", metavar="ASSIGNMENT", help="such as 05-backprop")
    add_sheet(parser, "a gradebook file from the LMS, to fill in a copy of")
    add_policy(parser)
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: in graded/; - is standard output")
    add_course(parser)


def _listing(course: Course, classes: list[ClassGrades], roster: list[Person]) -> tuple[bytes, list[str]]:
    others = {grade.student for grades in classes for grade in grades.students}
    others |= {student for id in course.ids() for student in course.submitted(id)}
    listed = {grades.assignment: whole_class(grades, set() if roster else others) for grades in classes}
    lines = []
    for assignment, everyone in listed.items():
        counts = Counter(grade.status for grade in everyone)
        lines.append(f"{assignment}: {', '.join(f'{count} {status}' for status, count in counts.items())}.")
    return grades_csv(listed, course.zone).encode(), lines


def sheet_column(grades: ClassGrades, title: str | None) -> SheetColumn:
    students = []
    for grade in grades.students:
        # Exam papers that were set again can have another maximum than the first ones.
        score = grade.score and grade.score * grades.max_score / (grade.max_score or 1)
        students.append(SheetGrade(grade.student, grade.identity, score, grade.status))
    return SheetColumn(grades.assignment, grades.max_score, students, title)


def _remarks(classes: list[ClassGrades]) -> Iterator[str]:
    for grades in classes:
        yield from (f"{grades.assignment}: {note}" for note in grades.notes)
        doubts = [grade for grade in grades.students if grade.note and grade.status not in _WAYS_FORWARD]
        yield from (f"  {grade.student} ({grade.status}): {grade.note}" for grade in doubts[:_LISTED])
        if len(doubts) > _LISTED:
            yield f"  and {len(doubts) - _LISTED} more notes."
    yield from ways_forward(classes)


def ways_forward(classes: list[ClassGrades]) -> list[str]:
    statuses = {grade.status for grades in classes for grade in grades.students}
    return [advice for status, advice in _WAYS_FORWARD.items() if status in statuses]


def run(args: Namespace) -> int:
    course = require_course(args.course)
    ids = [pick_id(name, course.ids()) for name in args.assignments]
    if args.column and (not args.into or len(args.column) != len(ids)):
        raise UserError("Give --column together with --into, once for each assignment and in the same order.")
    out = args.out or course.graded() / (
        f"{args.into.stem}-filled{filled_suffix(args.into)}" if args.into else "grades.csv"
    )
    if out.resolve() in (given.resolve() for given in (args.into, args.roster) if given):
        raise UserError(f"{out} is one of the inputs. Give another --out, so that you keep the original.")
    if out.is_dir() or (out.exists() and out.suffix.lower() not in (".csv", ".tsv", ".txt", ".xlsx")):
        raise UserError(f"{out} exists, and is not a table. Give another --out.")
    roster = read_roster(args.roster) if args.roster else []
    classes = [current_grades(course, id, policy_of(args), roster) for id in ids]

    missed: list[str] = []
    if args.into:
        columns = [sheet_column(grades, title) for grades, title in zip(classes, args.column or [None] * len(ids))]
        filled = fill_sheet(args.into, columns, not args.no_scale, args.drafts)
        content, lines, missed = filled.content, filled.lines, filled.unplaced
    else:
        content, lines = _listing(course, classes, roster)
    lines += _remarks(classes)

    if str(out) == "-":
        sys.stdout.buffer.write(content)
    else:
        write_whole(out, content)
        lines.append(f"Wrote {out}")
    for grades in classes:
        note_export(course, grades)
    emit(inert("\n".join(lines)), sys.stderr if str(out) == "-" else sys.stdout)
    return int(bool(missed))
