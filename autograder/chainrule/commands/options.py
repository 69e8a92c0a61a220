"""Options that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_course(parser: ArgumentParser) -> None:
    parser.add_argument("--course", type=Path, metavar="DIR", help="default: the current directory or a parent")


def add_handout(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for what is handed out")
    parser.add_argument("--answers", type=Path, metavar="DIR", help="for staff; default: .chainrule/exams/NAME/staff")
    parser.add_argument("--redraw", action="store_true", help="new papers even for those who have one")


def add_confinement(parser: ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument("--sandbox", choices=["native", "wasm"], help="default: native where Linux allows it, else wasm")
    where.add_argument("--unconfined", action="store_true", help="run students' code with your own rights")
