"""Reading a notebook or a Python file as a list of cells."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from chainrule.errors import Unreadable

MAX_FILE_BYTES = 128 << 20
MAX_CODE_BYTES = 2 << 20


@dataclass(frozen=True)
class Cell:
    kind: str
    source: str
    number: int
    """Its position in the notebook, from 1. A .py file is the single cell 0."""
    metadata: dict[str, Any] = field(default_factory=dict)


class _StoredCell(msgspec.Struct):
    cell_type: str
    source: str | list[str] = ""
    metadata: dict[str, Any] = {}


class _StoredNotebook(msgspec.Struct):
    """Outputs are not declared, so the decoder skips over them."""

    cells: list[_StoredCell]


def read_cells(path: Path) -> list[Cell]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise Unreadable(f"{path.name} is larger than {MAX_FILE_BYTES >> 20} MB.")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if not text.strip():
        raise Unreadable(f"{path.name} is empty.")
    cells = [Cell("code", text, 0)] if path.suffix.lower() == ".py" else _notebook_cells(path.name, text)
    if sum(len(cell.source) for cell in cells if cell.kind == "code") > MAX_CODE_BYTES:
        raise Unreadable(f"{path.name} holds more than {MAX_CODE_BYTES >> 20} MB of code.")
    return cells


def _notebook_cells(name: str, text: str) -> list[Cell]:
    try:
        notebook = msgspec.json.decode(text, type=_StoredNotebook)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Unreadable(f"{name} is not a readable notebook: {error}.") from None
    return [
        Cell(cell.cell_type, "".join(cell.source).replace("\r\n", "\n"), number, cell.metadata)
        for number, cell in enumerate(notebook.cells, 1)
    ]
