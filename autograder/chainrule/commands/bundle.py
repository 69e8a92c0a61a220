from argparse import ArgumentParser, Namespace
from pathlib import Path

from chainrule.bundles.kinds import KINDS
from chainrule.bundles.wheel import zipped
from chainrule.commands.options import add_course
from chainrule.course import KIT, assignments_in, find_course, pick_id
from chainrule.course.choices import is_taught
from chainrule.errors import UserError
from chainrule.files import write_whole


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("assignments", nargs="*", metavar="ASSIGNMENT", help="default: all of them")
    parser.add_argument("--out", type=Path, metavar="FILE.zip", required=True)
    add_course(parser)


def run(args: Namespace) -> int:
    course = find_course(args.course)
    course = course if course and course.has_settings else None
    folder = (course.root if course else KIT) / "assignments"
    known = {built.id: built for built in assignments_in(folder) if not course or is_taught(course, built.id)}
    if not known:
        raise UserError(f"{folder} holds no assignments. Run `chainrule build` first.")
    if args.out.suffix.lower() != ".zip" or args.out.is_dir():
        raise UserError(f"--out must name a .zip file, and {args.out} does not.")
    ids = sorted({pick_id(name, known) for name in args.assignments} or known)
    if args.kind in ("gradescope", "classroom50") and not args.assignments:
        ids = [id for id in ids if not id.startswith("00")] or ids  # The warm-up has no grade.
    bundle = KINDS[args.kind]([known[id] for id in ids], course)
    write_whole(args.out, data := zipped(bundle.files))
    if args.kind == "gradescope":
        args.out.chmod(0o600)
    print(f"{args.out} ({len(data) / 2**20:.1f} MB) holds {', '.join(ids)}.\n{bundle.advice}")
    return 0
