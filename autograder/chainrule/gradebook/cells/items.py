"""All that a lesson scores: what its suite declares, and its nbgrader test cells."""

from functools import partial

from chainrule.course import Assignment, Limits
from chainrule.errors import UserError
from chainrule.gradebook.cells.lesson import public_source
from chainrule.gradebook.cells.restore import RestoredCell, restore
from chainrule.gradebook.cells.scoring import score_cells
from chainrule.gradebook.cells.source import SourceNotebook
from chainrule.judge.answers import suite_items
from chainrule.judge.criteria import Criteria, Item
from chainrule.judge.scoring import Scorer
from chainrule.result import ExerciseResult
from chainrule.suite.key import load_key
from chainrule.suite.load import Suite, load_suite


def run_lesson(scorer: Scorer, notebook: SourceNotebook) -> list[RestoredCell]:
    """The student's notebook, restored, run and with its verdicts. Ask for it through `Scorer.once`."""
    restored = restore(notebook, scorer.work.program.cells)
    score_cells(notebook, restored, scorer.work.folder, scorer.launcher, scorer.criteria.limits.seconds)
    return restored


def _verdicts(notebook: SourceNotebook, scorer: Scorer, names: list[str]) -> list[ExerciseResult]:
    return [cell.verdict for cell in scorer.once(run_lesson, notebook) if cell.verdict and cell.verdict.name in names]


def lesson_items(suite: Suite, notebook: SourceNotebook | None) -> list[Item]:
    if notebook is None:
        return suite_items(suite)
    score = partial(_verdicts, notebook)
    return suite_items(suite) + [Item(notebook.name_of(cell), cell.points, score) for cell in notebook.tests]


def load_criteria(assignment: Assignment, limits: Limits | None = None) -> Criteria:
    """With the public cases and the visible tests."""
    suite, key = load_suite(assignment.suite), load_key(assignment.key)
    if key.keys() != suite.exercises.keys():
        raise UserError(f"{assignment.suite} and its key.json do not match. Rebuild them, or get fresh copies.")
    return Criteria(suite, key, limits or Limits(), items=lesson_items(suite, public_source(assignment, suite)))
