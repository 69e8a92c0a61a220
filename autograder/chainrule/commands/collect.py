import sys
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from chainrule.commands.options import add_course
from chainrule.course import pick_id, require_course
from chainrule.errors import UserError
from chainrule.lms.download import read_download
from chainrule.lms.filing import EARLIER
from chainrule.lms.intake import take_in
from chainrule.report.terminal import emit, inert
from chainrule.submission.archive import extract


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("assignment", help="such as 05-backprop")
    parser.add_argument("download", type=Path, help="a zip or folder from Canvas, Moodle, Blackboard or Brightspace")
    parser.add_argument("--roster", type=Path, metavar="FILE", help="a CSV list of the class, or the LMS's gradebook")
    add_course(parser)


def run(args: Namespace) -> int:
    course = require_course(args.course)
    assignment = pick_id(args.assignment, course.ids())
    if not args.download.exists():
        raise UserError(f"{args.download} does not exist.")
    with tempfile.TemporaryDirectory(prefix="chainrule-") as unpacked:
        if args.download.is_file():
            extract(args.download, Path(unpacked))
        download = read_download(args.download if args.download.is_dir() else Path(unpacked), str(args.download))
        intake = take_in(course, assignment, download, args.roster)

    submitted = course.folder("submitted").name
    counts = ", ".join(f"{count} {outcome}" for outcome, count in sorted(intake.outcomes.items())) or "none"
    lines = [f"{assignment}: {len(download.pieces)} submissions from {download.lms}. In {submitted}/: {counts}."]
    if intake.outcomes["updated"]:
        lines.append(f"What was replaced is in {submitted}/{EARLIER}/.")
    lines += intake.notes
    if intake.absent:
        lines += ["", f"No work found for ({len(intake.absent)}): {', '.join(intake.absent)}"]
    if intake.missed:
        lines += ["", f"Not collected ({len(intake.missed)}):", *(f"  {each}." for each in intake.missed)]
        if args.roster:
            lines.append('To say who is who, put the id shown here in a column "lms id" of the roster, and run again.')
    emit(inert("\n".join(lines)), sys.stdout)
    return int(bool(intake.missed))
