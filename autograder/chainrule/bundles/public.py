"""The files of an assignment that anyone may see."""

import json

from chainrule.authoring.manifest import require_built
from chainrule.bundles.wheel import Files
from chainrule.course import Assignment, Course, Source
from chainrule.errors import UserError
from chainrule.notebooks import notebook_json
from chainrule.submission.cells import read_cells
from chainrule.submission.find import files_of
from chainrule.submission.program import Program
from chainrule.suite.key import exercise_names


def _names(assignment: Assignment, course: Course | None) -> list[str]:
    """Trying a lesson out leaves answers and other files in assignments/. Only what `build` wrote may go out."""
    present = [path.relative_to(assignment.folder).as_posix() for path in files_of(assignment.folder)]
    if course and (source := Source(assignment.id, course.root / "source" / assignment.id)).lesson.is_file():
        built = require_built(course, source, lambda name: True).files
        return [name for name in present if f"assignments/{assignment.id}/{name}" in built]
    program = Program(read_cells(assignment.notebook))
    if answered := [name for name in exercise_names(assignment.key) if program.started(name)]:
        raise UserError(f"{assignment.notebook} holds an answer to {answered[0]}, so it cannot be handed out.")
    own = (assignment.notebook.name, assignment.suite.name)
    return [name for name in present if name in own or not name.endswith((".py", ".ipynb"))]


def public_files(assignment: Assignment, course: Course | None, first_cell: str = "") -> Files:
    """By their paths within the assignment's folder. The notebook has no outputs, and may gain a cell of code."""
    files = {name: (assignment.folder / name).read_bytes() for name in _names(assignment, course)}
    notebook = json.loads(files[assignment.notebook.name])
    cells = [{key: cell[key] for key in cell.keys() - {"execution_count", "outputs"}} for cell in notebook["cells"]]
    if first_cell:
        # JupyterLab and Colab each have their own way to fold a cell.
        metadata = {"cellView": "form", "jupyter": {"source_hidden": True}}
        cells.insert(0, {"cell_type": "code", "id": "find-kit", "metadata": metadata, "source": first_cell.strip()})
    return files | {assignment.notebook.name: notebook_json(cells, notebook["metadata"])}
