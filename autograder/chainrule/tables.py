"""Reading a CSV file as people save it, and writing it back with only chosen cells changed."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

from chainrule.errors import UserError

MAX_MEGABYTES = 50
_HEADER_WITHIN = 50
_BOM = "\ufeff"
_SAVE_AS = 'Open it in a spreadsheet and save it as "CSV UTF-8".'


def heading_key(name: str) -> str:
    """A heading without case, spaces or punctuation, so that "Student ID" is student_id."""
    return re.sub(r"[\W_]", "", name.casefold())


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

    def __getitem__(self, column: int | None) -> str:
        """Empty for a column that the table, or this row, lacks."""
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: list[Row]
    """Those below the header that hold anything."""
    separator: str
    text: str
    """The whole file, with its byte order mark and line ends."""

    def column(self, *names: str) -> int | None:
        """The first of these headings that the table has."""
        headings = [heading_key(heading) for heading in self.header]
        for name in names:
            if headings.count(heading_key(name)) > 1:
                raise UserError(f"{self.path} has two columns called {name!r}. Rename or delete one.")
            if heading_key(name) in headings:
                return headings.index(heading_key(name))
        return None

    def require(self, *names: str) -> int:
        if (column := self.column(*names)) is None:
            raise UserError(f"{self.path} has no column {names[0]!r}. Its columns are: {', '.join(self.header)}.")
        return column

    def error(self, row: Row, problem: str) -> UserError:
        return UserError(f"{self.path}, line {row.line}: {problem}")

    def rewritten(self, changes: Mapping[int, Mapping[int, str]]) -> str:
        """The file's text with `changes[row.line][column]` put in. Everything else stays, quotes included."""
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
        return _BOM * self.text.startswith(_BOM) + "".join(lines)


def _records(text: str, separator: str, strict: bool = False) -> Iterator[tuple[int, int, list[str]]]:
    """The first line, last line and cells of each row that holds anything."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
    first = 1
    try:
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                yield first, reader.line_num, cells
            first = reader.line_num + 1
    except csv.Error:
        raise csv.Error(f"line {first}: a quotation mark is misplaced, or is never closed.") from None


def _read_text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_MEGABYTES * 2**20 + 1)
    if len(data) > MAX_MEGABYTES * 2**20:
        raise UserError(f"{path} is larger than {MAX_MEGABYTES} MB, the limit for a table.")
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise UserError(f"{path} is a workbook or a zip, not a CSV file. {_SAVE_AS}")
    with suppress(UnicodeError):
        if b"\0" not in data:
            return data.decode("utf-8")
    raise UserError(f"{path} is not UTF-8 text. {_SAVE_AS}")


def _find_header(text: str, is_header: Callable[[list[str]], bool]) -> tuple[str, int] | None:
    """The separator and line that give the widest header over a row as wide. A title is narrower."""
    declared = re.match(r'"?sep=([,;\t|])', text, re.IGNORECASE)
    best, found = 0, None
    for separator in declared[1] if declared else ",;\t":
        top: list[tuple[int, list[str]]] = []
        with suppress(csv.Error):  # Under the wrong separator, quotes may not pair up.
            for line, _, cells in islice(_records(text, separator), bool(declared), _HEADER_WITHIN):
                top.append((line, cells))
        for (line, cells), (_, below) in pairwise(top + top[-1:]):
            width = min(sum(map(bool, cells)), len(below))
            if width > best and is_header(cells):
                best, found = width, (separator, line)
    return found


def read_table(path: Path, *names: str, is_header: Callable[[list[str]], bool] | None = None) -> Table:
    """The header is a row that holds one of `names`, or that `is_header` accepts, or else has no number in it."""
    wanted = set(map(heading_key, names))

    def accepts(cells: list[str]) -> bool:
        if wanted or is_header:
            return not wanted.isdisjoint(map(heading_key, cells)) or bool(is_header and is_header(cells))
        return all(number(cell) is None for cell in cells)

    text = _read_text(path)
    body = text.removeprefix(_BOM)
    if not body.strip():
        raise UserError(f"{path} is empty.")
    if (found := _find_header(body, accepts)) is None:
        column = f" with a column {names[0]!r}" if names else ""
        raise UserError(f"{path} has no header row{column}. It starts with {body.strip().splitlines()[0][:80]!r}.")
    separator, start = found
    try:
        header, *rows = (Row(line, cells) for line, _, cells in _records(body, separator, True) if line >= start)
    except csv.Error as error:
        raise UserError(f"{path}, {error}") from None
    table = Table(path, header.cells, [row for row in rows if row.cells != header.cells], separator, text)
    for row in table.rows:
        if any(row.cells[len(header.cells) :]):
            raise table.error(row, f"more cells than the header has. Put quotes around text that holds {separator!r}.")
    return table
