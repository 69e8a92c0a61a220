"""Who is in the class, from a plain list or from the gradebook file of an LMS."""

import re
from pathlib import Path

from chainrule.errors import UserError
from chainrule.lms.adapters import ADAPTERS, writer_of
from chainrule.lms.adapters.base import EMAIL_HEADINGS, ID_HEADINGS
from chainrule.lms.people import Person, is_safe_id
from chainrule.tables import Row, Table, read_table


def read_class_table(path: Path) -> Table:
    def is_header(cells: list[str]) -> bool:
        return any(lms.is_header(cells) for lms in ADAPTERS)

    return read_table(path, *ID_HEADINGS, *EMAIL_HEADINGS, is_header=is_header)


def people_in(table: Table) -> list[tuple[Row, Person]]:
    if not (people := writer_of(table).people(table)):
        raise UserError(f"{table.path} lists nobody.")
    return people


def read_roster(path: Path) -> list[Person]:
    """Only an id column is needed. Ids are text, so 007 stays 007."""
    table = read_class_table(path)
    people = people_in(table)
    lines: dict[str, int] = {}
    for row, person in people:
        if not (id := person.id):
            raise table.error(row, "this row has no id. Give it one, or delete the row.")
        if re.fullmatch(r"\d[.,]\d+E\+\d+", id, re.IGNORECASE):
            raise table.error(row, f"a spreadsheet has rounded the id to {id}. Format the column as text.")
        if not is_safe_id(id):
            raise table.error(row, f"the id {id!r} cannot name a folder. Use letters, digits and . _ - @ only.")
        if (first := lines.setdefault(id.casefold(), row.line)) != row.line:
            raise table.error(row, f"the id {id!r} is also on line {first}.")
    return [person for _, person in people]
