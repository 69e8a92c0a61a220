"""The one writer of notebooks, against Jupyter's."""

import nbformat
import pytest

from chainrule.notebooks import notebook_json
from support import ROOT


@pytest.mark.parametrize("ids", [False, True])
def test_bare_cells_are_valid_and_written_as_jupyter_would(ids):
    cells = [{"cell_type": "code", "source": "x = 'é\x1b\u2028'\n\ny = 2"}, {"cell_type": "markdown", "source": ""}]
    text = notebook_json([cell | {"id": cell["cell_type"]} for cell in cells] if ids else cells).decode()
    notebook = nbformat.reads(text, as_version=4)
    nbformat.validate(notebook)
    assert nbformat.writes(notebook) + "\n" == text
    assert [cell.source for cell in notebook.cells] == [cell["source"] for cell in cells]


def test_a_built_lesson_is_written_back_unchanged():
    path = ROOT / "source/05-backprop/backprop.ipynb"
    assert notebook_json(nbformat.read(path, as_version=4).cells) == path.read_bytes()
