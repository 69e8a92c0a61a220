import sys
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from html import escape
from pathlib import Path

from chainrule.commands.export import add_policy, add_sheet, policy_of, sheet_column, ways_forward
from chainrule.commands.options import add_course
from chainrule.course import Course, pick_id, require_course
from chainrule.errors import UserError
from chainrule.files import write_whole
from chainrule.grading.feedback import FeedbackWriter
from chainrule.grading.final import ClassGrades
from chainrule.grading.listing import changed_since_export
from chainrule.grading.packing import pack, zipped
from chainrule.grading.summary import some_of
from chainrule.grading.terms import Terms
from chainrule.grading.views import current_grades
from chainrule.lms.roster import read_roster
from chainrule.lms.sheet import fill_sheet, filled_suffix
from chainrule.report.feedback import feedback_parts
from chainrule.report.terminal import emit, inert

_OURS = b"Packed by chainrule feedback."
"""The zip's comment, so that a mistyped --out cannot replace the download."""


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("assignment", help="such as 05-backprop")
    parser.add_argument("--out", type=Path, metavar="FILE.zip", help="default: graded/ASSIGNMENT-feedback.zip")
    add_sheet(parser, "Blackboard's or Moodle's grade sheet, to fill in a copy of with grades and feedback")
    add_policy(parser)
    add_course(parser)


def _by_reason(title: str, reasons: dict[str, str]) -> Iterator[str]:
    students = defaultdict(list)
    for student, reason in reasons.items():
        students[reason].append(student)
    if reasons:
        yield f"\n{title} ({len(reasons)}):"
        yield from (f"  {', '.join(ids)}: {reason}".replace("\n", " ") for reason, ids in students.items())


def _fill(args: Namespace, course: Course, grades: ClassGrades, writer: FeedbackWriter) -> tuple[list[str], bool]:
    """What was done, and whether any work has no row."""
    column, students = sheet_column(grades, args.column and args.column[0]), []
    for row, grade in zip(column.students, grades.students):
        text = escape("\n\n".join(feedback_parts(writer.feedback(grade))), quote=False)
        students.append(replace(row, feedback="<p>" + text.replace("\n\n", "</p><p>").replace("\n", "<br>") + "</p>"))
    filled = fill_sheet(args.into, [replace(column, students=students)], not args.no_scale, args.drafts)
    write_whole(out := course.graded() / f"{args.into.stem}-feedback{filled_suffix(args.into)}", filled.content)
    return [*filled.lines, f"Wrote {out}, with grades and feedback."], bool(filled.unplaced)


def run(args: Namespace) -> int:
    course = require_course(args.course)
    id = pick_id(args.assignment, course.ids())
    out = args.out or course.graded() / f"{id}-feedback.zip"
    if out.is_dir() or out.suffix.lower() != ".zip":
        raise UserError(f"--out names the zip to write, such as feedback.zip, and {out} cannot be that.")
    if out.exists() and not out.read_bytes().endswith(_OURS):
        raise UserError(f"{out} exists, and is not feedback that was packed before. Give another --out.")
    grades = current_grades(course, id, policy_of(args), read_roster(args.roster) if args.roster else [])
    parcel = pack(grades, writer := FeedbackWriter(Terms(course, id), grades.policy))
    sheet, unplaced = _fill(args, course, grades, writer) if args.into else ([], False)

    counts = f"{len(parcel.students)} of {len(grades.students)} students, in {len(parcel.files)} files"
    lines = [f"{id}: feedback for {counts}.", *grades.notes]
    if changed := changed_since_export(course, grades):
        lines.append(f"The last export had other grades for {some_of(changed)}. Export again, with the same options.")
    lines += [*_by_reason("Held back", parcel.held_back), *ways_forward([grades])]
    lines += _by_reason("Packed as STUDENT.html, which the LMS will not deliver", parcel.undelivered)
    if parcel.files:
        write_whole(out, zipped(parcel.files, _OURS))
        lines += ["", f"Wrote {out}", *(lms.feedback_upload for lms in parcel.systems if not sheet)]
    else:
        out.unlink(missing_ok=True)
        lines += ["", "There is nothing to pack yet."]
    emit(inert("\n".join([*lines, *sheet])), sys.stdout)
    return int(unplaced or not parcel.files)
