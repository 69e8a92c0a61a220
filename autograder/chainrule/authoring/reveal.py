"""Chosen solutions, with what they need and nothing else."""

from dataclasses import dataclass

from chainrule.course import Course, Source
from chainrule.errors import UserError
from chainrule.submission.cells import read_cells
from chainrule.submission.program import Program
from chainrule.submission.statement import global_of
from chainrule.suite.key import exercise_names


@dataclass(frozen=True)
class Revealed:
    text: str
    chosen: list[str]
    pulled_in: list[str]
    """Other exercises whose answers are in the text."""


def module_text(program: Program, names: list[str], title: str) -> str:
    reached = {statement for name in names for statement in program.reach(name)}
    needed = [statement for statement in program.statements if statement in reached]
    imports = "\n".join(statement.source for statement in needed if statement.is_import)
    # Annotations may name things that running the code never needs.
    head = "\n\n".join(filter(None, [f'"""{title}"""', "from __future__ import annotations", imports]))
    body = dict.fromkeys(statement.source for statement in needed if not statement.is_import)
    return "\n\n\n".join([head, *body]) + "\n"


def revealed_module(course: Course, source: Source, names: list[str]) -> Revealed:
    """No names means every exercise whose answer is code."""
    program = Program(read_cells(course.solution(source)))
    answers = [name for name in exercise_names(source.key) if name in program.binders]
    if unknown := [name for name in names if name not in answers]:
        raise UserError(f"{source.id} has no solution called {unknown[0]!r}. Choose from: {', '.join(answers)}.")
    chosen = list(dict.fromkeys(names)) or answers
    bound = {name for answer in chosen for statement in program.reach(answer) for name in statement.binds}
    title = f"Solutions to {source.id}, from your instructor. Later lessons use them where yours are missing."
    text = module_text(program, chosen, title)
    return Revealed(text, chosen, [name for name in answers if global_of(name) in bound and name not in chosen])
