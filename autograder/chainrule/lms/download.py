"""Reading who handed in what, and when, from the names in a download."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from chainrule.errors import UserError
from chainrule.lms.dates import wall_time
from chainrule.submission.find import files_of, printable

_BLACKBOARD = re.compile(r"(.+?)_[^\W_]+_(\d{4}(?:-\d\d){5})(?:\.txt|_(.+))")
_MOODLE = re.compile(r"(.*?)_(\d+)_assignsubmission_([a-z]+)(?:_(.*))?")
_BRIGHTSPACE = re.compile(
    r"(\d+-\d+) - (?:(\S*\d\S*) - )?(.+?) ?- ([^-]*\d{4}[^-]*?|\d{4}-\d\d-\d\d [^-]*?)(?: - (.+))?"
)
_CANVAS = re.compile(r"(?:([^.]*?)_)??(LATE_)?(anon_[A-Za-z0-9]+|\d+)_(?:\d+_(.+)|((?:text|link)\.html))")


@dataclass(frozen=True)
class LmsIdentity:
    """What a download says about a student."""

    key: str
    """The LMS and its own mark for them, such as canvas:1234."""
    name: str = ""
    ids: tuple[str, ...] = ()
    """What a roster might call them. A number that only this download uses is not among these."""

    def __str__(self) -> str:
        lms, _, mark = self.key.partition(":")
        return f"{self.name} ({lms} id {mark})" if self.name and mark else self.name or mark or self.ids[0]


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
    """Canvas gives this in place of a time."""


@dataclass
class Download:
    lms: str
    pieces: dict[LmsIdentity, list[DownloadEntry]] = field(default_factory=dict)
    strays: list[str] = field(default_factory=list)


def _canvas(paths: list[Path]) -> list[DownloadEntry]:
    pieces = []
    for path in paths:
        if path.is_file() and (found := _CANVAS.fullmatch(printable(path.name))):
            name, late, id, file, typed = found.groups()
            name, late = ("", name) if name == "LATE" else (name or "", late)
            pieces.append(DownloadEntry(LmsIdentity(f"canvas:{id}", name, (id,)), path, file or typed, late=bool(late)))
    return pieces


def _moodle(paths: list[Path]) -> list[DownloadEntry]:
    matches = ((path, _MOODLE.fullmatch(printable(path.name))) for path in paths)
    return [
        DownloadEntry(LmsIdentity(f"moodle:{each[2]}", each[1]), path, each[4] or each[3])
        for path, each in matches
        if each
    ]


def _brightspace(paths: list[Path]) -> list[DownloadEntry]:
    pieces = []
    for path in paths:
        if found := _BRIGHTSPACE.fullmatch(printable(path.name)):
            mark, id, name, date, file = found.groups()
            sender = LmsIdentity(f"brightspace:{mark}", name, (id,) if id else ())
            pieces.append(DownloadEntry(sender, path, file or "file", wall_time(date), date))
    return pieces


def _blackboard(paths: list[Path]) -> list[DownloadEntry]:
    """A title and a username can both hold underscores. The receipts say where one ends and the other starts."""
    matches = [(path, found) for path in paths if (found := _BLACKBOARD.fullmatch(printable(path.name)))]
    people = {}
    for path, found in matches:
        if not found[3] and path.is_file():
            with path.open(encoding="utf-8-sig", errors="replace") as receipt:
                line = re.fullmatch(r"[^:]+: *(.*) \((.+)\)", receipt.readline(1000).strip())
            if line and found[1].endswith(f"_{line[2]}"):
                people[found[1]] = line[1], line[2]
    titles = [head.removesuffix(username) for head, (_, username) in people.items()]
    pieces = []
    shared = os.path.commonprefix(titles or [found[1] for _, found in matches])
    title = shared[: shared.rfind("_") + 1]
    for path, found in matches:
        name, username = people.get(found[1], ("", found[1].removeprefix(title)))
        with suppress(ValueError):
            when = datetime.strptime(found[2], "%Y-%m-%d-%H-%M-%S")
            sender = LmsIdentity(f"blackboard:{username}", name, (username,))
            pieces.append(DownloadEntry(sender, path, found[3] or "receipt.txt", when, found[2]))
    return pieces


# The most particular pattern is first, and wins a tie.
_READERS: dict[str, Callable[[list[Path]], list[DownloadEntry]]] = {
    "Moodle": _moodle,
    "Brightspace": _brightspace,
    "Blackboard": _blackboard,
    "Canvas": _canvas,
}


def lms_of(paths: list[Path]) -> str | None:
    """The LMS whose names most of these have."""
    return next((lms for lms, read in _READERS.items() if 2 * len(read(paths)) > len(paths)), None)


def read_download(folder: Path, title: str) -> Download:
    """One LMS is chosen for the whole download, so a file that a student named like another's changes nothing."""
    tops = sorted({folder / path.relative_to(folder).parts[0] for path in files_of(folder)})
    readings = {lms: read(tops) for lms, read in _READERS.items()}
    lms = max(readings, key=lambda lms: len(readings[lms]))
    if not readings[lms]:
        if len(tops) == 1 and tops[0].is_dir():
            return read_download(tops[0], title)
        seen = f"It holds {printable(tops[0].name)!r}." if tops else "It is empty."
        raise UserError(
            f"{title} is not a download from Canvas, Moodle, Blackboard or Brightspace. {seen}\n"
            f"If each file or folder in it is one student, use: chainrule grade ASSIGNMENT {title}"
        )
    download = Download(lms)
    senders: dict[str, LmsIdentity] = {}
    for piece in readings[lms]:
        sender = senders.setdefault(piece.sender.key, piece.sender)
        download.pieces.setdefault(sender, []).append(piece)
    known = {piece.path for piece in readings[lms]} | ({folder / "index.html"} if lms == "Brightspace" else set())
    download.strays = [printable(path.name) for path in tops if path not in known]
    return download
