"""Blackboard: files named TITLE_USERNAME_attempt_DATE_FILE, each attempt with a receipt, and its Work Offline file."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from chainrule.errors import UserError
from chainrule.lms.adapters.base import ID_HEADINGS, Adapter, DownloadEntry
from chainrule.lms.people import LmsIdentity, Person
from chainrule.submission.find import printable
from chainrule.tables import Table

_ENTRY = re.compile(r"(.+?)_[^\W_]+_(\d{4}(?:-\d\d){5})(?:\.txt|_(.+))")


class Blackboard(Adapter):
    name = "Blackboard"
    feedback_upload = "Blackboard takes no files in bulk. Give its Work Offline file, with comments, as --into."
    id_headings = ("username", *ID_HEADINGS)
    grade_heading = r"(?P<title>.*?) *\[\D*(?P<maximum>\d[\d.,]*)[^\]]*\] *\|\d+"

    def entries(self, paths: list[Path], people: Sequence[Person]) -> list[DownloadEntry]:
        """A title and a username can both hold underscores. The receipts say where one ends and the other starts."""
        matches = [(path, found) for path in paths if (found := _ENTRY.fullmatch(printable(path.name)))]
        senders = {}
        for path, found in matches:
            if not found[3] and path.is_file():
                with path.open(encoding="utf-8-sig", errors="replace") as receipt:
                    line = re.fullmatch(r"[^:]+: *(.*) \((.+)\)", receipt.readline(1000).strip())
                if line and found[1].endswith(f"_{line[2]}"):
                    senders[found[1]] = line[1], line[2]
        titles = [head.removesuffix(username) for head, (_, username) in senders.items()]
        shared = os.path.commonprefix(titles or [found[1] for _, found in matches])
        title = shared[: shared.rfind("_") + 1]
        entries = []
        for path, found in matches:
            name, username = senders.get(found[1], ("", found[1].removeprefix(title)))
            with suppress(ValueError):
                when = datetime.strptime(found[2], "%Y-%m-%d-%H-%M-%S")
                sender = LmsIdentity(f"blackboard:{username}", name, (username,))
                entries.append(DownloadEntry(sender, path, found[3] or "receipt.txt", when, found[2]))
        return entries

    def group_name(self, sender: LmsIdentity) -> str:
        return sender.mark

    def wrote(self, table: Table) -> bool:
        return "username" in table.headings and any(re.search(r"\]\s*\|\d+$", heading) for heading in table.header)

    def feedback_cells(self, table: Table, html: str) -> dict[int, str]:
        text, kind = table.column("feedback to learner", "feedback to user"), table.column("feedback format")
        if text is None or kind is None:
            advice = "In Work Offline, download this assignment's column alone, and include its comments."
            raise UserError(f'{table.path} has no columns "Feedback to Learner" and "Feedback Format". {advice}')
        return {text: html, kind: "HTML"}
