import sys
import traceback
from argparse import ArgumentParser, Namespace
from pathlib import Path

from chainrule.authoring.build import build
from chainrule.commands.options import add_course
from chainrule.course import Course, Source, pick_id, require_course
from chainrule.course.choices import left_out
from chainrule.errors import UserError, extra_to_install
from chainrule.sandbox.cores import on_all_cores


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("assignments", nargs="*", metavar="ASSIGNMENT", help="default: all")
    parser.add_argument("--check", action="store_true", help="verify everything, write nothing, and fail on drift")
    parser.add_argument("--force", action="store_true", help="rebuild, and overwrite edits to generated files")
    add_course(parser)


def _show(status: str) -> None:
    """On a terminal, over the last status."""
    if sys.stderr.isatty():
        print(f"\r{status[:79]:<79}\r", end="", file=sys.stderr, flush=True)


def _build_one(course: Course, source: Source, args: Namespace) -> tuple[bool, str]:
    """Whether it went well, and what to say of it."""
    id = source.id
    if id in left_out(course):
        return True, f"{id}: left out by course.toml"
    try:
        done = build(course, source, check=args.check, force=args.force, progress=lambda step: _show(f"{id}: {step}"))
    except Exception as error:
        if advice := extra_to_install(error):
            raise UserError(advice) from None
        # Any other error is most likely in the author's own code, where the traceback is the best guide.
        trace = "" if isinstance(error, UserError) else "".join(traceback.format_exception(error, limit=-3))
        return False, f"{trace}{id}: FAILED: {error}"
    return True, f"{id}: {done}"


def run(args: Namespace) -> int:
    course = require_course(args.course)
    sources = {source.id: source for source in course.sources()}
    failed = False
    for folder in (course.root / "source" / Path(name).name for name in args.assignments):
        if folder.is_dir() and folder.name not in sources:
            raise UserError(f"{folder} has no lesson. It needs a {Source(folder.name, folder).lesson.name}.")
    ids = [pick_id(name, sources) for name in args.assignments] or list(sources)
    # A lesson may import an earlier one's solution, so those that are being written must go in order.
    for succeeded, text in (on_all_cores if args.check else map)(lambda id: _build_one(course, sources[id], args), ids):
        _show("")
        print(text, file=sys.stdout if succeeded else sys.stderr, flush=True)
        failed |= not succeeded
    return int(failed)
