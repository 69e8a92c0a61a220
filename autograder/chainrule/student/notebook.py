"""`check(fn)`: the verdict on one answer, in a running notebook or script."""

import ast
import difflib
import inspect
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from chainrule.errors import UserError
from chainrule.judge.criteria import Criteria
from chainrule.report.notebook import Verdict
from chainrule.report.terminal import emit
from chainrule.result import ExerciseResult
from chainrule.student.checking import assignment_testing, public_criteria, tests_meant
from chainrule.student.kernel import JOURNAL, Saved, history, in_kernel, running_shell, saved_notebook
from chainrule.student.live import judge_answer
from chainrule.student.locate import assignments_meant, own_assignment
from chainrule.student.questions import blank_questions, reminder
from chainrule.submission.program import Program
from chainrule.suite.key import exercise_names

_NOT_THE_RESULT = "`check` takes the function itself, and calls it for you: write check({})."


def criteria_for(name: str, assignment_name: str | None = None) -> Criteria:
    """The criteria that have this test, looking first in the current folder."""
    if assignment := assignment_testing(name, assignment_name):
        return public_criteria(assignment)
    own = next(assignments_meant(assignment_name)) if assignment_name else own_assignment(Path())
    names = [other for near in ([own] if own else assignments_meant()) for other in exercise_names(near.key)]
    if close := difflib.get_close_matches(name, names, 1):
        raise UserError(f"There is no exercise called `{name}`. Did you mean `{close[0]}`?")
    listing = f" This lesson has {', '.join(names)}." if own else " Is the name misspelt?"
    raise UserError(f"There is no exercise called `{name}`.{listing}")


def _is_exercise(name: str) -> bool:
    with suppress(UserError):
        return bool(assignment_testing(name))
    return False


def name_of(answer: Any, namespace: dict[str, Any]) -> str:
    """What the caller calls an answer, which for a lambda or an alias is not its `__name__`."""
    if isinstance(answer, str):
        return answer
    own = getattr(answer, "__name__", "")
    if "." in (method := getattr(answer, "__qualname__", "")) and _is_exercise(method):
        return method
    names = [name for name, value in namespace.items() if value is answer and not name.startswith("_")]
    exercises = list(filter(_is_exercise, sorted(names, key=lambda name: name != own)))
    if callable(answer):
        return exercises[0] if exercises else own or next(iter(names), "")
    if not exercises:
        raise UserError(_NOT_THE_RESULT.format("name") + " Leave out its brackets and arguments.")
    if len(exercises) > 1:
        raise UserError('Several answers have this value. Put the name in quotes, as in check("name").')
    return exercises[0]


def _notes(result: ExerciseResult, criteria: Criteria, ran: Program, saved: Saved | None) -> list[str]:
    """What else a student in a notebook should know."""
    name, notes = result.name, []
    if result.status == "not_started":
        typed = saved and saved.program.started(name)
        start = "You have written it, but the kernel has not seen it:" if typed else "If you have written it,"
        notes.append(f"{start} run its cell, then check again.")
    elif saved and saved.program.started(name):
        needed = filter(ran.started, sorted(saved.program.uses(name) & ran.uses(name)))
        if missing := [used for used in needed if not saved.program.may_come_from_elsewhere(used)]:
            notes.append(f"This needs `{missing[0]}`, which the saved notebook does not have yet. Save it.")
    if saved and name == list(criteria.suite.tests)[-1] and (blank := blank_questions(saved.program.cells)):
        notes.append(reminder(blank))
    return notes


def _home_of(answer: Any, name: str, caller: dict[str, Any]) -> dict[str, Any]:
    """A namespace in which `name` is this answer. A script may have imported it, or may call it something else."""
    function = answer.__init__ if inspect.isclass(answer) else answer
    module = getattr(inspect.unwrap(function), "__globals__", {})
    is_in_module = module.get(name) is answer
    if caller.get(name) is answer and (in_kernel(caller) or not is_in_module):
        return caller
    return module if is_in_module else {**module, name: answer}


def _verdicts(answer: Any, assignment: str | None, namespace: dict[str, Any]) -> Iterator[Verdict]:
    """One, or one for each method of a class."""
    name = name_of(answer, namespace)
    if not isinstance(answer, str) and "." not in name:
        namespace = _home_of(answer, name, namespace)
    criteria, ran = criteria_for(name, assignment), history(namespace)
    saved = saved_notebook(namespace, ran, name)
    for test in tests_meant(name, criteria):
        result = judge_answer(test, criteria, namespace, ran, saved)
        notes = _notes(result, criteria, ran, saved) if in_kernel(namespace) else []
        yield Verdict(result, getattr(criteria.suite.tests[test], "hints", ()), notes)


class _Points(float):
    """nbgrader reads a cell's last value as plain text. A browser prefers HTML, and there the verdict says it all."""

    cell = 0

    def _repr_html_(self) -> str | None:
        return "<span></span>" if self.cell == running_shell().execution_count else None


def check(answer: Any, assignment: str | None = None) -> float:
    """Check a function, a class, or the answer of that name, on the public cases. Returns the points earned."""
    shell, score, passed = running_shell(), 0.0, False
    try:
        verdicts = list(_verdicts(answer, assignment, sys._getframe(1).f_globals))
    except UserError as error:
        emit(text := str(error), sys.stdout)
    else:
        text, score = "\n".join(map(repr, verdicts)), float(sum(verdict.result.score for verdict in verdicts))
        passed = all(verdict.result.status == "passed" for verdict in verdicts)
        if shell:
            sys.modules["IPython"].display.display(*verdicts)
        else:
            emit(text, sys.stdout)
    if not shell:
        return score
    if not passed and os.environ.get("NBGRADER_VALIDATING"):
        # Validate quotes stderr, and calls any other shortfall "Partial credit".
        print(text, file=sys.stderr, flush=True)
    points = _Points(score)
    points.cell = shell.execution_count
    return points


class _ForgiveSlips(ast.NodeTransformer):
    """Python would fail on check(rleu), and often on check(relu(x)), before `check` could say what is wrong."""

    def visit_Module(self, cell: ast.Module) -> ast.Module:
        for statement in cell.body if running_shell().user_ns.get("check") is check else ():
            match statement:
                case ast.Expr(ast.Call(ast.Name("check"), [ast.Name(name), *_]) as call):
                    pass
                case ast.Expr(ast.Call(ast.Name("check"), [ast.Call(ast.Name(name)), *_]) as call) if _is_exercise(
                    name
                ):
                    print(_NOT_THE_RESULT.format(name))
                case _:
                    continue
            lookup = ast.parse(f"globals()[{name!r}] if {name!r} in globals() else {name!r}", mode="eval").body
            for node in ast.walk(lookup):
                ast.copy_location(node, call.args[0])
            call.args[0] = lookup
        return cell


if _shell := running_shell():
    JOURNAL.follow(_shell)
    _shell.ast_transformers.append(_ForgiveSlips())
