"""Who is in the class."""

import re
from dataclasses import dataclass
from pathlib import Path

from chainrule.errors import UserError
from chainrule.tables import Row, Table, read_table

ID_HEADINGS = ("id", "student id", "username", "user id", "login", "id number", "student number")
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Person:
    id: str
    """Safe as a file name, and unlike every other id even where file names ignore case."""
    name: str = ""
    email: str = ""
    aliases: tuple[str, ...] = ()
    """Other ids that an LMS knows this person by."""


def is_safe_id(id: str) -> bool:
    """Whether it can name a folder on any system, and be no pattern to nbgrader."""
    return bool(re.fullmatch(r"\w[\w.@+' -]{0,99}(?<![. ])", id)) and not _DEVICE.fullmatch(id)


def check_ids(table: Table, ids: list[tuple[Row, str]]) -> None:
    lines: dict[str, int] = {}
    for row, id in ids:
        if not id:
            raise table.error(row, "this row has no id. Give it one, or delete the row.")
        if re.fullmatch(r"\d[.,]\d+E\+\d+", id, re.IGNORECASE):
            raise table.error(row, f"a spreadsheet has rounded the id to {id}. Format the column as text.")
        if not is_safe_id(id):
            raise table.error(row, f"the id {id!r} cannot name a folder. Use letters, digits and . _ - @ only.")
        if (first := lines.setdefault(id.casefold(), row.line)) != row.line:
            raise table.error(row, f"the id {id!r} is also on line {first}.")


def read_roster(path: Path) -> list[Person]:
    """Only an id column is needed. Ids are text, so 007 stays 007."""
    table = read_table(path, *ID_HEADINGS)
    id, name = table.require(*ID_HEADINGS), table.column("name", "full name", "student name", "student")
    first, last = table.column("first name", "given name"), table.column("last name", "surname", "family name")
    email = table.column("email", "email address")
    if not table.rows:
        raise UserError(f"{path} lists nobody.")
    check_ids(table, [(row, row[id]) for row in table.rows])
    return [Person(row[id], row[name] or f"{row[first]} {row[last]}".strip(), row[email]) for row in table.rows]
