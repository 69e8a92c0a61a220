"""Finding the students in a source, and the real work among each student's files."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from chainrule.errors import Unreadable, UserError
from chainrule.files import digest_files
from chainrule.submission.cells import read_cells
from chainrule.submission.program import Program
from chainrule.submission.work import Work

SUFFIXES = (".ipynb", ".py")


@dataclass(frozen=True)
class Submission:
    student: str
    path: Path
    """A file or a folder, which is never written to."""


def _visible(path: Path) -> bool:
    return not path.name.startswith((".", "__")) and not path.is_symlink()


@contextmanager
def open_submissions(source: Path) -> Iterator[list[Submission]]:
    """One file, or a folder in which each file or sub-folder is one student."""
    if not source.exists():
        raise UserError(f"{source} does not exist.")
    paths = sorted(filter(_visible, source.iterdir())) if source.is_dir() else [source]
    yield [Submission(path.name if path.is_dir() else path.stem, path) for path in paths]


def files_of(path: Path) -> list[Path]:
    """The regular files of a submission."""
    if not path.is_dir():
        return [path]
    return [file for child in sorted(path.iterdir()) if _visible(child) for file in files_of(child)]


@contextmanager
def open_work(path: Path, names: Collection[str]) -> Iterator[Work]:
    """The file that answers most of `names`; among equals, the latest."""
    if not path.is_dir():
        candidates = [Work(path.name, Program(read_cells(path)))]
    else:
        files = [
            file
            for file in files_of(path)
            if file.suffix.lower() in SUFFIXES
            and "private" not in file.relative_to(path).parts
            and not file.name.endswith(".lesson.py")
        ]
        candidates = [
            Work(file.relative_to(path).as_posix(), Program(read_cells(file)), file.parent)
            for file in sorted(files, key=lambda file: -file.stat().st_mtime)
        ]
    if not candidates:
        raise Unreadable(f"{path.name} holds no notebook or Python file.")

    def progress(work: Work) -> tuple[int, int]:
        return sum(map(work.program.started, names)), sum(map(work.program.mentions, names))

    work = max(candidates, key=progress)
    if not any(progress(work)):
        raise Unreadable(f"{work.file} defines nothing that this assignment asks for.")
    yield work


def submission_digest(submission: Submission) -> str:
    """Changes with anything that could change which work is graded, or its grade."""
    return digest_files(files_of(submission.path))
