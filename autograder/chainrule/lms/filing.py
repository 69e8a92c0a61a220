"""Putting one student's work into submitted/ with a receipt, and setting aside whatever it replaces."""

import shutil
import tempfile
import time
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import count
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from chainrule.errors import UserError
from chainrule.files import digest, write_whole
from chainrule.lms.attempts import STAMP, Attempt
from chainrule.lms.dates import in_utc, read_stamp, stamp_text
from chainrule.lms.people import LmsIdentity, name_slug
from chainrule.submission.find import printable

RECEIPT, EARLIER = ".collected.json", ".earlier"
RECEIPT_VERSION = 2

Outcome = Literal["new", "updated", "unchanged", "older"]


class Receipt(msgspec.Struct, kw_only=True, frozen=True):
    """What `collect` knew about a submission."""

    version: int = RECEIPT_VERSION
    student: str
    """Whom it was filed under. In another's folder, it is a copy."""
    sender: LmsIdentity
    """That student, even where a group handed it in."""
    group: str = ""
    handed_in_by: LmsIdentity | None = None
    """The group, as the download names it."""
    draft: bool = False
    """The LMS says that it was uploaded, but not handed in."""
    late: bool | None = None
    digest: str = ""
    origins: dict[str, str] = {}
    """For each file, the name in the download of what held it. The LMS takes feedback by these names."""
    wall: datetime | None = None
    """The time that the LMS showed, so that a corrected time zone applies without collecting again."""
    stamp: str = ""
    """What was written to timestamp.txt. Anything else there is the instructor's own."""
    serial: int | None = None
    packed: tuple[int, ...] | None = None
    """These are `DownloadEntry.serial` and `Download.packed`, which order attempts that have no time."""


def folders_of(submitted: Path, assignment: str) -> dict[str, Path]:
    students = sorted(submitted.glob("[!.]*"))
    return {student.name: student / assignment for student in students if (student / assignment).is_dir()}


def missed_list(submitted: Path, assignment: str) -> Path:
    """What the last `collect` left out, so that `export` does not simply call it not submitted."""
    return submitted / ".missed" / f"{assignment}.txt"


def _from_version_1(stored: dict[str, Any], student: str) -> dict[str, Any]:
    """It does not say whose it is, but work was only ever filed under one of the sender's ids, or their name."""
    sender = msgspec.convert(stored["sender"], LmsIdentity)
    ids = (*sender.ids, name_slug(sender.name) or "student")
    own = any(student in (id, f"{id}-{sender.mark}", f"{id}-{sender.mark}-{sender.mark}") for id in ids)
    packed = time.localtime(stored["downloaded"])[:6]
    return stored | {"version": RECEIPT_VERSION, "student": student if own else ids[0], "packed": packed}


def read_receipt(folder: Path) -> Receipt | None:
    path = folder / RECEIPT
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=dict)
        if stored["version"] == 1:
            stored = _from_version_1(stored, folder.parent.name)
        if stored["version"] != RECEIPT_VERSION:
            raise UserError(f"{path} has version {stored['version']}, which this chainrule cannot read. Upgrade it.")
        return msgspec.convert(stored, Receipt)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, KeyError, TypeError) as error:
        raise UserError(f"{path} is damaged ({error}). Delete it and collect again.") from None


def receipts_of(submitted: Path, assignment: str) -> dict[str, Receipt]:
    folders = folders_of(submitted, assignment)
    return {student: receipt for student, folder in folders.items() if (receipt := read_receipt(folder))}


def identity_of(student: str, folder: Path) -> LmsIdentity:
    """A receipt that was copied here with a partner's work does not say who this is."""
    receipt = read_receipt(folder)
    return receipt.sender if receipt and receipt.student == student else LmsIdentity("", "", (student,))


def handed_in(folder: Path, receipt: Receipt | None, zone: tzinfo | None) -> datetime | None:
    moment = read_stamp(folder / STAMP, zone)
    if moment and zone and receipt and receipt.wall and stamp_text(moment) == receipt.stamp:
        return in_utc(receipt.wall, zone)
    return moment


def _precedes(new: Any, old: Any) -> bool | None:
    """None where the two do not say."""
    return None if new is None or old is None or new == old else bool(new < old)


