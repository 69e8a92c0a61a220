"""What one student's result means for each cell in the gradebook."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from chainrule.gradebook.autograded import without_html
from chainrule.gradebook.cells.source import SourceCell, SourceNotebook
from chainrule.report.terminal import inert, points
from chainrule.result import ExerciseResult, Result

NO_RESPONSE = "No response."


@dataclass(frozen=True)
class CellGrade:
    score: float | None = None
    """None leaves it to a person."""
    comment: str | None = None


@cache
def _tests_by_answer(template: SourceNotebook) -> dict[SourceCell, list[str]]:
    """Only answers can have comments. A test belongs to the answer that defines its exercise, or the one above it."""
    tests, above = defaultdict(list), None
    for slot in template.roles:
        if slot.solution and slot.cell.kind == "code":
            above = slot
        elif slot.is_test and (home := next((s for s in template.roles if slot.exercise in s.defines), above)):
            tests[home].append(template.name_of(slot))
    return tests


def _comment(verdicts: list[ExerciseResult]) -> str | None:
    if verdicts and all(verdict.blank for verdict in verdicts):
        return NO_RESPONSE
    causes = [f"`{e.name}` ({points(e)}): {e.message.splitlines()[0]}" for e in verdicts if e.message.strip()]
    return without_html(inert("\n\n".join(causes))) or None


def entries(template: SourceNotebook, result: Result) -> dict[SourceCell, CellGrade]:
    verdicts = {each.name: each for each in result.exercises}
    sheet = {}
    for slot in template.roles:
        name = template.name_of(slot)
        if slot.is_test:
            verdict = verdicts.get(name)
            sheet[slot] = CellGrade(verdict.score if verdict and verdict.status != "not_graded" else None)
        elif slot.is_manual and result.written.get(name) == "":
            sheet[slot] = CellGrade(0.0, NO_RESPONSE)
        elif not verdicts and result.status != "graded":
            sheet[slot] = CellGrade(None, without_html(inert(result.message)))
        else:
            tests = _tests_by_answer(template).get(slot, [])
            sheet[slot] = CellGrade(None, _comment([verdicts[test] for test in tests if test in verdicts]))
    return sheet
