"""A lesson's two files, and the nbgrader metadata that `build` works out for its cells."""

import ast
import re
from collections import Counter
from typing import Any

import jupytext
import nbformat

from chainrule.course import Source
from chainrule.errors import UserError
from chainrule.files import digest
from chainrule.gradebook.cells.source import check_id
from chainrule.notebooks import PYTHON
from chainrule.submission.cells import Cell
from chainrule.submission.parse import names_defined_in
from chainrule.submission.program import Program
from chainrule.submission.statement import Statement, global_of
from chainrule.suite.load import Suite

_CHECK = re.compile(r"check\([\"']?([\w.]+)[\"']?\)")
_JUPYTEXT = {"notebook_metadata_filter": "-all", "cell_metadata_filter": "question,points,nbgrader"}


def read_script(source: Source) -> Any:
    return jupytext.read(source.lesson, fmt="py:percent")


def read_notebook(source: Source) -> Any:
    try:
        return nbformat.read(source.notebook, as_version=4)
    except (ValueError, nbformat.ValidationError) as error:
        raise UserError(f"{source.notebook} is not a readable notebook: {error}") from None


def _role(grade_id: str, *, solution: bool = False, points: float | None = None) -> dict[str, Any]:
    role = {"grade": points is not None, "grade_id": grade_id, "locked": not solution, "schema_version": 3}
    return role | {"solution": solution, "task": False} | ({} if points is None else {"points": points})


def _inferred_role(cell: Any, suite: Suite) -> dict[str, Any] | None:
    if "question" in cell.metadata:
        return _role(cell.metadata.question, solution=True, points=float(cell.metadata.get("points", 1)))
    if cell.cell_type == "code" and (check := _CHECK.fullmatch(cell.source.strip())):
        if check[1] not in suite.tests:
            raise UserError(f"the lesson checks {check[1]}, which the suite does not have.")
        return _role(check_id(check[1]), points=suite.tests[check[1]].points)
    if "BEGIN SOLUTION" not in cell.source:
        return None
    if cell.cell_type != "code":
        raise UserError('a written answer needs a cell marker like: # %% [markdown] question="name" points=2')
    names = sorted(names_defined_in(cell.source), key=lambda name: (name not in map(global_of, suite.tests), name))
    return _role(f"answer-{names[0] if names else digest([cell.source])[:8]}", solution=True)


def _with_checks(cells: list[Any], suite: Suite) -> list[Any]:
    """Give each test that has no check cell one, after its answer or else at the end, and import `check`."""
    checked = {match[1] for cell in cells if (match := _CHECK.fullmatch(cell.source.strip()))}
    homes = {
        name: index
        for index, cell in enumerate(cells)
        if cell.cell_type == "code"
        for name in names_defined_in(cell.source)
    }
    added: dict[int, list[Any]] = {}
    for name, test in suite.tests.items():
        if name not in checked:
            argument = name if name in homes and not getattr(test, "value", False) else f'"{name}"'
            added.setdefault(homes.get(global_of(name), len(cells) - 1), []).append(
                nbformat.v4.new_code_cell(f"check({argument})")
            )
    cells = [kept for index, cell in enumerate(cells) for kept in (cell, *added.get(index, []))]
    code = [index for index, cell in enumerate(cells) if cell.cell_type == "code"]
    if code and "check" not in Program([Cell("code", cells[index].source, index + 1) for index in code]).binders:
        cells.insert(code[0], nbformat.v4.new_code_cell("from chainrule import check"))
    return cells


def normalised(notebook: Any, suite: Suite) -> Any:
    """The notebook that nbgrader reads: with roles and stable ids, and without outputs."""
    result = nbformat.v4.new_notebook(metadata=PYTHON)
    seen: Counter[str] = Counter()
    for old in _with_checks([cell for cell in notebook.cells if cell.source.strip()], suite):
        metadata = {name: old.metadata[name] for name in ("question", "points", "nbgrader") if name in old.metadata}
        # A role set in nbgrader's own toolbar stands, unless it is one that follows from the suite.
        own = metadata.get("nbgrader", {}).get("grade_id", "")
        if not own or own.startswith(("check-", "answer-")) or own == metadata.get("question"):
            metadata.pop("nbgrader", None)
            if role := _inferred_role(old, suite):
                metadata["nbgrader"] = role
        name = metadata.get("nbgrader", {}).get("grade_id")
        if name and seen[name]:
            raise UserError(f"two cells of the lesson are both {name}.")
        name = name or digest([old.source])[:8]
        seen[name] += 1
        cell = {"cell_type": old.cell_type, "id": digest([name, str(seen[name])])[:8], "metadata": metadata}
        cell |= {"execution_count": None, "outputs": []} if old.cell_type == "code" else {}
        cell |= {"attachments": old.attachments} if old.get("attachments") else {}
        result.cells.append(nbformat.from_dict(cell | {"source": old.source.strip("\n")}))
    return result


def script_text(notebook: Any, suite: Suite) -> str:
    """The percent file, less the metadata that `normalised` would put back."""
    script = nbformat.from_dict({**notebook, "metadata": {"jupytext": _JUPYTEXT}})
    for cell in script.cells:
        if cell.get("attachments"):
            raise UserError("a cell has an attached image, which the .py file cannot hold. Link to a file instead.")
        role = cell.metadata.get("nbgrader")
        marked = cell.cell_type == "code" or "question" in cell.metadata
        if role and marked and role == _inferred_role(cell, suite):
            del cell.metadata["nbgrader"]
    return jupytext.writes(script, fmt="py:percent")


def program_of(notebook: Any) -> Program:
    return Program([Cell(c.cell_type, c.source, number, c.metadata) for number, c in enumerate(notebook.cells, 1)])


def _annotated(statement: Statement) -> set[str]:
    hints = (getattr(node, field, None) for node in ast.walk(statement.node) for field in ("annotation", "returns"))
    return {node.id for hint in hints if hint for node in ast.walk(hint) if isinstance(node, ast.Name)}


def solution_text(source: Source, notebook: Any) -> str:
    """The answers, and the imports and helpers that they need, as a module."""
    program = program_of(notebook)
    for cell, broken in program.broken:
        raise UserError(f"cell {cell}, line {broken.line} of the lesson: {broken.reason}")
    answer_cells = {cell.number for cell in program.cells if "BEGIN SOLUTION" in cell.source}
    names = {name for statement in program.statements if statement.cell in answer_cells for name in statement.binds}
    # Annotations name things that running the code never needs.
    while not (annotated := set().union(*map(_annotated, program.needed(names)))) <= names:
        names |= annotated
    needed = program.needed(names)
    imports = sorted({ast.unparse(statement.node) for statement in needed if statement.is_import})
    body = dict.fromkeys(statement.source for statement in needed if not statement.is_import)
    code = re.sub(r"(?m)^ *### (BEGIN|END) SOLUTION\n", "", "\n\n\n".join(body) + "\n")
    title = f'"""Reference solutions for {source.id}. Generated by `chainrule build` from source/."""'
    return "\n".join([title, "", *imports, "", "", code])