@dataclass(frozen=True)
class SubmissionFolder:
    """One student's place for one assignment."""

    submitted: Path
    student: str
    assignment: str
    zone: tzinfo | None

    @property
    def folder(self) -> Path:
        return self.submitted / self.student / self.assignment

    @property
    def earlier(self) -> Path:
        return self.submitted / EARLIER / self.student / self.assignment

    def _free_place(self) -> Path:
        self.earlier.mkdir(parents=True, exist_ok=True)
        return next(place for number in count(1) if not (place := self.earlier / str(number)).exists())

    def _set_aside(self) -> None:
        if self.folder.exists():
            self.folder.rename(self._free_place())

    def vacate(self) -> None:
        """For work that turns out to belong under another id."""
        self._set_aside()
        if not any(self.folder.parent.iterdir()):
            self.folder.parent.rmdir()

    def _receipt(self, attempt: Attempt, about: Receipt) -> Receipt:
        entries = [file.entry for file in attempt.values()]
        wall = max((entry.when for entry in entries if entry.when), default=about.wall)
        return replace(
            about,
            late=entries[-1].late,
            digest=digest(part for name in sorted(attempt) for part in (name, attempt[name].path.read_bytes())),
            origins={printable(name): printable(file.entry.path.name) for name, file in attempt.items()},
            wall=wall,
            stamp=stamp_text(in_utc(wall, self.zone)) if wall else "",
            serial=max((entry.serial for entry in entries if entry.serial), default=None),
        )

    def _write(self, attempt: Attempt, receipt: Receipt, current: bool) -> None:
        """The folder appears whole, or not at all."""
        self.submitted.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=self.submitted) as scratch:
            partial = Path(scratch, "work")
            for name, file in attempt.items():
                (partial / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file.path, partial / name)
            _label(partial, receipt)
            if current:
                self._set_aside()
                self.folder.parent.mkdir(exist_ok=True)
            partial.rename(self.folder if current else self._free_place())

    def _has_had(self, receipt: Receipt) -> bool:
        kept = map(read_receipt, [self.folder, *self.earlier.glob("[0-9]*")])
        return any(other and other.digest == receipt.digest for other in kept)

    def _is_older(self, new: Receipt, old: Receipt | None) -> tuple[bool, bool]:
        """Whether the download's work came before what is here, and whether the attempts themselves say so."""
        if old and old.group and old.group != new.group:  # They have changed groups.
            return False, True
        order = _precedes(new.serial, old.serial) if old else None
        if old and old.wall:  # As the LMS showed them, both, so that no time zone comes into it.
            order = _precedes(new.wall, old.wall)
        elif new.wall:
            order = _precedes(in_utc(new.wall, self.zone), read_stamp(self.folder / STAMP, self.zone))
        if order is not None:
            return order, True
        order = _precedes(new.packed, old.packed) if old else None
        return self._has_had(new) if order is None else order, False

    def _relabel(self, new: Receipt, old: Receipt) -> None:
        """For the same work again. The files may have been mended by hand since, and so may the time."""
        stamp = read_stamp(self.folder / STAMP, self.zone)
        if _precedes(new.wall, old.wall) or _precedes(new.serial, old.serial):
            new = replace(old, student=new.student, sender=new.sender, group=new.group)
        elif not new.wall:
            new = replace(new, wall=old.wall, stamp=old.stamp)
        new = replace(new, packed=max(new.packed or (), old.packed or ()) or None)
        _label(self.folder, new, keep_stamp=stamp is not None and stamp_text(stamp) != old.stamp)

    def file(self, attempts: list[Attempt], about: Receipt) -> tuple[Outcome, bool]:
        """Returns what became of the last attempt, and whether that is beyond doubt."""
        *earlier, (latest, new) = ((attempt, self._receipt(attempt, about)) for attempt in attempts)
        old, certain = read_receipt(self.folder), True
        outcome: Outcome = "new"
        if old and old.digest == new.digest:
            outcome = "unchanged"
            self._relabel(new, old)
        elif self.folder.exists():
            older, certain = self._is_older(new, old)
            outcome = "older" if older else "updated"
        if outcome in ("new", "updated"):
            self._write(latest, new, current=True)
        for attempt, receipt in [*earlier, (latest, new)] if outcome == "older" else earlier:
            if not self._has_had(receipt):
                self._write(attempt, receipt, current=False)
        return outcome, certain


def _label(folder: Path, receipt: Receipt, keep_stamp: bool = False) -> None:
    if receipt.stamp and not keep_stamp:
        write_whole(folder / STAMP, receipt.stamp)
    write_whole(folder / RECEIPT, msgspec.json.encode(receipt))
