"""Finding the students in a source, and the files that each handed in."""

import hashlib
import os
import re
import tempfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from chainrule.errors import Unreadable, UserError
from chainrule.files import digest
from chainrule.submission.cells import MAX_FILE_BYTES

MAX_FILES = 20_000
MAX_DEPTH = 40
_CLUTTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini", "node_modules", "site-packages"}
_MAX_HASHED = 512 << 20
_COPY_MARKS = re.compile(r"^copy of |( ?\(\d+\)|[- ]{1,3}(copy( ?\d+)?|v\d+|old|new|final|backup|draft))+$")
_NO_STUDENT = re.compile(r"(?i)untitled\d*|scratch\d*|revealed|test_\w+")


class Submission(Struct, frozen=True):
    student: str
    path: Path
    """A file or a folder, which is never written to."""
    more: tuple[Path, ...] = ()
    """Others of the same stem, such as s001.py beside s001.ipynb."""

    @property
    def roots(self) -> tuple[Path, ...]:
        return self.path, *self.more


def visible_in(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as found:
        entries = [entry for entry in found if not entry.name.startswith(".") and entry.name not in _CLUTTER]
    return sorted(entries, key=lambda entry: entry.name)


def files_of(path: Path) -> list[Path]:
    """The regular files at or under a path. Links are never followed, and hidden files are left out."""
    files: list[Path] = []

    def walk(folder: Path, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise Unreadable(f"{path.name} has folders more than {MAX_DEPTH} deep.")
        for entry in visible_in(folder):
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
    for entry in visible_in(folder):
        name = entry.name if entry.is_dir() else re.sub(r"(?i)(\.ipynb|\.py)$", "", Path(entry).stem)
        paths.setdefault(_student_id(name), []).append(Path(entry))
    return [Submission(student, first, tuple(more)) for student, (first, *more) in sorted(paths.items())]


def imports(code: str, module: str) -> bool:
    """`code` may also be a notebook's JSON."""
    return bool(re.search(rf"(?:import|from|%run) (?:[-\w., /]{{0,200}}[ ,./])?{re.escape(module)}\b", code))


def _text(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(MAX_FILE_BYTES).decode(errors="replace")


def original_name(name: str) -> str:
    """A name without what browsers, Jupyter and people add to a copy's."""
    return _COPY_MARKS.sub("", name.lower().replace("_", "-"))


def _is_attempt(submission: Submission, questions: Collection[str]) -> bool:
    """Whether it holds code that defines one of the names asked for, or a cell with such an id. In doubt it does."""
    names = "|".join(map(re.escape, questions)) or r"\w+"
    asked = re.compile(rf'(?:def|class) (?:{names})\b|(?:{names}) ?=|"(?:{names})"')

    def may_answer(path: Path) -> bool:
        if (suffix := path.suffix.lower()) not in (".ipynb", ".py"):
            return suffix == ".zip"
        text = _text(path)
        is_damaged = suffix == ".ipynb" and '"nbformat"' not in text
        return is_damaged or bool(asked.search(text))

    try:
        return any(may_answer(path) for root in submission.roots if not root.is_symlink() for path in files_of(root))
    except (Unreadable, OSError):
        return True


def _is_one_student(found: list[Submission], titles: set[str], questions: Collection[str]) -> bool:
    """A class has attempts under several names. One student has the assignment's files, their copies and helpers."""
    code = [root for entry in found for root in entry.roots if root.suffix.lower() in (".ipynb", ".py")]
    code = [path for path in code if path.is_file() and not path.is_symlink()]
    titled = [entry for entry in found if original_name(entry.student) in titles]
    notebooks = [path for path in code if path.suffix.lower() == ".ipynb"]
    if titled:
        main = [path for path in code if original_name(path.stem) in titles]
    elif len({original_name(path.stem) for path in notebooks}) == 1:
        main = notebooks
    else:
        return False
    texts = list(map(_text, main))
    helpers = {entry.student for entry in found if any(imports(text, entry.student) for text in texts)}
    own = titles | {original_name(path.stem) for path in main}
    rest = [entry for entry in found if original_name(entry.student) not in own and entry.student not in helpers]
    if not (titled or helpers or (len(main) > 1 and not rest)):
        return False
    rest = [entry for entry in rest if not _NO_STUDENT.fullmatch(entry.student)]
    if sum(entry.path in notebooks for entry in rest) > 2:
        return False
    return not any(_is_attempt(entry, questions) for entry in rest)


@contextmanager
def open_submissions(
    source: Path, assignment: str = "", notebooks: Collection[str] = (), questions: Collection[str] = ()
) -> Iterator[list[Submission]]:
    """One student's file, folder or zip, or a class's folder or zip in which each file or sub-folder is one student.

    The names of the assignment's `notebooks`, and those that its `questions` ask for, help to tell which it is.
    """
    if not source.exists():
        raise UserError(f"{source} does not exist.")
    name = source.resolve().name if source.is_dir() else source.stem
    alone = [Submission(_student_id(name), source.resolve() if source.is_symlink() else source)]
    titles = set(map(original_name, [assignment, re.sub(r"^\d+\W", "", assignment), *notebooks])) - {""}
    with ExitStack() as stack:
        folder = source
        if source.is_file() and source.suffix.lower() == ".zip":
            from chainrule.submission.archive import extract

            unpacked = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="chainrule-")))
            with suppress(Unreadable):  # It gets the same message again, as a result.
                extract(source, unpacked)
                folder = unpacked if visible_in(unpacked) else source
        # Zipping a folder wraps it in another. In a class's folder, a lone sub-folder is a student.
        while folder.is_dir() and len(entries := visible_in(folder)) == 1 and entries[0].is_dir(follow_symlinks=False):
            if source.is_dir() and original_name(entries[0].name) not in titles:
                break
            folder = Path(entries[0])
        if folder.is_dir() and not _is_one_student(found := _students_in(folder), titles, questions):
            yield found
        else:
            yield alone


def content_digest(path: Path) -> str:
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
                    parts += [name_within(root, path), content_digest(path)]
        except (Unreadable, OSError) as error:
            parts.append(type(error).__name__)
        parts.append("")
    return digest(parts)
