"""Putting one student's work into submitted/, and setting aside whatever it replaces."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import count
from pathlib import Path, PurePosixPath

import msgspec

from chainrule.errors import UserError
from chainrule.files import digest, write_whole
from chainrule.lms.dates import in_utc, read_stamp, stamp_text
from chainrule.lms.download import DownloadEntry, LmsIdentity
from chainrule.submission.find import files_of

RECEIPT, STAMP, EARLIER = ".collected.json", "timestamp.txt", ".earlier"
_COPY_NUMBER = re.compile(r"(-\d+| ?\(\d+\))+(?=\.\w+$)")

Files = dict[str, tuple[Path, datetime | None]]
"""By the name that the student gave: where each file is, and when it came."""


class Receipt(msgspec.Struct, kw_only=True):
    """What `collect` knew about a submission."""

    version: int = 1
    sender: LmsIdentity
    digest: str
    wall: datetime | None
    """The time that the LMS showed, so that a corrected time zone applies without collecting again."""
    stamp: str
    """What was written to timestamp.txt. Anything else there is the instructor's own."""
    late: bool | None
    downloaded: float
    collected: float
    student: str = ""
    """Whom it was filed under. In another's folder, it is a copy."""
    draft: bool = False
    """The LMS says that it was uploaded, but not handed in."""
    group: str = ""
    """The group that handed it in, if any."""


def folders_of(submitted: Path, assignment: str) -> dict[str, Path]:
    students = sorted(submitted.glob("[!.]*"))
    return {student.name: student / assignment for student in students if (student / assignment).is_dir()}


def missed_list(submitted: Path, assignment: str) -> Path:
    """What the last `collect` left out, so that `export` does not simply call it not submitted."""
    return submitted / ".missed" / f"{assignment}.txt"


def read_receipt(folder: Path) -> Receipt | None:
    try:
        return msgspec.json.decode((folder / RECEIPT).read_bytes(), type=Receipt)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise UserError(f"{folder / RECEIPT} is damaged ({error}). Delete it and collect again.") from None


def identity_of(student: str, folder: Path) -> LmsIdentity:
    """A receipt that was copied here with a partner's work does not say who this is."""
    receipt = read_receipt(folder)
    return receipt.sender if receipt and receipt.student in ("", student) else LmsIdentity("", "", (student,))


def handed_in(folder: Path, receipt: Receipt | None, zone: tzinfo | None) -> datetime | None:
    moment = read_stamp(folder / STAMP, zone)
    if moment and zone and receipt and receipt.wall and stamp_text(moment) == receipt.stamp:
        return in_utc(receipt.wall, zone)
    return moment


def _files(pieces: list[DownloadEntry], expected: Collection[str]) -> Files:
    """One attempt's files, under names that they can be used by."""
    named = [
        (file.relative_to(piece.path).as_posix() if piece.path.is_dir() else piece.name, file, piece.when)
        for piece in pieces
        for file in files_of(piece.path)
    ]
    plain = [_COPY_NUMBER.sub("", name) for name, _, _ in named]
    files: Files = {}
    for (name, file, when), original in zip(named, plain):
        # An LMS numbers a file that is sent again, but weights-1.npz is not found, nor helpers-1.py imported.
        if plain.count(original) == 1 and (original in expected or original.endswith(".py")):
            name = original
        if name.startswith(".") or name.casefold().rstrip(". ") in (STAMP, "submission_secret.txt"):
            name = f"student-{name}"
        while name.casefold() in map(str.casefold, files):
            name = f"another-{name}"
        files[name] = file, when
    return files


def attempts_of(pieces: list[DownloadEntry], expected: Collection[str]) -> list[Files]:
    """Oldest first. Each also has the kinds of file that only an earlier one had, such as weights sent apart."""
    labels = {piece.attempt: piece.when for piece in pieces}
    if len(labels) > 1 and None in labels.values():
        raise UserError(f"has attempts whose dates cannot be read ({'; '.join(labels)}). Download in English")
    attempts: list[Files] = []
    for label in sorted(labels, key=lambda label: labels[label] or datetime.min):
        files = _files([piece for piece in pieces if piece.attempt == label], expected)
        kinds = {PurePosixPath(name).suffix.lower() for name in files}
        before = attempts[-1].items() if attempts else ()
        attempts.append(
            {name: each for name, each in before if PurePosixPath(name).suffix.lower() not in kinds} | files
        )
    return attempts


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

    def _receipt(self, files: Files, sender: LmsIdentity, late: bool | None) -> Receipt:
        wall = max((when for _, when in files.values() if when), default=None)
        return Receipt(
            sender=sender,
            student=self.student,
            digest=digest(part for name in sorted(files) for part in (name, files[name][0].read_bytes())),
            wall=wall,
            stamp=stamp_text(in_utc(wall, self.zone)) if wall else "",
            late=late,
            downloaded=max(path.stat().st_mtime for path, _ in files.values()),
            collected=time.time(),
        )

    def _write(self, files: Files, receipt: Receipt, current: bool) -> None:
        """The folder appears whole, or not at all."""
        self.submitted.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=self.submitted) as scratch:
            draft = Path(scratch, "work")
            for name, (path, when) in files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, draft / name)
                os.utime(draft / name, (in_utc(when, self.zone).timestamp() if when else path.stat().st_mtime,) * 2)
            _label(draft, receipt)
            if current:
                self._set_aside()
                self.folder.parent.mkdir(exist_ok=True)
            draft.rename(self.folder if current else self._free_place())

    def _keep_earlier(self, files: Files, sender: LmsIdentity, late: bool | None) -> None:
        receipt = self._receipt(files, sender, late)
        kept = map(read_receipt, [self.folder, *self.earlier.glob("[0-9]*")])
        if all(each is None or each.digest != receipt.digest for each in kept):
            self._write(files, receipt, current=False)

    def file(self, attempts: list[Files], sender: LmsIdentity, late: bool | None) -> str:
        """Returns what became of the last attempt: new, updated, unchanged or older."""
        outcome = self._file_latest(attempts[-1], sender, late)
        for files in attempts[:-1]:
            self._keep_earlier(files, sender, late)
        return outcome

    def _file_latest(self, files: Files, sender: LmsIdentity, late: bool | None) -> str:
        new, old = self._receipt(files, sender, late), read_receipt(self.folder)
        there = handed_in(self.folder, old, self.zone)
        if there and new.wall:
            older = in_utc(new.wall, self.zone) < there
        else:
            older = old is not None and new.downloaded < old.downloaded
        if old and old.digest == new.digest:
            # The files may have been mended by hand since, and so may the time.
            by_hand = (stamp := read_stamp(self.folder / STAMP, self.zone)) and stamp_text(stamp) != old.stamp
            if not older and not by_hand and (new.wall or not old.wall):
                _label(self.folder, msgspec.structs.replace(new, collected=old.collected))
            return "unchanged"
        if older:
            self._keep_earlier(files, sender, late)
            return "older"
        outcome = "updated" if self.folder.exists() else "new"
        self._write(files, new, current=True)
        return outcome


def _label(folder: Path, receipt: Receipt) -> None:
    if receipt.stamp:
        write_whole(folder / STAMP, receipt.stamp)
    write_whole(folder / RECEIPT, msgspec.json.encode(receipt))
