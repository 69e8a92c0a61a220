"""The instructor's side of an assignment: its cells for the gradebook, and each question with its model answer."""

from collections.abc import Collection
from dataclasses import dataclass

from msgspec.structs import replace

from chainrule.course import Course
from chainrule.errors import UserError
from chainrule.gradebook.cells.choices import taught_cells
from chainrule.gradebook.cells.source import Markers, SourceCell, SourceNotebook, cut
from chainrule.gradebook.sources import read_source_notebooks
from chainrule.grading.records import Record
from chainrule.grading.terms import Terms
from chainrule.submission.cells import Cell, read_cells


@dataclass(frozen=True)
class Question:
    """A cell that a person marks."""

    name: str
    id: str
    points: float
    prompt: Cell
    model: Cell


def gradebook_notebooks(course: Course, terms: Terms, records: Collection[Record]) -> list[SourceNotebook]:
    """The same as `grade` files the work under, without the cost of loading a grader."""
    if terms.kind == "nbgrader":
        return read_source_notebooks(course, terms.id)
    cells = {cell.name: cell for record in records for cell in record.cells}
    if terms.kind == "exam":
        # Papers can differ in their parts, and the gradebook has one list for all.
        parts = [
            SourceCell(Cell("code", "", 0), "", cell.id, grade=True, points=cell.points) for cell in cells.values()
        ]
        return [SourceNotebook(terms.id, parts)]
    if not terms.source:
        raise UserError(f"Marking needs the source of {terms.id}, which is not in {course.root}.")
    released = course.released(terms.id).notebook
    given = read_cells(released) if released.is_file() else []
    return [SourceNotebook.lesson(terms.source.stem, taught_cells(course, terms.source), given, cells)]


def questions_in(notebooks: list[SourceNotebook], markers: Markers) -> dict[str, Question]:
    """By name. An answer's question is the text above it, and a task is its own."""
    questions, edges = {}, (*markers.solution, *markers.scheme)
    for notebook in notebooks:
        prompt = Cell("markdown", "", 0)
        for original in notebook.cells:
            cell, as_given = original.cell, replace(original.cell, source=original.given)
            if cell.kind != "code" and not original.solution:
                prompt = as_given
            if not original.is_manual:
                continue
            if original.solution:
                asked, lines = prompt, cell.source.split("\n")
            else:
                asked, lines = as_given, cut(cell.source, markers.scheme)[1]
            model = "\n".join(line for line in lines if not any(edge in line for edge in edges))
            name = notebook.name_of(original)
            questions[name] = Question(name, original.id, original.points, asked, replace(cell, source=model))
    return questions
