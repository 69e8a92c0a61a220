"""Moodle: folders named NAME_NUMBER_assignsubmission_PLUGIN, an assignment's grading worksheet, and the gradebook.

The number is a participant's, for this assignment only, or a group's, from another sequence.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from chainrule.lms.adapters.base import EMAIL_HEADINGS, ID_HEADINGS, Adapter, DownloadEntry, FeedbackFile, Undeliverable
from chainrule.lms.dates import wall_time
from chainrule.lms.people import LmsIdentity, Person, ids_from_names, names_agree
from chainrule.submission.find import printable
from chainrule.tables import Row, Table, number

# The default group has no number.
_ENTRY = re.compile(r"(.*?)(?:_(\d+))?_assignsubmission_([a-z]+)(?:_(.*))?")
# Moodle translates a worksheet's headings, so one is also known by its width and its first column.
_WORKSHEET_WIDTH = 8
_PARTICIPANT = re.compile(r"[^\W\d]\D{2,}(\d+)")
# Translations of "Draft (not submitted)" keep its brackets. Remarks on lateness and marking follow a dash.
_DRAFT = re.compile(r"draft|[^-]*[(（]", re.IGNORECASE)


def _participants(table: Table) -> int | None:
    """The column that numbers the participants, if this is a worksheet."""
    if {"identifier", "grade"} <= set(table.headings):
        column = table.headings.index("identifier")
    elif len(table.header) >= _WORKSHEET_WIDTH and {"name", "lastname", "email", "emailaddress"}.isdisjoint(
        table.headings
    ):
        column = 0
    else:
        return None
    top = table.rows[:20]
    return column if 2 * sum(bool(_PARTICIPANT.fullmatch(row[column])) for row in top) > len(top) else None


def _in_english(table: Table, participants: int) -> Table:
    """The participants' rows, under the headings that a plain list has."""
    header, rows = list(table.header), [row for row in table.rows if _PARTICIPANT.fullmatch(row[participants])]
    header[participants] = "participant"
    addresses = (column for column in range(len(header)) if all("@" in row[column] for row in rows))
    if table.column(*EMAIL_HEADINGS) is None and (email := next(addresses, None)) is not None:
        header[email] = "email"
        if table.column("grade", "status") is None and email + 1 < len(header):
            header[email + 1] = "status"
    if table.column("grade") is None:
        header[1] = "full name"
    return replace(table, header=header, rows=rows)


class Moodle(Adapter):
    name = "Moodle"
    without_times = "Give this assignment's grading worksheet, in English, as --roster. It also shows what is a draft."
    renumbers = True
    feedback_upload = 'In Moodle, view all submissions and choose "Upload multiple feedback files in a zip".'
    grade_heading = r"(?:Assignment: )?(?P<title>.+?)(?: \(Real\))?"
    id_headings = ("username", *ID_HEADINGS, *EMAIL_HEADINGS, "participant")

    def entries(self, paths: list[Path], people: Sequence[Person]) -> list[DownloadEntry]:
        return [
            DownloadEntry(LmsIdentity(f"moodle:{found[2] or found[1]}", found[1]), path, found[4] or found[3])
            for path in paths
            if (found := _ENTRY.fullmatch(printable(path.name)))
        ]

    def confirms(self, sender: LmsIdentity, person: Person) -> bool:
        if sender.mark == person.lms_id or sender.name in ("", "Participant"):
            return True
        # Under blind marking, a worksheet has no names.
        return names_agree(sender.name, person.name) if person.name else not person.group

    def is_header(self, cells: list[str]) -> bool:
        return len(cells) >= _WORKSHEET_WIDTH and all(cell and number(cell) is None for cell in cells)

    def wrote(self, table: Table) -> bool:
        return "lastdownloadedfromthiscourse" in table.headings or _participants(table) is not None

    def people(self, table: Table) -> list[tuple[Row, Person]]:
        if (participants := _participants(table)) is None:
            return super().people(table)
        table = _in_english(table, participants)
        status, modified = table.column("status"), table.column("last modified (submission)")
        listed = super().people(table)
        numbers = [re.sub(r"\D", "", row[participants]) for row in table.rows]
        from_names = ids_from_names([(person.name, mark) for (_, person), mark in zip(listed, numbers)])
        people = []
        for (row, person), mark, from_name in zip(listed, numbers, from_names):
            id = from_name if person.id == row[participants] else person.id
            aliases = tuple(alias for alias in person.aliases if alias != row[participants])
            draft, wall = bool(_DRAFT.match(row[status])), wall_time(row[modified])
            people.append((row, replace(person, id=id, aliases=aliases, key=f"moodle:{mark}", wall=wall, draft=draft)))
        return people

    def only_title(self, table: Table) -> str | None:
        return None if _participants(table) is None else "Grade"

    def maximum(self, table: Table, column: int, row: Row) -> str | None:
        if _participants(table) is None:
            return None
        if table.column("grade") is None:
            return row[column + 1]
        return None if (stated := table.column("maximum grade")) is None else row[stated]

    def is_locked(self, table: Table, row: Row) -> bool:
        return row[table.column("grade can be changed")].casefold() == "no"

    def feedback_file(self, sender: LmsIdentity, origins: list[str]) -> FeedbackFile:
        """Moodle splits the folder's name at underscores, and takes the second part for the number."""
        if not sender.mark.isdecimal():
            raise Undeliverable("Moodle's default group has no number. Give the grading worksheet as --into.")
        return FeedbackFile(f"{sender.name.replace('_', ' ')}_{sender.mark}_assignsubmission_file_/feedback.html")

    def feedback_cells(self, table: Table, html: str) -> dict[int, str]:
        column = table.column("feedback comments")
        return super().feedback_cells(table, html) if column is None else {column: html}
