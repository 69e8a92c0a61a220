"""Who is in the class, from a plain list or from the gradebook file of an LMS."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from chainrule.errors import UserError
from chainrule.tables import Row, Table, heading_key, number, read_table

ID_HEADINGS = ("id", "student id", "username", "user id", "login", "id number", "student number")
_ORG_IDS = ("org defined id", "sis login id", "sis user id", "netid", "identifier")
_EMAILS = ("email", "email address")
# Moodle translates its worksheet's headings, so it is also known by its width and its first column.
_WORKSHEET_WIDTH = 8
_PARTICIPANT = re.compile(r"[^\W\d]\D{2,}(\d+)")
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Person:
    id: str
    """Safe as a file name, and unlike every other id even where file names ignore case."""
    name: str = ""
    email: str = ""
    aliases: tuple[str, ...] = ()
    """Other ids that an LMS knows this person by."""
    key: str = ""
    """The number that marks their files in a download, such as canvas:1234. An LMS's own file gives it."""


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


def name_words(name: str) -> list[str]:
    """Without case, accents or punctuation, which each system treats in its own way."""
    letters = "".join(each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
    return re.findall(r"[^\W_]+", re.sub("['’]", "", letters.casefold()))


def ids_from_names(people: list[tuple[str, str]]) -> list[str]:
    """For (name, number) pairs. The number is used only where the name is not enough."""
    slugs = ["-".join(name_words(name))[:60] for name, _ in people]
    counts = Counter(slugs)
    return [
        slug if counts[slug] == 1 and is_safe_id(slug) else f"{slug or 'student'}-{number}"
        for slug, (_, number) in zip(slugs, people)
    ]


def _participants(table: Table) -> int | None:
    """The column that numbers the participants, if this is a Moodle grading worksheet."""
    headings = list(map(heading_key, table.header))
    if {"identifier", "grade"} <= set(headings):
        column = headings.index("identifier")
    elif len(headings) >= _WORKSHEET_WIDTH and set(headings).isdisjoint(
        map(heading_key, ("name", "last name", *_EMAILS))
    ):
        column = 0
    else:
        return None
    return (
        column if 2 * sum(bool(_PARTICIPANT.fullmatch(row[column])) for row in table.rows) > len(table.rows) else None
    )


def lms_of(table: Table) -> str:
    """The system that wrote this file, or nothing for a plain list."""
    headings = set(map(heading_key, table.header))
    if {"id", "section"} <= headings and headings & {"student", "sisloginid"}:
        return "canvas"
    if headings & {"endoflineindicator", "orgdefinedid"}:
        return "brightspace"
    if "username" in headings and any(re.search(r"\]\s*\|\d+$", heading) for heading in table.header):
        return "blackboard"
    return "moodle" if "lastdownloadedfromthiscourse" in headings or _participants(table) is not None else ""


def read_class_table(path: Path) -> Table:
    def is_wide(cells: list[str]) -> bool:
        return len(cells) >= _WORKSHEET_WIDTH and all(cell and number(cell) is None for cell in cells)

    return read_table(path, *ID_HEADINGS, *_ORG_IDS, *_EMAILS, is_header=is_wide)


def people_in(table: Table) -> list[tuple[Row, Person]]:
    """Each row that is a person. Their ids are not checked."""
    lms = lms_of(table)
    participants = _participants(table) if lms == "moodle" else None
    worksheet = participants is not None
    name = table.column("name", "full name", "student name", "student")
    if worksheet and table.column("grade") is None:
        name = 1
    first, last = table.column("first name", "given name"), table.column("last name", "surname", "family name")
    email, lms_id = table.column(*_EMAILS), table.column("lms id")
    rows = table.rows
    if lms == "canvas":  # Rows about the assignments come first.
        rows = [
            row
            for row in rows
            if row[table.column("id")] or heading_key(row[name] or row[last]) not in ("", "pointspossible")
        ]
    elif worksheet:
        rows = [row for row in rows if _PARTICIPANT.fullmatch(row[participants])]
    if not rows:
        raise UserError(f"{table.path} lists nobody.")
    if worksheet and email is None:
        email = next((index for index in range(len(table.header)) if all("@" in row[index] for row in rows)), None)
    headings = ("username",) * (lms not in ("", "canvas")) + ID_HEADINGS + _ORG_IDS
    found = [column for column in (*map(table.column, headings), email) if column is not None]
    columns = [column for column in dict.fromkeys(found) if column != participants]
    # Brightspace starts its ids with #, so that spreadsheets keep their leading zeros.
    ids = [[row[column].removeprefix("#") for column in columns] for row in rows]
    names = [row[name] or f"{row[first]} {row[last]}".strip() for row in rows]
    keys = [f"lms:{row[lms_id]}" if row[lms_id] else "" for row in rows]
    # An LMS leaves optional columns partly empty. In a plain list, a gap is a slip.
    chosen = next((index for index in range(len(columns)) if not lms or all(each[index] for each in ids)), None)
    if worksheet:
        numbers = [re.sub(r"\D", "", row[participants]) for row in rows]
        keys = [f"moodle:{each}" for each in numbers]
    elif lms == "canvas":
        keys = [f"canvas:{row[table.column('id')]}" for row in rows]
    if chosen is None and worksheet:
        own = ids_from_names(list(zip(names, numbers)))
    else:
        if not columns:
            table.require(*ID_HEADINGS)
        own = [each[chosen or 0] for each in ids]
    return [
        (row, Person(id, name, row[email], tuple(each for each in others if each not in ("", id, row[email])), key))
        for row, id, name, others, key in zip(rows, own, names, ids, keys)
    ]


def checked_people(table: Table) -> list[tuple[Row, Person]]:
    people = people_in(table)
    check_ids(table, [(row, person.id) for row, person in people])
    return people


def read_roster(path: Path) -> list[Person]:
    """Only an id column is needed. Ids are text, so 007 stays 007."""
    return [person for _, person in checked_people(read_class_table(path))]
