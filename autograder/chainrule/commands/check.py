import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from chainrule.errors import Unreadable
from chainrule.report.terminal import emit, has_colour, inert, result_text
from chainrule.result import Result, Results
from chainrule.student.checking import check_path


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", type=Path, default=Path(), help="a notebook, a .py file or their folder")
    parser.add_argument("--assignment", metavar="ID", help="default: the one that the work answers")
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")
    parser.add_argument("--watch", action="store_true", help="check again at each save, until Ctrl-C")


def _once(args: Namespace) -> int:
    try:
        assignment, result = check_path(args.path, args.assignment)
        title = assignment.id
    except Unreadable as error:
        if not args.json:
            print(inert(f"chainrule: {error}"), file=sys.stderr)
            return 2
        title, path = args.assignment or "", args.path
        result = Result(
            student=path.stem, file=path.name, status="unreadable", score=None, max_score=0, message=str(error)
        )
    if args.json:
        results = Results(assignment=title, cases="public", submissions=[result])
        sys.stdout.buffer.write(results.as_json())
    else:
        emit(result_text(title, result, has_colour(sys.stdout)), sys.stdout)
    return 0 if result.passed else 1 if result.status == "graded" else 2


def run(args: Namespace) -> int:
    if not args.watch:
        return _once(args)
    from chainrule.student.watch import saves

    for _ in saves(args.path):
        if sys.stdout.isatty() and not args.json:
            print("\x1b[2J\x1b[H", end="")
        _once(args)
        sys.stdout.flush()
        print("Watching for saves. Ctrl-C stops.\n", file=sys.stderr)
    return 0
