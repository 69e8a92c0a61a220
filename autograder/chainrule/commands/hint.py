import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from chainrule.errors import UserError
from chainrule.report.terminal import emit
from chainrule.student.checking import assignment_testing, check_path, public_criteria, tests_meant
from chainrule.student.hints import hints_text, next_hints
from chainrule.suite.key import exercise_names


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "exercise", nargs="?", help="its name, or work to look at (default: the first of yours that does not pass)"
    )
    parser.add_argument("--assignment", metavar="ID", help="default: the one that you are working on")


def run(args: Namespace) -> int:
    name = args.exercise
    assignment = assignment_testing(name, args.assignment) if name else None
    if not (assignment and name in exercise_names(assignment.key)):
        if name and not assignment and name.isidentifier() and not Path(name).exists():
            raise UserError(f"There is no exercise called {name!r}. Is the name misspelt?")
        # The name of a class means the first of its methods that does not pass.
        methods = tests_meant(name, public_criteria(assignment)) if assignment else []
        path, id = (Path(), assignment.id) if assignment else (Path(name or "."), args.assignment)
        assignment, result, _ = check_path(path, id)
        hinted = [name for name in exercise_names(assignment.key) if name in methods or not methods]
        name = next((item.name for item in result.exercises if item.status != "passed" and item.name in hinted), None)
        if name is None:
            print(f"Every exercise of {args.exercise if methods else assignment.id} that has hints passes.")
            return 0
    exercise = public_criteria(assignment).suite.exercises[name]
    hints = hints_text(exercise, next_hints(assignment, exercise), "Run this again")
    emit(f"{name} ({assignment.id})\n{hints}", sys.stdout)
    return 0
