"""The cells of Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from chainrule.errors import UserError

_ZIP = b"PK\x03\x04"
SIGNATURES = (_ZIP, b"\xd0\xcf\x11\xe0")
MAX_UNPACKED_MEGABYTES = 500
MAX_CELLS = 50_000_000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"[^>]{0,200}(?<!/)>(?!</)')


def _check_size(path: Path, data: bytes) -> None:
    """The reader sets aside memory for every cell up to the farthest, and ends the process if there is not enough."""
    with zipfile.ZipFile(io.BytesIO(data)) as zipped:
        if sum(part.file_size for part in zipped.infolist()) > MAX_UNPACKED_MEGABYTES * 2**20:
            raise UserError(f"{path} unpacks to more than {MAX_UNPACKED_MEGABYTES} MB, the limit for a workbook.")
        for name in (name for name in zipped.namelist() if "worksheets/" in name):
            width = height = 0
            for cell in _FILLED_CELL.finditer(zipped.read(name)):
                column = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(cell[1])))
                width, height = max(width, column), max(height, int(cell[2]))
            if width * height > MAX_CELLS:
                extent = f"{height:,} rows by {width:,} columns"
                raise UserError(f"{path} spans {extent}, over {MAX_CELLS:,} cells. Delete what lies outside the table.")


def sheets(path: Path, data: bytes) -> Iterator[tuple[str, list[list[Any]]]]:
    """The name and rows of each visible sheet, from cell A1. A formula gives its saved value."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if data.startswith(_ZIP):
            _check_size(path, data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                cells = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                yield sheet.name, cells.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise UserError(f"{path} is not a readable workbook ({error}). Save it again, with no password.") from None


def saved_with(path: Path, sheet: str, values: Mapping[tuple[int, int], Any]) -> bytes:
    """A copy with values put in, each at a row counted from 1 and a column counted from 0."""
    if path.suffix.lower() != ".xlsx":
        raise UserError(f"{path} is a workbook, and only .xlsx ones can be filled in. Save it as .xlsx or CSV.")
    from openpyxl import load_workbook

    book, copy = load_workbook(path, rich_text=True), io.BytesIO()
    for (row, column), value in values.items():
        book[sheet].cell(row, column + 1, value)
    book.save(copy)
    return copy.getvalue()
