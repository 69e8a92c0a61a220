import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from chainrule.commands.options import add_course
from chainrule.course import Course, pick_id, require_course
from chainrule.errors import UserError
from chainrule.files import write_whole
from chainrule.grading.final import GRADED, NEEDS_MARKING, NEEDS_TIME, NOT_GRADED, ClassGrades, Rules, class_grades
from chainrule.grading.listing import grades_csv, whole_class
from chainrule.lms.roster import Person, read_roster
from chainrule.lms.sheet import SheetColumn, SheetGrade, fill_sheet, filled_suffix
from chainrule.report.terminal import emit, inert

_LISTED = 10
_WAYS_FORWARD = {
    NEEDS_MARKING: "Mark the written answers in formgrader, or leave them out with --autograded-only. Formgrader "
    "shows the work in submitted/, after `chainrule grade` without SOURCE.",
    NEEDS_TIME: "Write each missing timestamp.txt, or leave lateness to the LMS with --no-late-penalty.",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("assignments", nargs="+", metavar="ASSIGNMENT", help="such as 05-backprop")
    parser.add_argument("--into", type=Path, metavar="FILE", help="a gradebook file from the LMS, to fill in a copy of")
    parser.add_argument("--column", action="append", metavar="TITLE", help="its column; give one for each assignment")
    parser.add_argument("--no-scale", action="store_true", help="write our points, whatever the column's maximum")
    parser.add_argument("--roster", type=Path, metavar="FILE", help="the class, so that missing work is listed")
    parser.add_argument("--autograded-only", action="store_true", help="leave out written answers and manual marks")
    parser.add_argument("--no-late-penalty", action="store_true", help="for an LMS that applies its own")
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: in graded/; - is standard output")
    add_course(parser)


def _plain(course: Course, everything: list[ClassGrades], roster: list[Person]) -> tuple[str, list[str]]:
    others = {each.student for grades in everything for each in grades.students}
    others |= {folder.name for folder in course.folder("submitted").glob("[!.]*") if folder.is_dir()}
    classes = [(grades, list(whole_class(grades, roster, others))) for grades in everything]
    lines = []
    for grades, everyone in classes:
        counts = Counter(each.status for each, _ in everyone)
        lines.append(f"{grades.assignment}: {', '.join(f'{count} {status}' for status, count in counts.items())}.")
    return grades_csv(classes, course.zone), lines


def _column(grades: ClassGrades, title: str | None) -> SheetColumn:
    students = [SheetGrade(grade.student, grade.sender, grade.score, grade.status) for grade in grades.students]
    return SheetColumn(grades.assignment, grades.max_score, students, title)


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
    everything = [class_grades(course, id, Rules(args.autograded_only, not args.no_late_penalty), roster) for id in ids]

    missed: list[str] = []
    if args.into:
        columns = [_column(grades, title) for grades, title in zip(everything, args.column or [None] * len(ids))]
        filled = fill_sheet(args.into, columns, not args.no_scale)
        content, lines, missed = filled.content, filled.lines, filled.unplaced
    else:
        text, lines = _plain(course, everything, roster)
        content = text.encode()
    lines += [f"{grades.assignment}: {note}" for grades in everything for note in grades.notes]
    for grades in everything:
        doubts = [each for each in grades.students if each.note and each.status in (GRADED, NOT_GRADED)]
        lines += [f"  {each.student} ({each.status}): {each.note}" for each in doubts[:_LISTED]]
        lines += [f"  and {len(doubts) - _LISTED} more notes."] * (len(doubts) > _LISTED)
    statuses = {each.status for grades in everything for each in grades.students}
    lines += [advice for status, advice in _WAYS_FORWARD.items() if status in statuses]

    if str(out) == "-":
        sys.stdout.buffer.write(content)
    else:
        write_whole(out, content)
        lines.append(f"Wrote {out}")
    emit(inert("\n".join(lines)), sys.stderr if str(out) == "-" else sys.stdout)
    return int(bool(missed))
