"""A written answer that is not in its cell goes to a marker, who sees it there."""

import pytest

from chainrule.gradebook.cells.restore import restore
from chainrule.gradebook.cells.source import Markers, SourceNotebook
from chainrule.gradebook.folder import written_digests
from chainrule.submission.cells import read_cells
from nbgrader_support import cell, write_notebook

ANSWER = "The slopes multiply."
TEXT, BLANK = cell(ANSWER, kind="markdown"), cell("YOUR ANSWER HERE", "why", "markdown", solution=True, points=2)
QUESTION, CODE = cell("Why?", kind="markdown"), cell("print(1)")
LOCKED = cell("And how?", "ask", "markdown", locked=True)
LAST = cell("x = 1", "x", solution=True)


def restored(tmp_path, cells):
    write_notebook(tmp_path / "source.ipynb", [QUESTION, LOCKED, BLANK, CODE, LAST])
    write_notebook(tmp_path / "own.ipynb", cells)
    notebook = SourceNotebook.of_cells("hw", read_cells(tmp_path / "source.ipynb"), Markers())
    cells = restore(notebook, read_cells(tmp_path / "own.ipynb"))
    shown = next(found.source for found in cells if found.original and found.original.id == "why")
    return written_digests({notebook: cells})["why"], shown


@pytest.mark.parametrize(
    "cells",
    [
        [QUESTION | {"source": f"Why?\n\n{ANSWER}"}, LOCKED, BLANK, CODE, LAST],
        [QUESTION, LOCKED | {"source": f"And how? {ANSWER}"}, BLANK, CODE, LAST],
        [QUESTION, LOCKED | {"source": f"And how? {ANSWER}"}, CODE, LAST],
        [QUESTION, LOCKED, TEXT, BLANK, CODE, LAST],
        [QUESTION, LOCKED, BLANK, CODE, TEXT, LAST],
        [QUESTION, LOCKED, BLANK, cell(""), cell(f"# {ANSWER}"), CODE, LAST],
        [QUESTION, LOCKED, BLANK, CODE, LAST, TEXT],
    ],
)
def test_it_is_shown_where_the_answer_should_be(tmp_path, cells):
    digest, shown = restored(tmp_path, cells)
    assert digest and ANSWER in shown


def test_a_blank_beside_scratch_code_is_still_blank(tmp_path):
    assert restored(tmp_path, [QUESTION, LOCKED, BLANK, CODE, cell("y = 2"), LAST])[0] == ""
