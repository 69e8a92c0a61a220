"""Reading a CSV file or a workbook as people save it, and writing it back with only chosen cells changed."""

import codecs
import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path

from chainrule import workbooks
from chainrule.errors import UserError

MAX_MEGABYTES = 50
_HEADER_WITHIN = 50
_BOM = "\ufeff"
# In order of preference. Left to choose among all code pages, the library takes a short Western file for another.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "utf_16_le"]


def _tidy(text: str) -> str:
    """An accented letter can be saved as one character or as two."""
    return unicodedata.normalize("NFC", text.strip())


def heading_key(name: str) -> str:
    """A heading without case, spaces or punctuation, so that "Student ID" is student_id."""
    return re.sub(r"[\W_]", "", _tidy(name).casefold())


def number(text: str) -> float | None:
    """The finite number in a cell, with a decimal point or a decimal comma."""
    text = text.strip().replace("\N{MINUS SIGN}", "-")
    if not re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", text):
        return None
    value = float(text.replace(",", "."))
    return value if math.isfinite(value) else None


@dataclass(frozen=True)
class Row:
    line: int
    """Where it starts in the file, counted from 1."""
    cells: list[str]
    """Without the spaces around them."""
    numeric: frozenset[int] = frozenset()
    """The columns that a workbook holds as numbers. These have a decimal point, whatever its text has."""

    def __getitem__(self, column: int | None) -> str:
        """Empty for a column that the table, or this row, lacks."""
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: list[Row]
    """Those below the header that hold anything."""
    separator: str = ","
    text: str = ""
    """The whole of a CSV file, with its byte order mark and line ends."""
    encoding: str = "utf_8"
    sheet: str | None = None
    """Its name, if the table is in a workbook."""

    @cached_property
    def headings(self) -> list[str]:
        return list(map(heading_key, self.header))

    def column(self, *names: str) -> int | None:
        """The first of these headings that the table has."""
        for name in names:
            if self.headings.count(key := heading_key(name)) > 1:
                raise UserError(f"{self.path} has two columns called {name!r}. Rename or delete one.")
            if key in self.headings:
                return self.headings.index(key)
        return None

    def require(self, *names: str) -> int:
        if (column := self.column(*names)) is None:
            raise UserError(f"{self.path} has no column {names[0]!r}. Its columns are: {', '.join(self.header)}.")
        return column

    def error(self, row: Row, problem: str) -> UserError:
        return UserError(f"{self.path}, {'row' if self.sheet else 'line'} {row.line}: {problem}")

    def saved_with(self, changes: Mapping[int, Mapping[int, str]]) -> bytes:
        """The file in its own format and encoding, with `changes[row.line][column]` put in."""
        if self.sheet is None:
            return self.rewritten(changes).encode(self.encoding)
        cells = {(line, column): new for line, row in changes.items() for column, new in row.items()}
        values = {place: new if number(new) is None else number(new) for place, new in cells.items()}
        return workbooks.saved_with(self.path, self.sheet, values)

    def rewritten(self, changes: Mapping[int, Mapping[int, str]]) -> str:
        """A CSV file's text with the changes put in. Everything else stays, quotes included."""
        body = self.text.removeprefix(_BOM)
        lines = io.StringIO(body, newline="").readlines()
        cell = re.compile(rf'(?: *"(?:[^"]|"")*")?[^{self.separator}\r\n]*')
        for first, last, _ in _records(body, self.separator):
            if first not in changes:
                continue
            record, cells, start = "".join(lines[first - 1 : last]), [], 0
            while match := cell.match(record, start):
                cells.append(match[0])
                start = match.end() + 1
                if record[match.end() : start] != self.separator:
                    break
            quote_all = all(old.startswith('"') for old in cells)
            for column, new in changes[first].items():
                cells += [""] * (column + 1 - len(cells))
                quoted = quote_all or cells[column].startswith('"') or re.search(rf'["\r\n{self.separator}]', new)
                cells[column] = '"' + new.replace('"', '""') + '"' if quoted else new
            lines[first - 1 : last] = [self.separator.join(cells) + record[start - 1 :]] + [""] * (last - first)
        return self.text.removesuffix(body) + "".join(lines)


