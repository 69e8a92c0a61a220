"""A lesson's notebook as a `SourceNotebook`, for the nbgrader cells that it may have beside its exercises."""

import re
from pathlib import Path

from msgspec.structs import replace

from chainrule.course import KIT, Assignment, Source
from chainrule.errors import Unreadable
from chainrule.gradebook.cells.source import SourceNotebook
from chainrule.submission.cells import Cell, read_cells
from chainrule.submission.find import files_of
from chainrule.suite.load import Suite


def _may_be_the_lesson(path: Path, stem: str) -> bool:
    """Editors, merge tools and Jupyter's exports all leave copies of a solved lesson beside it."""
    name = path.name.lower()
    if re.search(r"\.lesson\b|\.ipynb|[~#]$|\.(bak|orig|rej|old)$", name):
        return True
    is_export = name.startswith(stem.lower()) and name.endswith((".py", ".html", ".pdf", ".md", ".tex", ".zip"))
    return is_export or b"BEGIN SOLUTION" in path.read_bytes()


def handouts(assignment: Assignment, suite: Suite) -> dict[Path, Path]:
    """The files of an assignment's folder that students may have, by their place in it."""
    source = Source(assignment.id, assignment.folder)
    files = {path.relative_to(source.folder): path for path in files_of(source.folder)}
    # Running the solved lesson leaves its answer files, such as trained weights, beside it.
    answers = {exercise.file for exercise in suite.exercises.values()}

    def is_private(name: Path, path: Path) -> bool:
        if name.name in answers or path.is_relative_to(source.private) or (source.private / name).exists():
            return True
        return path not in (source.notebook, source.suite, source.key) and _may_be_the_lesson(path, source.stem)

    return {name: path for name, path in files.items() if not is_private(name, path)}


def lesson_source(assignment: Assignment, suite: Suite, cells: list[Cell], given: list[Cell]) -> SourceNotebook:
    machinery = (assignment.notebook, assignment.suite, assignment.key)
    data = {name: path for name, path in handouts(assignment, suite).items() if path not in machinery}
    return replace(SourceNotebook.lesson(assignment.stem, cells, given, suite.tests), data=data)


def public_source(assignment: Assignment, suite: Suite) -> SourceNotebook | None:
    """With the visible tests, if there are any. A workspace of plain modules has no notebook, but the kit does."""
    for copy in (assignment, Assignment(assignment.id, KIT / "assignments" / assignment.id)):
        try:
            cells = read_cells(copy.notebook)
        except (Unreadable, OSError):
            continue
        has_tests = SourceNotebook.lesson(copy.stem, cells, [], suite.tests).tests
        return lesson_source(copy, suite, cells, []) if has_tests else None
    return None
