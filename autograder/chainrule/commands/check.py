import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from chainrule.errors import Unreadable
from chainrule.report.terminal import emit, has_colour, inert, result_text
from chainrule.result import Result, Results
from chainrule.sandbox.memory import tune_memory
from chainrule.student.checking import check_path
from chainrule.student.questions import reminder


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", type=Path, default=Path(), help="a notebook, a .py file or their folder")
    parser.add_argument("--assignment", metavar="ID", help="default: the one that the work answers")
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")
    parser.add_argument(
        "--watch", action="store_true", help="check again at each save, with keys for hint, next and list"
    )


def _once(args: Namespace) -> int:
    try:
        assignment, result, blank = check_path(args.path, args.assignment)
        title = assignment.id
    except Unreadable as error:
        if not args.json:
            print(inert(f"chainrule: {error}"), file=sys.stderr)
            return 2
        title, path, blank = args.assignment or "", args.path, 0
        result = Result(
            student=path.stem, file=path.name, status="unreadable", score=None, max_score=0, message=str(error)
        )
    if args.json:
        results = Results(assignment=title, cases="public", submissions=[result])
        sys.stdout.buffer.write(results.as_json())
    else:
        emit(result_text(title, result, has_colour(sys.stdout)), sys.stdout)
        if blank:
            print(reminder(blank))
    return 0 if result.passed else 1 if result.status == "graded" else 2


def run(args: Namespace) -> int:
    tune_memory()
    if not args.watch:
        return _once(args)
    if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty() and not args.json:
        from chainrule.student.screen import Screen

        Screen(args.path, args.assignment).run()
        return 0
    from chainrule.student.watch import events

    for _ in events(args.path, with_keys=False):
        _once(args)
        sys.stdout.flush()
        print("Watching for saves. Ctrl-C stops.\n", file=sys.stderr)
    return 0
