import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import msgspec

from chainrule.errors import Unreadable
from chainrule.report.terminal import emit, has_colour, result_text
from chainrule.result import Result, Results
from chainrule.student.checking import check_path


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", type=Path, default=Path(), help="a notebook, a .py file or their folder")
    parser.add_argument("--assignment", metavar="ID", help="default: the one that the work answers")
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")


def run(args: Namespace) -> int:
    try:
        assignment, result = check_path(args.path, args.assignment)
        title = assignment.id
    except Unreadable as error:
        if not args.json:
            raise
        title, path = args.assignment or "", args.path
        result = Result(
            student=path.stem,
            file=path.name,
            status="unreadable",
            score=None,
            max_score=0,
            message=str(error),
        )
    if args.json:
        sys.stdout.buffer.write(
            msgspec.json.encode(Results(assignment=title, cases="public", submissions=[result])) + b"\n"
        )
    else:
        emit(result_text(title, result, has_colour(sys.stdout)), sys.stdout)
    return 0 if result.passed else 1 if result.status == "graded" else 2
