import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from chainrule.course import Assignment, known_assignments, pick_assignment
from chainrule.errors import UserError
from chainrule.report.terminal import emit
from chainrule.student.checking import check_path, public_criteria
from chainrule.student.hints import hints_text, next_hints
from chainrule.student.locate import own_assignment, workspace_at
from chainrule.suite.key import exercise_names


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "exercise", nargs="?", help="its name, or work to look at (default: the first of yours that does not pass)"
    )
    parser.add_argument("--assignment", metavar="ID", help="default: the one that you are working on")


def _holding(name: str, assignment_name: str | None) -> Assignment | None:
    own, workspace = own_assignment(Path()), workspace_at(Path())
    near = workspace[0].folder if workspace else Path()
    candidates = [pick_assignment(assignment_name, near)] if assignment_name else known_assignments(near)
    return next((each for each in (own, *candidates) if each in candidates and name in exercise_names(each.key)), None)


def run(args: Namespace) -> int:
    name = args.exercise
    if not (name and (assignment := _holding(name, args.assignment))):
        if name and name.isidentifier() and not Path(name).exists():
            raise UserError(f"There is no exercise called {name!r}. Is the name misspelt?")
        assignment, result, _ = check_path(Path(name or "."), args.assignment)
        hinted = exercise_names(assignment.key)
        name = next((each.name for each in result.exercises if each.status != "passed" and each.name in hinted), None)
        if name is None:
            print(f"Every exercise of {assignment.id} that has hints passes.")
            return 0
    exercise = public_criteria(assignment).suite.exercises[name]
    hints = hints_text(exercise, next_hints(assignment, exercise), "Run this again")
    emit(f"{name} ({assignment.id})\n{hints}", sys.stdout)
    return 0
