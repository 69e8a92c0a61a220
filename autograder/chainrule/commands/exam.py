import sys
from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from chainrule.commands.options import add_course, add_handout
from chainrule.course import require_course
from chainrule.errors import UserError
from chainrule.exams.handout import hand_out
from chainrule.exams.issuing import load_exam, new_papers, repeats
from chainrule.lms.roster import read_roster
from chainrule.report.terminal import emit


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", help="a folder under source/ that holds an exam.py, such as midterm")
    parser.add_argument("--roster", type=Path, required=True, metavar="FILE", help="a table with an id column")
    add_handout(parser)
    add_course(parser)


def run(args: Namespace) -> int:
    course = require_course(args.course)
    if args.name not in (exams := course.exams()):
        raise UserError(f"There is no exam {args.name!r}. Choose from: {', '.join(exams) or 'none yet'}.")
    people, exam = read_roster(args.roster), load_exam(course.root / "source" / args.name)
    handout = hand_out(course, args.name, people, partial(new_papers, exam), args.out, args.answers, args.redraw)
    lines = []
    if stale := sum(paper.definition != exam.definition for paper in handout.papers):
        lines.append(f"source/{args.name} has changed since {stale} of them were set. To replace them, use --redraw.")
    for family, count in repeats(handout.papers).items():
        lines.append(f"{family} ran out of variants: these papers share {count}.")
    emit(handout.summary(lines), sys.stdout)
    return 0
