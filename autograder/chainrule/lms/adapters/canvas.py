"""Canvas: files named NAME[_LATE]_USER_ATTACHMENT_FILE, and its gradebook. A group has one member's user id."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import dropwhile, takewhile
from pathlib import Path

from chainrule.lms.adapters.base import Adapter, DownloadEntry, FeedbackFile, Undeliverable, id_in
from chainrule.lms.people import LmsIdentity, Person, names_agree
from chainrule.submission.find import printable
from chainrule.tables import Row, Table, heading_key

_AFTER_NAME = re.compile(r"(?<![^_])(?=(anon_[A-Za-z0-9]+|\d+)_(?:(\d+)_(.+)|((?:text|link)\.html))$)")
# What a file gets when its name is taken eight times over.
_UUID = re.compile(r"-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(?=\.|$)")
_FEEDBACK_KINDS = (".ipynb", ".py", ".zip", ".html")


def _readings(path: Path) -> list[DownloadEntry]:
    """There are several if NAME ends in a number, as a group's may, or FILE starts with one."""
    text, readings = printable(path.name), []
    for found in takewhile(lambda found: "." not in text[: found.start()], _AFTER_NAME.finditer(text)):
        head, (user, attachment, file, typed) = text[: found.start()], found.groups()
        name = head.removesuffix("LATE_")
        sender = LmsIdentity(f"canvas:{user}", name.removesuffix("_"), (user,))
        serial = int(attachment) if attachment else None
        readings.append(DownloadEntry(sender, path, _UUID.sub("", file or typed), late=name != head, serial=serial))
    return readings


def _likeliest(readings: list[DownloadEntry], people: dict[str, Person]) -> DownloadEntry:
    for entry in readings:
        person = people.get(entry.sender.mark)
        if person and any(name and names_agree(entry.sender.name, name) for name in (person.name, person.group)):
            return entry
    # Groups are numbered from 1, whereas ids run into the hundreds and beyond.
    rest = list(dropwhile(lambda entry: not entry.sender.name or len(entry.sender.mark) < 3, readings))
    if not rest or (rest[0].serial or 100) < 100:
        rest = readings
    return next((entry for entry in rest[:2] if entry.sender.mark in people), rest[0])


class Canvas(Adapter):
    name = "Canvas"
    loose_names = True
    without_times = "Canvas says only whether work is late, and that is kept."
    grade_heading = r"(?P<title>.*) \(\d+\)"
    feedback_upload = 'In Canvas, open the assignment and choose "Re-Upload Submissions". Each upload adds a comment.'

    def entries(self, paths: list[Path], people: Sequence[Person]) -> list[DownloadEntry]:
        by_id = {id: person for person in people for id in (*person.ids, person.lms_id)}
        return [_likeliest(readings, by_id) for path in paths if (readings := _readings(path)) and path.is_file()]

    def confirms(self, sender: LmsIdentity, person: Person) -> bool:
        if sender.key == person.key or sender.mark == person.lms_id or not (sender.name and person.name):
            return True
        return names_agree(sender.name, person.name)

    def wrote(self, table: Table) -> bool:
        return {"id", "section"} <= set(table.headings) and not {"student", "sisloginid"}.isdisjoint(table.headings)

    def people(self, table: Table) -> list[tuple[Row, Person]]:
        id, name = table.column("id"), table.column("student", "last name")
        # Rows about the assignments come first.
        rows = [row for row in table.rows if row[id] or heading_key(row[name]) not in ("", "pointspossible")]
        return [
            (row, replace(person, key=f"canvas:{id_in(row[id])}"))
            for row, person in super().people(replace(table, rows=rows))
        ]

    def maximum(self, table: Table, column: int, row: Row) -> str | None:
        id = table.column("id")
        above = takewhile(lambda row: not row[id], table.rows)
        return next((row[column] for row in above if "pointspossible" in map(heading_key, row.cells)), "") or None

    def feedback_file(self, sender: LmsIdentity, origins: list[str]) -> FeedbackFile:
        """The student sees it under the name of their own attachment, so it has to be of the same kind."""
        readings = (entry for origin in origins for entry in _readings(Path(origin)) if entry.sender.key == sender.key)
        for entry in readings:
            if entry.serial and (suffix := entry.path.suffix.lower()) in _FEEDBACK_KINDS:
                return FeedbackFile(f"x_{sender.mark}_{entry.serial}_feedback{suffix}", str(entry.serial))
        raise Undeliverable("Canvas returns a file under the name of an attachment, and none is of a kind that suits.")
