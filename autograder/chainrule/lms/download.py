"""Reading who handed in what, and when, from the names in a download."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from chainrule.errors import UserError
from chainrule.lms.adapters import ADAPTERS, NAMES
from chainrule.lms.adapters.base import Adapter, DownloadEntry
from chainrule.lms.people import LmsIdentity, Person
from chainrule.submission.archive import extract
from chainrule.submission.find import files_of, printable, visible_in


@dataclass
class Download:
    lms: Adapter
    packed: tuple[int, ...] | None
    """The latest date that the LMS wrote into its zip, which copying cannot change. A folder has none."""
    entries: dict[LmsIdentity, list[DownloadEntry]] = field(default_factory=dict)
    strays: list[str] = field(default_factory=list)


def lms_of(paths: list[Path]) -> str | None:
    """The LMS whose names most of these have."""
    return next((lms.name for lms in ADAPTERS if 2 * len(lms.entries(paths, [])) > len(paths)), None)


def read_download(source: Path, scratch: Path, people: Sequence[Person]) -> Download:
    """One LMS is chosen for the whole download, so a file that a student named like another's changes nothing."""
    tops, packed = [source], None
    if source.is_file():
        extract(source, scratch)
        with zipfile.ZipFile(source) as zipped:
            tops, packed = [scratch], max((entry.date_time for entry in zipped.infolist()), default=None)
    while len(tops) == 1 and tops[0].is_dir():
        tops = [Path(entry) for entry in visible_in(tops[0]) if not entry.is_symlink() and files_of(Path(entry))]
        lms, entries = max(((lms, lms.entries(tops, people)) for lms in ADAPTERS), key=lambda pair: len(pair[1]))
        if entries:
            break
    else:
        seen = f"It holds {printable(tops[0].name)!r}." if tops else "It is empty."
        raise UserError(
            f"{source} is not a download from an LMS that chainrule knows ({NAMES}). {seen}\n"
            f"If each file or folder in it is one student, use: chainrule grade ASSIGNMENT {source}"
        )
    download = Download(lms, packed)
    senders: dict[str, LmsIdentity] = {}
    for entry in entries:
        download.entries.setdefault(senders.setdefault(entry.sender.key, entry.sender), []).append(entry)
    known = {entry.path.name for entry in entries} | set(lms.own_files)
    download.strays = [printable(path.name) for path in tops if path.name not in known]
    return download
