"""Measuring a suite: do its cases catch the known mistakes and every mutant, and does the feedback say why?"""

from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec import Struct

from chainrule.authoring.manifest import is_source, require_built
from chainrule.authoring.mistakes import load_mistakes
from chainrule.authoring.mutants import FAR_FETCHED, Mutant, mutants_of
from chainrule.authoring.verify import try_answer
from chainrule.course import Course, Source
from chainrule.errors import UserError
from chainrule.gradebook.cells.items import load_criteria
from chainrule.judge.answers import answers_of
from chainrule.judge.criteria import Criteria
from chainrule.judge.scoring import Scorer
from chainrule.result import ExerciseResult
from chainrule.sandbox.local import Local
from chainrule.submission.cells import Cell
from chainrule.submission.program import Program
from chainrule.submission.statement import Statement, global_of
from chainrule.submission.work import Work
from chainrule.suite.reference import load_solution
from chainrule.trials import share_earned

AUDIT_VERSION = 1
RECORDS = "equivalent.toml"
Fate = Literal["known", "values", "derived", "narrowed", "unnamed", "equivalent", "survived"]
"""Caught and explained in one of three ways, caught and located, only caught, or not caught."""


class Equivalence(Struct, forbid_unknown_fields=True):
    """An author's word that these mutants of a definition are right answers."""

    name: str
    reason: str
    mutants: list[str]


class Equivalences(Struct, forbid_unknown_fields=True):
    version: int = 1
    equivalent: list[Equivalence] = []


class Finding(Struct):
    name: str
    kind: str
    before: str
    mutant: str
    fate: Fate
    mistake: str | None = None
    message: str = ""
    """The first line of the feedback, or the recorded reason."""


class Audit(Struct):
    assignment: str
    known_mistakes: int
    missed_mistakes: list[str]
    mutants: list[Finding]
    unused_records: list[str]

    def count(self, *fates: Fate) -> int:
        return sum(finding.fate in fates for finding in self.mutants)

    @property
    def sound(self) -> bool:
        return not self.missed_mistakes and not self.count("survived")


def _reasons(source: Source) -> dict[tuple[str, str], str]:
    path = source.private / RECORDS
    try:
        records = msgspec.toml.decode(path.read_text(encoding="utf-8-sig") if path.exists() else "", type=Equivalences)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UserError(f"{path}: {error}") from None
    if records.version != 1:
        raise UserError(f"{path} has format {records.version}, which needs a newer chainrule.")
    for record in records.equivalent:
        if not record.reason.strip():
            raise UserError(f"{path}: the record for {record.name} needs a reason.")
    return {(record.name, mutant): record.reason for record in records.equivalent for mutant in record.mutants}


def _first_failure(criteria: Criteria, cells: list[Cell], tests: list[str]) -> tuple[ExerciseResult, Fate] | None:
    """Each mutant gets a worker of its own, within the course's limits of time and memory."""
    scorer = Scorer(criteria, Work("", Program(cells)), Local(criteria.suite.path, criteria.limits))
    for test in tests:
        (result,) = scorer.results([test])
        if result.status == "not_graded":
            raise UserError(f"{test}: a mutant broke the suite itself. {result.message}")
        if result.status != "passed":
            if result.mistake is None:
                return result, "unnamed"
            cause = scorer.once(answers_of).causes.get(test)
            return result, cause.basis if cause else "values"
    return None


def _targets(criteria: Criteria, program: Program) -> Iterator[tuple[Statement, list[str]]]:
    """Each answer with its own exercise, and each helper with the exercises that use it."""
    functions = [name for name in criteria.suite.tests if name not in criteria.suite.exercises]
    for statement in program.statements:
        own = [name for name in criteria.names if global_of(name) in statement.binds]
        users = [name for name in criteria.names if statement in program.reach(name)]
        if own or (statement.is_definition and (users or functions)):
            yield statement, (own or users) + functions


def _findings(criteria: Criteria, solution: str, reasons: dict[tuple[str, str], str]) -> Iterator[Finding]:
    program = Program([Cell("code", solution, 0)])
    statements = sorted(program.statements, key=lambda statement: statement.line)

    def cells(changed: Statement, mutant: Mutant) -> list[Cell]:
        sources = (mutant.source if statement is changed else statement.source for statement in statements)
        return [Cell("code", source, number) for number, source in enumerate(sources, 1)]

    for statement, tests in _targets(criteria, program):
        for mutant in mutants_of(min(statement.binds), statement.source, criteria.names):
            if mutant.kind in FAR_FETCHED:
                continue
            about = (mutant.name, mutant.kind, mutant.before, mutant.after)
            if failure := _first_failure(criteria, cells(statement, mutant), tests):
                result, fate = failure
                yield Finding(*about, fate, result.mistake, result.message.partition("\n")[0])
            elif reason := reasons.get((mutant.name, mutant.after)):
                yield Finding(*about, "equivalent", None, reason)
            else:
                yield Finding(*about, "survived")


def audit(course: Course, source: Source) -> Audit:
    """On the public cases alone: what only a lucky hidden draw catches, a student's own check lets through."""
    require_built(course, source, lambda name: is_source(name) and not name.endswith(RECORDS))
    criteria, reasons = load_criteria(source, course.settings.limits), _reasons(source)
    load_solution(course, source)
    mistakes, exercises = load_mistakes(source), criteria.suite.exercises
    missed = [
        f"{known.exercise}: {known.id}"
        for known in mistakes
        if share_earned(try_answer(exercises[known.exercise], criteria.public[known.exercise], known.answer)) == 1
    ]
    findings = list(_findings(criteria, course.solution(source).read_text(encoding="utf-8"), reasons))
    used = {(finding.name, finding.mutant) for finding in findings if finding.fate == "equivalent"}
    unused = [f"{name}: {mutant}" for name, mutant in reasons if (name, mutant) not in used]
    return Audit(source.id, len(mistakes), missed, findings, unused)
