import sys
import traceback
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from chainrule.authoring.build import build
from chainrule.commands.options import add_course
from chainrule.course import Source, pick_id, require_course
from chainrule.course.choices import left_out
from chainrule.errors import UserError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("assignments", nargs="*", metavar="ASSIGNMENT", help="default: all")
    parser.add_argument("--check", action="store_true", help="verify everything, write nothing, and fail on drift")
    parser.add_argument("--force", action="store_true", help="rebuild, and overwrite edits to generated files")
    add_course(parser)


@contextmanager
def _status_line(id: str) -> Iterator[Callable[[str], None]]:
    """Shows the step in hand on a terminal, and clears it at the end."""

    def show(text: str) -> None:
        if sys.stderr.isatty():
            print(f"\r{text[:79]:<79}\r", end="", file=sys.stderr, flush=True)

    try:
        yield lambda step: show(f"{id}: {step}")
    finally:
        show("")


def run(args: Namespace) -> int:
    course = require_course(args.course)
    sources = {source.id: source for source in course.sources()}
    failed = False
    for folder in (course.root / "source" / Path(name).name for name in args.assignments):
        if folder.is_dir() and folder.name not in sources:
            raise UserError(f"{folder} has no lesson. It needs a {Source(folder.name, folder).lesson.name}.")
    for id in [pick_id(name, sources) for name in args.assignments] or sources:
        if id in left_out(course):
            print(f"{id}: left out by course.toml")
            continue
        try:
            with _status_line(id) as progress:
                summary = build(course, sources[id], check=args.check, force=args.force, progress=progress)
            print(f"{id}: {summary}", flush=True)
        except Exception as error:
            if not isinstance(error, UserError):
                # Most likely the author's own code, where the traceback is the best guide.
                traceback.print_exception(error, limit=-3)
            print(f"{id}: FAILED: {error}", file=sys.stderr)
            failed = True
    return int(failed)
