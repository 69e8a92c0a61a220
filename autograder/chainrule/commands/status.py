import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from chainrule.errors import Unreadable, UserError
from chainrule.report.terminal import MARKS, emit, inert, points
from chainrule.student.checking import check_path
from chainrule.student.locate import own_assignment, workspace_at


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("dir", nargs="?", type=Path, default=Path(), help="your workspace (default: this one)")


def run(args: Namespace) -> int:
    assignments = workspace_at(args.dir.resolve().parent if own_assignment(args.dir) else args.dir)
    if not assignments:
        raise UserError(f"{args.dir.resolve()} is not a workspace. Go to yours, or make one with `chainrule start`.")
    width = max(len(assignment.id) for assignment in assignments)
    started: list[str] = []
    untouched: list[str] = []
    for assignment in assignments:
        try:
            _, result, blank = check_path(assignment.folder)
        except Unreadable as error:
            emit(inert(f"{assignment.id:<{width}}  {error}"), sys.stdout)
            continue
        marks = "".join(MARKS[exercise.status] for exercise in result.exercises)
        written = f"  written questions still blank: {blank}" if blank and result.started else ""
        emit(f"{assignment.id:<{width}}  {points(result):>9}  {marks}{written}", sys.stdout)
        for flag in result.flags:
            if flag.kind == "rival-copy":
                emit(inert(f"  {flag.text}"), sys.stdout)
        if left := [exercise for exercise in result.exercises if exercise.status != "passed"]:
            (started if result.started else untouched).append(f"Next: {left[0].name} in {assignment.id}.")
        elif blank:
            started.append(f"Next: the written questions in {assignment.id}.")
    legend = "   ".join(
        f"{mark} {status.replace('_', ' ')}" for status, mark in MARKS.items() if status != "not_graded"
    )
    emit(f"\n{legend}\n{[*started, *untouched, 'Everything that could be read passes.'][0]}", sys.stdout)
    return 0
