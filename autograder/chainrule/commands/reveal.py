from argparse import ArgumentParser, Namespace
from datetime import UTC, datetime
from pathlib import Path

from chainrule.authoring.reveal import revealed_module
from chainrule.commands.options import add_course
from chainrule.course import pick_id, require_course
from chainrule.errors import UserError
from chainrule.files import write_whole
from chainrule.gradebook.marks import read_marks
from chainrule.grading.deadlines import Deadline, deadline_of
from chainrule.submission.contents import REVEALED


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("assignment", help="such as 02-forward")
    parser.add_argument("exercises", nargs="*", metavar="EXERCISE", help="default: all of them")
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help=f"gets ASSIGNMENT/{REVEALED}")
    parser.add_argument("--force", action="store_true", help="even if a deadline or an extension is still open")
    add_course(parser)


def _still_open(deadline: Deadline) -> list[str]:
    dues = {"the deadline": deadline.due} | {f"{id}'s extension": due for id, due in deadline.extensions.items()}
    closing = {name: deadline.closes(due) for name, due in dues.items()}
    return [f"{name} (until {end:%Y-%m-%d %H:%M %Z})" for name, end in closing.items() if datetime.now(UTC) <= end]


def run(args: Namespace) -> int:
    course = require_course(args.course)
    sources = {source.id: source for source in course.sources()}
    source = sources[pick_id(args.assignment, sources)]
    deadline = deadline_of(course, source.id, read_marks(course, source.id))
    if deadline and (reasons := _still_open(deadline)) and not args.force:
        raise UserError(
            f"{source.id} is still open: {', '.join(reasons)}. Nothing was written. --force overrides this."
        )
    revealed = revealed_module(course, source, args.exercises)
    write_whole(path := args.out / source.id / REVEALED, revealed.text)
    print(f"{path} holds {', '.join(revealed.chosen)}.")
    if revealed.pulled_in:
        print(f"It also gives away {', '.join(revealed.pulled_in)}, which those solutions need.")
    if deadline is None:
        print(f"course.toml has no deadline for {source.id}, so none was checked.")
    print(f"Students put the file in their {source.id} folder.")
    return 0
