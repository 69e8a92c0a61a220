import re
from argparse import ArgumentParser, Namespace

from chainrule.commands.options import add_course
from chainrule.course import ENGINE, Source, require_course
from chainrule.errors import UserError
from chainrule.files import write_whole


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", help="such as 15-diffusion")
    add_course(parser)


def run(args: Namespace) -> int:
    course = require_course(args.course)
    source = Source(args.name, course.root / "source" / args.name)
    if not (re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,79}", args.name) and source.stem.isidentifier()):
        raise UserError(f"{args.name!r} cannot name an assignment. Use letters, digits and -, as in 15-diffusion.")
    files = {
        source.lesson: "lesson",
        source.suite: "suite",
        source.private / "formulas.py": "formulas",
        source.private / "mistakes.py": "mistakes",
        course.rubric_file(source.id): "rubric",
    }
    # Two lessons with one stem would share their file in solutions/.
    namesakes = [other.folder for other in course.sources() if other.stem.casefold() == source.stem.casefold()]
    if taken := [path for path in (source.folder, *namesakes, course.solution(source), *files) if path.exists()]:
        raise UserError(f"{taken[0]} exists already. Choose another name.")
    for path, template in files.items():
        text = (ENGINE / "authoring" / "templates" / f"{template}.txt").read_text(encoding="utf-8")
        write_whole(path, text.replace("@id@", source.id))
        print(path.relative_to(course.root))
    print(f"Edit these, and run: chainrule build {source.id}")
    return 0
