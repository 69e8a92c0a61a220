from argparse import ArgumentParser, Namespace
from pathlib import Path

from chainrule.course import find_course, known_assignments
from chainrule.course.choices import is_taught
from chainrule.student.workspace import WORKSPACE, lay_out


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("dir", nargs="?", type=Path, help=f"default: {WORKSPACE}")
    parser.add_argument("--py", action="store_true", help="plain modules in place of notebooks")


def run(args: Namespace) -> int:
    args.dir = args.dir or (Path() if Path.cwd().name == WORKSPACE.name else WORKSPACE)
    course = find_course()
    assignments = [known for known in known_assignments() if not course or is_taught(course, known.id)]
    created = [path for assignment in assignments for path in lay_out(assignment, args.dir, args.py)]
    kept = len(assignments) - len(created)
    print(
        f"{args.dir}: {len(created)} of {len(assignments)} assignments added"
        + (f", {kept} left as they were." if kept else ".")
    )
    if created:
        print(f"Open {created[0]}, fill in a function, then run: chainrule check {created[0]}")
    return 0