def _records(text: str, separator: str, strict: bool = False) -> Iterator[tuple[int, int, list[str]]]:
    """The first line, last line and cells of each row that holds anything."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
    first = 1
    try:
        for record in reader:
            if any(cells := list(map(_tidy, record))):
                yield first, reader.line_num, cells
            first = reader.line_num + 1
    except csv.Error:
        raise csv.Error(f"line {first}: a quotation mark is misplaced, or is never closed.") from None


def _encoding(path: Path, data: bytes) -> str:
    from charset_normalizer import from_bytes

    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1, preemptive_behaviour=False)
    possible = {name for reading in readings if "\0" not in str(reading) for name in reading.could_be_from_charset}
    encoding = next((name for name in _ENCODINGS if name in possible), None)
    if encoding is None:
        raise UserError(f'{path} is not UTF-8, UTF-16 or Windows-1252 text. In a spreadsheet, save it as "CSV UTF-8".')
    if encoding == "utf_16":  # With the byte order named, the mark stays in the text and is written back as it was.
        return "utf_16_be" if data.startswith(codecs.BOM_UTF16_BE) else "utf_16_le"
    return encoding


def _header_among(rows: Iterable[Row], is_header: Callable[[list[str]], bool]) -> tuple[int, int]:
    """The width and line of the widest header over a row as wide, or zeros. A title is narrower."""
    top: list[Row] = []
    with suppress(csv.Error):  # Under the wrong separator, quotes may not pair up.
        for row in islice(rows, _HEADER_WITHIN):
            top.append(row)
    found = [
        (min(sum(map(bool, row.cells)), len(below.cells)), row.line)
        for row, below in pairwise(top + top[-1:])
        if is_header(row.cells)
    ]
    return max(found, key=lambda header: header[0], default=(0, 0))


def _from_text(path: Path, data: bytes, is_header: Callable[[list[str]], bool]) -> Table:
    encoding = _encoding(path, data)
    text = data.decode(encoding)
    body = text.removeprefix(_BOM)
    declared = re.match(r'"?sep=([,;\t|])', body, re.IGNORECASE)

    def rows(separator: str, strict: bool = False) -> Iterator[Row]:
        records = islice(_records(body, separator, strict), bool(declared), None)
        return (Row(line, cells) for line, _, cells in records)

    headers = {mark: _header_among(rows(mark), is_header) for mark in (declared[1] if declared else ",;\t")}
    separator = max(headers, key=lambda mark: headers[mark][0])
    if not (start := headers[separator][1]):
        return Table(path, [], [Row(1, [line]) for line in body.strip().splitlines()[:1]])
    try:
        header, *below = (row for row in rows(separator, strict=True) if row.line >= start)
    except csv.Error as error:
        raise UserError(f"{path}, {error}") from None
    table = Table(path, header.cells, [row for row in below if row.cells != header.cells], separator, text, encoding)
    for row in table.rows:
        if any(row.cells[len(header.cells) :]):
            raise table.error(row, f"more cells than the header has. Put quotes around text that holds {separator!r}.")
    return table


def _workbook_row(line: int, values: list[object]) -> Row:
    numeric = frozenset(column for column, value in enumerate(values) if type(value) in (int, float))
    # A workbook holds the id 4001 as 4001.0.
    cells = [str(value).removesuffix(".0") if type(value) is float else _tidy(str(value)) for value in values]
    return Row(line, cells, numeric)


def _from_workbook(path: Path, data: bytes, is_header: Callable[[list[str]], bool]) -> Table:
    """The first sheet that has the header."""
    seen: list[Row] = []
    for sheet, values in workbooks.sheets(path, data):
        rows = [_workbook_row(line, cells) for line, cells in enumerate(values, 1) if cells.count("") < len(cells)]
        if start := _header_among(rows, is_header)[1]:
            header, *below = (row for row in rows if row.line >= start and any(row.cells))
            return Table(path, header.cells, [row for row in below if row.cells != header.cells], sheet=sheet)
        seen = seen or rows
    return Table(path, [], seen)


def read_table(path: Path, *names: str, is_header: Callable[[list[str]], bool] | None = None) -> Table:
    """The header is a row that holds one of `names`, or that `is_header` accepts, or else has no number in it."""
    wanted = set(map(heading_key, names))

    def accepts(cells: list[str]) -> bool:
        if wanted or is_header:
            return not wanted.isdisjoint(map(heading_key, cells)) or bool(is_header and is_header(cells))
        return all(number(cell) is None for cell in cells)

    with path.open("rb") as file:
        data = file.read(MAX_MEGABYTES * 2**20 + 1)
    if len(data) > MAX_MEGABYTES * 2**20:
        raise UserError(f"{path} is larger than {MAX_MEGABYTES} MB, the limit for a table.")
    table = (_from_workbook if data.startswith(workbooks.SIGNATURES) else _from_text)(path, data, accepts)
    if table.header:
        return table
    if not table.rows:
        raise UserError(f"{path} is empty.")
    column = f" with a column {names[0]!r}" if names else ""
    raise UserError(f"{path} has no header row{column}. It starts with {', '.join(table.rows[0].cells)[:80]!r}.")
