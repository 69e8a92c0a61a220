"""The files that make up each of a student's attempts."""

import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath

from chainrule.errors import Unreadable, UserError
from chainrule.lms.adapters.base import DownloadEntry
from chainrule.submission.archive import UnzipBudget, extract
from chainrule.submission.find import files_of

STAMP = "timestamp.txt"
_COPY_NUMBER = re.compile(r"(-\d+| ?\(\d+\))+(?=\.\w+$)")
_CODE = {".ipynb", ".py"}
_ARCHIVES = {".zip", ".7z", ".gz", ".rar", ".tar", ".tgz"}


@dataclass(frozen=True)
class SentFile:
    path: Path
    entry: DownloadEntry


Attempt = dict[str, SentFile]
"""By the name that the student gave."""


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _named(sent: list[tuple[str, SentFile]], expected: Collection[str]) -> Attempt:
    """Under names that the files can be used by."""
    originals = Counter(_COPY_NUMBER.sub("", name) for name, _ in sent)
    attempt: Attempt = {}
    taken = set()
    for name, file in sent:
        # An LMS numbers a file that is sent again, but weights-1.npz is not found, nor helpers-1.py imported.
        original = _COPY_NUMBER.sub("", name)
        if originals[original] == 1 and (original in expected or original.endswith(".py")):
            name = original
        if name.startswith(".") or name.casefold().rstrip(". ") in (STAMP, "submission_secret.txt"):
            name = f"student-{name}"
        while name.casefold() in taken:
            name = f"another-{name}"
        taken.add(name.casefold())
        attempt[name] = file
    return attempt


def _files_in(root: Path, entry: DownloadEntry) -> list[tuple[str, SentFile]]:
    return [
        (entry.name if path == root else path.relative_to(root).as_posix(), SentFile(path, entry))
        for path in files_of(root)
    ]


def _unzipped(attempt: Attempt, expected: Collection[str], scratch: Path) -> Attempt:
    """With what its zips hold in their place, so that it can be compared and joined with another."""
    sent, budget = [], UnzipBudget.for_student()
    for name, file in attempt.items():
        inside = []
        if _suffix(name) == ".zip":
            folder = Path(tempfile.mkdtemp(dir=scratch))
            try:
                extract(file.path, folder, budget)
                inside = _files_in(folder, file.entry)
            except Unreadable:  # It stays as it is, and `grade` says what is wrong with it.
                pass
            if len({inner.partition("/")[0] for inner, _ in inside}) == 1:
                inside = [(inner.split("/", 1)[-1], content) for inner, content in inside]
        sent += inside or [(name, file)]
    return _named(sent, expected)


@dataclass(frozen=True)
class _Outline:
    """Enough of a notebook or module to tell another version of it from a helper."""

    stem: str
    defines: set[bytes]
    imports: set[str]

    @classmethod
    def of(cls, name: str, file: SentFile) -> "_Outline":
        text = file.path.read_bytes().replace(b"\\n", b"\n") if _suffix(name) in _CODE else b""
        imports = {module.decode() for module in re.findall(rb"\b(?:import|from) +(\w+)", text)}
        return cls(PurePosixPath(name).stem, set(re.findall(rb"(?m)(?:^|\")(?:def|class) +(\w+)", text)), imports)

    def rivals(self, other: "_Outline") -> bool:
        together = self.stem in other.imports or other.stem in self.imports
        return not together and (self.stem == other.stem or not self.defines.isdisjoint(other.defines))


def _carried_over(earlier: Attempt, later: Attempt, expected: Collection[str]) -> Attempt:
    """What only the earlier attempt has, such as weights sent apart. Never another version of the work itself."""
    names = {PurePosixPath(name).name.casefold() for name in later}
    kinds = {_suffix(name) for name in later}
    renamed_kinds = {_suffix(name) for name in later if name not in expected}
    outlines = [_Outline.of(name, file) for name, file in later.items() if _suffix(name) in _CODE]

    def is_needed(name: str, file: SentFile) -> bool:
        kind, own = _suffix(name), _Outline.of(name, file)
        if PurePosixPath(name).name.casefold() in names or kind in _ARCHIVES:
            return False
        if kind == ".py" and any(own.stem in outline.imports for outline in outlines):
            return True
        if kind in kinds:  # One of several that the assignment asks for.
            return name in expected and kind not in renamed_kinds
        return kind not in _CODE or (kinds.isdisjoint(_ARCHIVES) and not any(map(own.rivals, outlines)))

    return {name: file for name, file in earlier.items() if is_needed(name, file)}


def attempts_of(entries: list[DownloadEntry], expected: Collection[str], scratch: Path) -> list[Attempt]:
    """Oldest first. `expected` has the names of the assignment's own files."""
    times = {entry.attempt: entry.when for entry in entries}
    if len(times) > 1 and None in times.values():
        raise UserError(f"has attempts whose dates cannot be read ({'; '.join(times)}). Download in English")
    sent: dict[str, list[tuple[str, SentFile]]] = defaultdict(list)
    for entry in entries:
        sent[entry.attempt] += _files_in(entry.path, entry)
    attempts: list[Attempt] = []
    for label in sorted(times, key=lambda label: times[label] or datetime.min):
        attempt = _named(sent[label], expected)
        if attempts:
            earlier, later = (_unzipped(files, expected, scratch) for files in (attempts[-1], attempt))
            if carried := _carried_over(earlier, later, expected):
                attempt = carried | later
        attempts.append(attempt)
    return attempts
