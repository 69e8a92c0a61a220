"""Reading a notebook or a Python file as a list of cells. The content decides which it is, not the name."""

import json
import re
from codecs import BOM_UTF8
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Raw, Struct, field

from chainrule.errors import Unreadable

MAX_FILE_BYTES = 128 << 20
MAX_CODE_BYTES = 1 << 20
MAX_CELLS = 10_000
_MAX_METADATA = 10_000
_MAX_ATTACHMENTS = 16 << 20
_OTHER_FORMATS = {
    rb"%PDF": "a PDF",
    rb"(?i)\s*<(!doctype|html|head|\?xml)": "an HTML page",
    rb"PK\x03\x04": "a Word file or another archive",
    rb"Rar!|7z\xbc|\x1f\x8b": "an archive, and only .zip archives are opened",
    rb"\x89PNG|\xff\xd8\xff": "a picture",
    rb"\xff\xfe|\xfe\xff": "saved as UTF-16 rather than UTF-8",
    rb"version https://git-lfs": "a Git LFS pointer",
}


class Cell(Struct, frozen=True):
    kind: str
    source: str
    number: int
    """Its position in the notebook, from 1. A .py file is the single cell 0."""
    metadata: dict[str, Any] = field(default_factory=dict)
    id: str = ""
    """Its id as stored, for comparing."""
    attachments: Any = None
    """The pictures pasted into a text cell, as stored."""


# Outputs are not declared, and the rest stays raw until its size is known, so a huge file costs no memory.
class _StoredCell(Struct):
    cell_type: str
    source: Raw = Raw()
    input: Raw = Raw()
    """Where nbformat 3 keeps code."""
    metadata: Raw = Raw()
    id: Raw = Raw()
    attachments: Raw = Raw()


class _Sheet(Struct):
    cells: list[_StoredCell]


class _Kernel(Struct):
    language: str | None = None


class _About(Struct):
    kernelspec: _Kernel | None = None


class _StoredNotebook(Struct):
    cells: list[_StoredCell] | None = None
    worksheets: list[_Sheet] = []
    metadata: _About | None = None


def read_cells(path: Path) -> list[Cell]:
    """Raises `Unreadable`, with the cause."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise Unreadable(f"{path.name} is larger than {MAX_FILE_BYTES >> 20} MB.")
    data = path.read_bytes().removeprefix(BOM_UTF8)
    if not re.search(rb"[^\s\0]", data):
        raise Unreadable(f"{path.name} is empty.")
    for start, kind in _OTHER_FORMATS.items():
        if re.match(start, data):
            raise Unreadable(f"{path.name} is {kind}. Hand in the notebook (.ipynb) or the Python file itself.")
    if re.match(rb"\s*\{", data):
        return _notebook_cells(path.name, data)
    if path.suffix.lower() != ".py" and not re.search(rb"(?m)^(def|import|from) \w", data):
        raise Unreadable(f"{path.name} is neither a notebook nor a Python file.")
    _check_size(path.name, len(data))
    return [Cell("code", _unix(data.decode(errors="replace")), 0)]


def _unix(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _check_size(name: str, code_bytes: int) -> None:
    if code_bytes > MAX_CODE_BYTES:
        raise Unreadable(f"{name} holds more than {MAX_CODE_BYTES >> 20} MB of code.")


@lru_cache(maxsize=256)
def _decoded(source: bytes, metadata: bytes, id: bytes) -> tuple[str, dict[str, Any], str]:
    """Cached, because most of a class's cells are the lesson's own."""
    lines, about = (json.loads(raw.decode(errors="replace") or "null") for raw in (source, metadata))
    text = "".join(lines or "").encode(errors="replace").decode()
    return _unix(text), about if isinstance(about, dict) else {}, id.decode(errors="replace")


def _cell(stored: _StoredCell, number: int) -> Cell:
    # A text cell past the limit holds a pasted picture.
    limited = ((stored.source or stored.input, MAX_CODE_BYTES), (stored.metadata, _MAX_METADATA), (stored.id, 100))
    source, metadata, id = _decoded(*[bytes(raw) if len(raw) <= most else b"" for raw, most in limited])
    has_pictures = 2 < len(stored.attachments) <= _MAX_ATTACHMENTS
    pictures = json.loads(str(stored.attachments, errors="replace")) if has_pictures else None
    return Cell(stored.cell_type, source, number, metadata, id, pictures)


def _notebook_cells(name: str, data: bytes) -> list[Cell]:
    if data.count(b'"cell_type"') > MAX_CELLS:
        raise Unreadable(f"{name} has more than {MAX_CELLS:,} cells.")
    try:
        notebook = _decode(data)
        stored = notebook.cells or [cell for sheet in notebook.worksheets for cell in sheet.cells]
        _check_size(name, sum(len(cell.source) + len(cell.input) for cell in stored if cell.cell_type == "code"))
        cells = [_cell(cell, number) for number, cell in enumerate(stored, 1)]
    except (msgspec.DecodeError, ValueError, TypeError, RecursionError) as error:
        if re.search(rb"(?m)^<<<<<<< ", data):
            raise Unreadable(f"{name} still holds the markers of a Git merge conflict.") from None
        cause = "is truncated: its upload or its last save was cut short" if "truncated" in str(error) else None
        raise Unreadable(f"{name} {cause or f'is not a readable notebook: {error}'}.") from None
    if not cells:
        raise Unreadable(f"{name} has no notebook cells.")
    kernel = notebook.metadata and notebook.metadata.kernelspec
    language = (kernel and kernel.language) or "python"
    if "python" not in language.lower() and not any(re.search(r"(?m)^def \w", cell.source) for cell in cells):
        raise Unreadable(f"{name} is a notebook in {language[:20]}, not in Python.")
    return cells


def _decode(data: bytes) -> _StoredNotebook:
    try:
        return msgspec.json.decode(data, type=_StoredNotebook)
    except msgspec.DecodeError:
        # Jupyter reads and writes two things that JSON forbids: NaN, and half of a surrogate pair.
        strict = re.sub(rb"(?m)-?\b(?:NaN|Infinity)(?=,?\r?$|[\]}]|, ?[\"\d-])", b"null", data)
        return msgspec.json.decode(re.sub(rb"\\u[dD][89a-fA-F]\w\w", rb"\\ufffd", strict), type=_StoredNotebook)
