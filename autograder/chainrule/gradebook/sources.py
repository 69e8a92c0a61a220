"""Reading the instructor's notebooks of a plain nbgrader assignment."""

import re
from collections import Counter
from pathlib import Path

from msgspec.structs import replace

from chainrule.course import Course
from chainrule.errors import UserError
from chainrule.gradebook.cells.source import Markers, SourceNotebook, role_of
from chainrule.submission.cells import Cell, read_cells

_AUTOTEST = re.compile(r"(?m)^\s*#.*\bAUTOTEST\b")


def source_notebooks(course: Course, assignment: str) -> list[Path]:
    found = course.folder("source", assignment=assignment).glob("*.ipynb")
    return sorted(path for path in found if not path.name.startswith("."))


def _with_autotests(course: Course, assignment: str, notebook: str, cells: list[Cell]) -> list[Cell]:
    """`generate_assignment` turns AUTOTEST lines into code, and keeps that in the gradebook alone."""
    if not (wanting := [cell for cell in cells if cell.kind == "code" and _AUTOTEST.search(cell.source)]):
        return cells
    from chainrule.gradebook.database import stored_sources

    stored = stored_sources(course, assignment, notebook)
    for cell in wanting:
        if _AUTOTEST.search(source := stored.get(role_of(cell).get("grade_id", ""), cell.source)):
            raise UserError(f"{notebook}.ipynb has AUTOTEST lines. Run `nbgrader generate_assignment {assignment}`.")
        cells[cells.index(cell)] = replace(cell, source=source)
    return cells


def read_source_notebooks(course: Course, assignment: str, *, autotests: bool = True) -> list[SourceNotebook]:
    header, footer = (
        read_cells(course.nbgrader_root / name) if (name := course.option(f"IncludeHeaderFooter.{end}")) else []
        for end in ("header", "footer")
    )
    paths, data, notebooks = source_notebooks(course, assignment), course.data(assignment), []
    for path in paths:
        cells = [*header, *read_cells(path), *footer]
        cells = _with_autotests(course, assignment, path.stem, cells) if autotests else cells
        notebook = SourceNotebook.of_cells(path.stem, cells, Markers.of(course.option))
        for id, count in Counter(original.id for original in notebook.roles).items():
            if count > 1:
                raise UserError(f"{path} has {count} cells with the id {id}.")
        notebooks.append(replace(notebook, prefix=f"{path.stem}/" if len(paths) > 1 else "", data=data))
    return notebooks
