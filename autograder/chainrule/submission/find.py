"""Finding the students in a source, and the files that each handed in."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from chainrule.errors import Unreadable, UserError
from chainrule.files import digest

MAX_FILES = 20_000
MAX_DEPTH = 40
_CLUTTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "node_modules", "site-packages"}
_MAX_HASHED = 512 << 20


@dataclass(frozen=True)
class Submission:
    student: str
    path: Path
    """A file or a folder, which is never written to."""
    more: tuple[Path, ...] = ()
    """Others of the same stem, such as s001.py beside s001.ipynb."""

    @property
    def roots(self) -> tuple[Path, ...]:
        return self.path, *self.more


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as found:
        entries = [entry for entry in found if not entry.name.startswith(".") and entry.name not in _CLUTTER]
    return sorted(entries, key=lambda entry: entry.name)


def files_of(path: Path) -> list[Path]:
    """The regular files at or under a path. Links are never followed, and hidden files are left out."""
    files: list[Path] = []

    def walk(folder: Path, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise Unreadable(f"{path.name} has folders more than {MAX_DEPTH} deep.")
        for entry in _entries(folder):
            if entry.is_dir(follow_symlinks=False) and not Path(entry, "pyvenv.cfg").exists():
                walk(Path(entry), depth + 1)
            elif entry.is_file(follow_symlinks=False):
                files.append(Path(entry))
        if len(files) > MAX_FILES:
            raise Unreadable(f"{path.name} holds more than {MAX_FILES:,} files.")

    if not path.is_dir():
        return [path] if path.is_file() else []
    walk(path, 0)
    return files


def printable(name: str) -> str:
    """A file name that was not UTF-8, made safe to store and show."""
    return name.encode(errors="backslashreplace").decode()


def name_within(root: Path, path: Path) -> str:
    """What to call one of `files_of(root)`."""
    return printable(path.name if path == root else path.relative_to(root).as_posix())


def _student_id(name: str) -> str:
    """Short enough to name a feedback page after."""
    id = printable(name)
    return id if len(id.encode()) <= 200 else f"{id[:40]}-{digest([id])[:8]}"


def _students_in(folder: Path) -> list[Submission]:
    paths: dict[str, list[Path]] = {}
    for entry in _entries(folder):
        name = entry.name if entry.is_dir() else re.sub(r"(?i)(\.ipynb|\.py)$", "", Path(entry).stem)
        paths.setdefault(_student_id(name), []).append(Path(entry))
    return [Submission(student, first, tuple(more)) for student, (first, *more) in sorted(paths.items())]


def _is_one_student(folder: Path, assignment: str) -> bool:
    """A class's files are named after students. One student's are named after the assignment, or belong together."""
    entries = [Path(entry) for entry in _entries(folder)]
    stems = {re.sub(r"( ?\(\d+\)|-Copy\d+)$", "", path.stem).lower().replace("_", "-") for path in entries}
    if stems & {assignment, assignment.partition("-")[2]} - {""}:
        return True
    notebooks = [path for path in entries if path.suffix.lower() == ".ipynb"]
    if len(notebooks) > 1 and len(stems) == 1:
        return True
    modules = "|".join(re.escape(path.stem) for path in entries if path.suffix == ".py" and path.stem.isidentifier())
    if len(notebooks) != 1 or not modules:
        return False
    with notebooks[0].open("rb") as notebook:
        return bool(re.search(rf"\b(import|from) ({modules})\b".encode(), notebook.read(1 << 24)))


@contextmanager
def open_submissions(source: Path, assignment: str = "") -> Iterator[list[Submission]]:
    """One file, or a folder or zip in which each file or sub-folder is one student."""
    if not source.exists():
        raise UserError(f"{source} does not exist.")
    alone = [Submission(_student_id(source.stem), source.resolve() if source.is_symlink() else source)]
    if source.is_dir():
        yield _students_in(source)
    elif source.suffix.lower() != ".zip":
        yield alone
    else:
        from chainrule.submission.archive import extract

        with tempfile.TemporaryDirectory(prefix="chainrule-") as unpacked:
            folder = Path(unpacked)
            try:
                extract(source, folder)
            except Unreadable:
                yield alone  # It gets the same message, as a result.
                return
            while len(entries := _entries(folder)) == 1 and entries[0].is_dir():
                folder = Path(entries[0])
            yield alone if not entries or _is_one_student(folder, assignment) else _students_in(folder)


def _content_digest(path: Path) -> str:
    if (size := path.stat().st_size) > _MAX_HASHED:
        return f"{size} bytes"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def submission_digest(submission: Submission) -> str:
    """Of the files' names and content alone: not of their dates, where they lie, or when they were handed in."""
    parts = []
    for root in submission.roots:
        try:
            for path in [] if root.is_symlink() else files_of(root):
                if path != root / "timestamp.txt":
                    parts += [name_within(root, path), _content_digest(path)]
        except (Unreadable, OSError) as error:
            parts.append(type(error).__name__)
        parts.append("")
    return digest(parts)
