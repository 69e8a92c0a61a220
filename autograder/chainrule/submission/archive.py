"""Unpacking a zip that nobody has vouched for."""

import errno
import mmap
import re
import shutil
import stat
import sys
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from chainrule.errors import Unreadable

MAX_DEPTH = 32
_UTF8_NAME, _ENCRYPTED = 0x800, 0x1
_BAD_PATH = (errno.ENOTDIR, errno.EISDIR, errno.EEXIST, errno.ENAMETOOLONG, errno.EINVAL)
# What Windows takes for a device, the characters that it forbids, and the endings that it drops.
_NOT_ON_WINDOWS = re.compile(r'(?i)^(?=(?:con|prn|aux|nul|com\d|lpt\d) *(?:\.|$))|[<>:"|?*\x00-\x1f]|[. ]$')


@dataclass
class UnzipBudget:
    """What may still be unpacked. Zips within a zip share one."""

    size: int
    entries: int

    @classmethod
    def for_student(cls) -> "UnzipBudget":
        return cls(512 << 20, 10_000)

    @classmethod
    def for_class(cls) -> "UnzipBudget":
        return cls(16 << 30, 200_000)


def _count_entries(archive: Path, most: int) -> int:
    """Count directory records without building them, which for millions would take gigabytes."""
    with archive.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return len([match.start() for match in islice(re.finditer(b"PK\x01\x02", data), most)])


def _parts(entry: zipfile.ZipInfo) -> list[str]:
    """The entry's path, less anything that would lead out of the target."""
    name = entry.filename
    if not entry.flag_bits & _UTF8_NAME:
        with suppress(UnicodeError):  # macOS writes UTF-8 names without saying so.
            name = name.encode("cp437").decode()
    parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".", "..")]
    return [_NOT_ON_WINDOWS.sub("_", part) if sys.platform == "win32" else part.replace(":", "_") for part in parts]


def _refusal(entries: list[zipfile.ZipInfo], budget: UnzipBudget) -> str | None:
    if sum(entry.file_size for entry in entries) > budget.size:
        return f"unpacks to more than {budget.size >> 20} MB"
    if any(len(_parts(entry)) > MAX_DEPTH for entry in entries):
        return f"has folders more than {MAX_DEPTH} deep"
    if any(entry.flag_bits & _ENCRYPTED for entry in entries):
        return "is protected by a password"
    # Python puts no bound on what a chunk of the other methods expands to.
    if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
        return "uses a compression method other than Deflate"
    return None


def _write(zipped: zipfile.ZipFile, entry: zipfile.ZipInfo, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with zipped.open(entry) as source, path.open("wb") as copy:
            shutil.copyfileobj(source, copy)
    except OSError as error:
        if error.errno in _BAD_PATH:
            raise zipfile.BadZipFile(f"it cannot hold {entry.filename[:80]!r}") from None
        raise


def extract(archive: Path, target: Path, budget: UnzipBudget | None = None) -> None:
    """Unpack the regular files. The default budget is a whole class's. Raises `Unreadable`."""
    budget = budget or UnzipBudget.for_class()
    try:
        if _count_entries(archive, budget.entries + 1) > budget.entries:
            raise Unreadable(f"{archive.name} holds more than {budget.entries:,} files.")
        with zipfile.ZipFile(archive) as zipped:
            entries = zipped.infolist()
            if reason := _refusal(entries, budget):
                raise Unreadable(f"{archive.name} {reason}.")
            budget.size -= sum(entry.file_size for entry in entries)
            budget.entries -= len(entries)
            target.mkdir(parents=True, exist_ok=True)
            for entry in entries:
                is_folder = entry.filename.endswith(("/", "\\"))
                if (parts := _parts(entry)) and not is_folder and not stat.S_ISLNK(entry.external_attr >> 16):
                    _write(zipped, entry, target.joinpath(*parts))
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise Unreadable(f"{archive.name} is not a readable zip file: {error}.") from None
