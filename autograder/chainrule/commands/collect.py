import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections import Counter
from contextlib import suppress
from pathlib import Path

from chainrule.commands.options import add_course
from chainrule.course import pick_id, require_course
from chainrule.errors import UserError
from chainrule.grading.views import current_grades
from chainrule.lms.adapters import NAMES
from chainrule.lms.classlist import keep_roster
from chainrule.lms.download import read_download
from chainrule.lms.filing import EARLIER
from chainrule.lms.intake import take_in
from chainrule.lms.roster import read_roster
from chainrule.report.terminal import emit, inert


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("assignment", help="such as 05-backprop")
    parser.add_argument("download", type=Path, help=f"a zip or folder from your LMS: {NAMES}")
    parser.add_argument("--roster", type=Path, metavar="FILE", help="a list of the class, or the LMS's gradebook")
    add_course(parser)


def run(args: Namespace) -> int:
    course = require_course(args.course)
    assignment = pick_id(args.assignment, course.ids())
    if not args.download.exists():
        raise UserError(f"{args.download} does not exist.")
    roster = read_roster(args.roster) if args.roster else []
    with tempfile.TemporaryDirectory(prefix="chainrule-") as scratch:
        download = read_download(args.download, Path(scratch, "download"), roster)
        intake = take_in(course, assignment, download, roster, Path(scratch))
    if roster:
        keep_roster(course, roster)
    with suppress(UserError):  # Nothing is graded yet, or `grade` will say what is wrong.
        current_grades(course, assignment)

    submitted = course.folder("submitted").name
    outcomes = Counter(intake.outcomes.values())
    counts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(outcomes.items())) or "none"
    lines = [f"{assignment}: {len(download.entries)} submissions from {download.lms.name}. In {submitted}/: {counts}."]
    if outcomes["updated"]:
        lines.append(f"What was replaced is in {submitted}/{EARLIER}/.")
    lines += intake.notes
    if intake.absent:
        lines += ["", f"No work found for ({len(intake.absent)}): {', '.join(intake.absent)}"]
    if intake.missed:
        lines += ["", f"Not collected ({len(intake.missed)}):", *(f"  {problem}." for problem in intake.missed)]
        if args.roster:
            lines.append('To say who is who, put the id shown here in a column "lms id" of the roster, and run again.')
            lines.append('For a group, put its name in each member\'s cell of a column "group".')
    emit(inert("\n".join(lines)), sys.stdout)
    return int(bool(intake.missed))
