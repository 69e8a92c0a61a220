"""The states of a notebook in which an answer is judged. It earns the best of what it is worth in them.

These are the end and each of its check cells: first with damage repaired and on past every statement that fails,
then just as a kernel runs it, where an error ends its cell.
"""

import builtins
from collections.abc import Collection, Iterator

from chainrule.submission.program import Program
from chainrule.submission.statement import Statement, global_of

MAX_CHECKS = 8


def _at_checks(statements: list[Statement], test: str) -> list[list[Statement]]:
    """What has run by each check of `test`, the last first."""
    ends = [index for index, statement in enumerate(statements, 1) if statement.checks & {test, global_of(test)}]
    kept = ends if len(ends) <= MAX_CHECKS else [ends[0], *ends[1 - MAX_CHECKS :]]
    return [statements[:end] for end in reversed(kept)]


def _when_written(program: Program, name: str) -> list[Statement]:
    """In place of a deleted check cell: the answer, less later work that rebinds a name, and data named `len`."""
    kept: list[Statement] = []
    bound: set[str] = set()
    definition, is_past = program.definition(global_of(name)), False
    for statement in program.statements:
        hides = not (statement.is_definition or statement.is_import or statement.binds.isdisjoint(vars(builtins)))
        adds = statement.binds and statement.binds.isdisjoint(bound)
        if (adds or not is_past) and not hides:
            kept.append(statement)
            bound |= statement.binds
        is_past = is_past or statement is definition
    return kept


def _is_settled(program: Program, needed: list[Statement]) -> bool:
    """Whether the order cannot matter, because these only bind fixed names, each in one way."""
    ways = {(name, statement.code) for statement in needed for name in statement.binds}
    names = {name for name, _ in ways}
    stubs = (stub for stub in program.as_written if stub.binds & names and stub not in needed)
    once = len(names) == len(ways) and names.isdisjoint(vars(builtins)) and not any(stubs)
    return once and program.dependencies.active.isdisjoint(needed)


def other_versions(program: Program, test: str, names: Collection[str]) -> Iterator[Program]:
    """Those in which `names`, which `test` judges, may differ from what they are in `program` and in each other.

    Run each before asking for the next: what fails in it decides whether a kernel would have done otherwise.
    """
    tried = [program.needed(names)]
    if _is_settled(program, tried[0]):
        return
    for version in map(program.version, _at_checks(program.statements, test) or [_when_written(program, test)]):
        if (needed := version.needed(names)) not in tried:
            tried.append(needed)
            yield version
    as_a_kernel: list[list[Statement]] = []
    for statements in (*_at_checks(program.as_written, test), program.as_written):
        version = program.version(statements, errors_end_cells=True)
        needed = version.needed(names)
        # Only an error that keeps something of use from running makes a difference.
        useful = program.version(statements).needed(names)
        last = {statement.cell: statement for statement in useful}
        ran = {statement for attempt in tried for statement in attempt}
        may_fail = (
            statement
            for statement in needed
            if statement is not last.get(statement.cell, statement) and not statement.imports & {"chainrule"}
            if statement in program.faults or not (statement in ran or statement.is_definition)
        )
        if needed not in as_a_kernel and (useful not in tried or any(may_fail)):
            as_a_kernel.append(needed)
            yield version
