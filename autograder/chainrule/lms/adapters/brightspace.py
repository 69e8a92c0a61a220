"""Brightspace: folders named USER-ASSIGNMENT - NAME - DATE, and its grades export."""

import re
from collections.abc import Sequence
from pathlib import Path

from chainrule.lms.adapters.base import ID_HEADINGS, Adapter, DownloadEntry, FeedbackFile
from chainrule.lms.dates import wall_time
from chainrule.lms.people import LmsIdentity, Person
from chainrule.submission.find import printable
from chainrule.tables import Table

_ENTRY = re.compile(r"(\d+-\d+) - (?:(\S*\d\S*) - )?(.+?) ?- ([^-]*\d{4}[^-]*?|\d{4}-\d\d-\d\d [^-]*?)(?: - (.+))?")


class Brightspace(Adapter):
    name = "Brightspace"
    own_files = ("index.html",)
    feedback_upload = 'In Brightspace, choose "Add Feedback Files", and then publish. Do so before importing grades.'
    id_headings = ("username", *ID_HEADINGS)
    grade_heading = r"(?P<title>.*?) Points Grade(?: <(?:.*?Max ?Points: ?(?P<maximum>[\d.,]+))?.*>)?"

    def entries(self, paths: list[Path], people: Sequence[Person]) -> list[DownloadEntry]:
        entries = []
        for path in paths:
            if found := _ENTRY.fullmatch(printable(path.name)):
                mark, id, name, date, file = found.groups()
                sender = LmsIdentity(f"brightspace:{mark}", name, (id,) if id else ())
                entries.append(DownloadEntry(sender, path, file or "file", wall_time(date), date))
        return entries

    def lasting(self, mark: str) -> str:
        return mark.partition("-")[0]

    def group_name(self, sender: LmsIdentity) -> str:
        """A group's folder has GROUP - UPLOADER, where a student's has NAME or ID - NAME."""
        return " - ".join((*sender.ids, sender.name)).rsplit(" - ", 1)[0]

    def confirms(self, sender: LmsIdentity, person: Person) -> bool:
        return sender.mark == person.lms_id or " - " not in sender.name

    def wrote(self, table: Table) -> bool:
        return not {"endoflineindicator", "orgdefinedid"}.isdisjoint(table.headings)

    def feedback_file(self, sender: LmsIdentity, origins: list[str]) -> FeedbackFile:
        """In a folder named as the download's was. A flat download has the file's own name after that."""
        found = _ENTRY.fullmatch(origins[0])
        return FeedbackFile(f"{origins[0][: found.end(4) if found else None]}/feedback.html", sender.mark)
