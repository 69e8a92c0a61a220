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
def _tests_by_answer(notebook: SourceNotebook) -> dict[SourceCell, list[str]]:
    """Only answers can have comments. A test belongs to the answer that defines its exercise, or the one above it."""
    tests, above = defaultdict(list), None
    for original in notebook.roles:
        if original.solution and original.cell.kind == "code":
            above = original
        elif original.is_test and (home := next((s for s in notebook.roles if original.exercise in s.defines), above)):
            tests[home].append(notebook.name_of(original))
    return tests


def _comment(verdicts: list[ExerciseResult]) -> str | None:
    if verdicts and all(verdict.blank for verdict in verdicts):
        return NO_RESPONSE
    told = (test for test in verdicts if test.message.strip())
    causes = [f"`{test.name}` ({points(test)}): {test.message.splitlines()[0]}" for test in told]
    return without_html(inert("\n\n".join(causes))) or None


def entries(notebook: SourceNotebook, result: Result) -> dict[SourceCell, CellGrade]:
    verdicts = {test.name: test for test in result.exercises}
    sheet = {}
    for original in notebook.roles:
        name = notebook.name_of(original)
        if original.is_test:
            verdict = verdicts.get(name)
            sheet[original] = CellGrade(verdict.score if verdict and verdict.status != "not_graded" else None)
        elif original.is_manual and result.written.get(name) == "":
            sheet[original] = CellGrade(0.0, NO_RESPONSE)
        elif not verdicts and result.status != "graded":
            sheet[original] = CellGrade(None, without_html(inert(result.message)))
        else:
            tests = _tests_by_answer(notebook).get(original, [])
            sheet[original] = CellGrade(None, _comment([verdicts[test] for test in tests if test in verdicts]))
    return sheet
