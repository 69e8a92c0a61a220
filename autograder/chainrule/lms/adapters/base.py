"""What an LMS can do in its own way. The defaults read a plain class list."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from chainrule.errors import UserError
from chainrule.lms.people import LmsIdentity, Person
from chainrule.tables import Row, Table

_OWN_IDS = ("id", "student id", "username", "user id", "login", "id number", "student number")
ID_HEADINGS = (*_OWN_IDS, "org defined id", "sis login id", "sis user id", "netid", "identifier")
EMAIL_HEADINGS = ("email", "email address")


def id_in(cell: str) -> str:
    """A leading # keeps an id's zeros from a spreadsheet, and pandas writes 4001 as 4001.0."""
    return re.sub(r"^(\d+)\.0$", r"\1", cell.removeprefix("#"))


@dataclass(frozen=True)
class DownloadEntry:
    """A file or folder at the top of a download."""

    sender: LmsIdentity
    path: Path
    name: str
    """What the student called the file."""
    when: datetime | None = None
    attempt: str = ""
    late: bool | None = None
    serial: int | None = None
    """Higher for a later upload. This and `late` are for an LMS that gives no time."""


@dataclass(frozen=True)
class FeedbackFile:
    name: str
    """Its path in the zip. The suffix says what it holds: .html, .ipynb, .py or .zip."""
    shared_by: str = ""
    """The same for all whom the LMS gives one file, where their names for it differ."""


class Undeliverable(Exception):
    """Why the LMS cannot take a file for this student."""


class Adapter:
    name = ""
    loose_names = False
    """Its pattern for file names fits others' too, so it loses a tie."""
    own_files: tuple[str, ...] = ()
    """What it adds to a download."""
    without_times = "Download with the LMS set to English."
    """What to say of work that came with no time."""
    renumbers = False
    """It gives people new marks for each assignment."""
    id_headings: tuple[str, ...] = ID_HEADINGS
    grade_heading = "(?P<title>.+)"
    """The heading of a column that takes grades, with the groups `title` and, if it is there, `maximum`."""
    feedback_upload = ""
    """Where the feedback goes."""

    # Downloads

    def entries(self, paths: list[Path], people: Sequence[Person]) -> list[DownloadEntry]:
        """The paths that are named in this LMS's way. The roster may settle a name that has two readings."""
        return []

    def lasting(self, mark: str) -> str:
        """The part of a mark that does not tell of the assignment."""
        return mark

    def group_name(self, sender: LmsIdentity) -> str:
        """What the group is called, should this sender be one."""
        return sender.name

    def confirms(self, sender: LmsIdentity, person: Person) -> bool:
        """Whether to believe an id that fits. A bare number can be another student's by chance, or a group's."""
        return True

    # Rosters and grade sheets

    def is_header(self, cells: list[str]) -> bool:
        """For a header that has none of the usual headings."""
        return False

    def wrote(self, table: Table) -> bool:
        return False

    def people(self, table: Table) -> list[tuple[Row, Person]]:
        """Each row that is a person. Their ids are not checked."""
        name = table.column("name", "full name", "student name", "student")
        first, last = table.column("first name", "given name"), table.column("last name", "surname", "family name")
        email, lms_id = table.column(*EMAIL_HEADINGS), table.column("lms id")
        group = table.column("group", "group name")
        columns = [
            column for column in dict.fromkeys((*map(table.column, self.id_headings), email)) if column is not None
        ]
        if not columns:
            table.require(*ID_HEADINGS)
        # An LMS leaves optional columns partly empty. In a plain list, a gap is a slip.
        full = (column for column in columns if self.name and all(id_in(row[column]) for row in table.rows))
        chosen = next(full, columns[0])
        people = []
        for row in table.rows:
            id, *others = (id_in(row[column]) for column in (chosen, *columns))
            aliases = tuple(other for other in others if other not in ("", id, row[email]))
            full_name = row[name] or f"{row[first]} {row[last]}".strip()
            people.append((row, Person(id, full_name, row[email], aliases, lms_id=row[lms_id], group=row[group])))
        return people

    def only_title(self, table: Table) -> str | None:
        """The title of the column for grades, in a sheet that is one assignment's own."""
        return None

    def maximum(self, table: Table, column: int, row: Row) -> str | None:
        """The cell that states the most that can be earned, if the heading does not."""
        return None

    def is_locked(self, table: Table, row: Row) -> bool:
        return False

    # Feedback

    def feedback_file(self, sender: LmsIdentity, origins: list[str]) -> FeedbackFile | None:
        """From the work's names in the download, the graded file's first. None if the LMS takes no files."""
        return None

    def feedback_cells(self, table: Table, html: str) -> dict[int, str]:
        """What puts this feedback into a row of the grade sheet, by column."""
        raise UserError(f"{table.path} has no column for feedback. Leave out --into, and upload the zip.")
