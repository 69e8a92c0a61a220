"""What students get of a lesson once course.toml has had its say. Nothing under source/ or solutions/ changes."""

import re
from pathlib import Path
from typing import Any

import nbformat

from chainrule.authoring.lesson import program_of
from chainrule.authoring.manifest import borrowed_lessons
from chainrule.authoring.reveal import module_text
from chainrule.course import Course, Source
from chainrule.course.choices import left_out
from chainrule.course.settings import LessonSettings
from chainrule.errors import UserError
from chainrule.gradebook.cells.choices import chosen_cells, item_of
from chainrule.submission.cells import read_cells
from chainrule.submission.contents import REVEALED, SUPPLIED
from chainrule.submission.program import Program
from chainrule.suite.load import Suite


def adapted_notebook(notebook: Any, settings: LessonSettings) -> Any:
    cells = program_of(notebook).cells
    items = list(filter(None, map(item_of, cells)))
    for name in (*settings.leave_out, *settings.points):
        if name not in items:
            raise UserError(f"course.toml names {name!r}, which this lesson lacks. Choose from: {', '.join(items)}.")
    if both := settings.points.keys() & settings.leave_out:
        raise UserError(f"course.toml gives points to {min(both)}, and also leaves it out.")
    stored = []
    for cell in chosen_cells(cells, settings):
        old = notebook.cells[cell.number - 1]
        kept = old if cell.kind == old.cell_type else {"id": old.id, "cell_type": cell.kind}
        stored.append({**kept, "source": cell.source, "metadata": cell.metadata})
    return nbformat.from_dict({**notebook, "cells": stored})


def adapted_suite(suite: Suite, settings: LessonSettings) -> bytes:
    """The suite's own text, and then the course's changes, so that pytest sees them as we do."""
    changes = dict.fromkeys(settings.leave_out) | settings.points
    if not (own := {name: points for name, points in changes.items() if name in suite.tests}):
        return suite.path.read_bytes()
    lines = [
        "",
        "",
        "# This course's own points. None leaves a test out.",
        "from chainrule.suite import set_points  # noqa: E402",
    ]
    return suite.path.read_bytes() + "\n".join([*lines, "", f"set_points(globals(), {own!r})", ""]).encode()


def supplied_files(course: Course, source: Source, notebook: Any) -> dict[Path, bytes]:
    """The references that this lesson's demos take from lessons which the course leaves out."""
    words = set(re.findall(r"\w+", "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")))
    files = {}
    for id in borrowed_lessons(source) & left_out(course):
        if not (solution := course.solution(Source(id, Path()))).is_file():
            raise UserError(f"its demos need {id}, which is left out. Put {solution} back, so that students get it.")
        program = Program(read_cells(solution))
        text = module_text(program, sorted(filter(program.has_function, words)), f"What {source.id} needs of {id}.")
        files[course.released(source.id).folder / SUPPLIED / id / REVEALED] = text.encode()
    return files
