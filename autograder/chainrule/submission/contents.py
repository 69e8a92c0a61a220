"""The notebooks and Python files that a student handed in, with those in zips."""

import re
import shutil
import tempfile
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from chainrule.course import Assignment
from chainrule.errors import Unreadable
from chainrule.submission.cells import MAX_FILE_BYTES, Cell, read_cells
from chainrule.submission.find import files_of, name_within, printable

if TYPE_CHECKING:
    from chainrule.submission.archive import UnzipBudget

REVEALED = "revealed.py"
SUPPLIED = "supplied"
"""A lesson's folder of what its demos need from lessons that the course leaves out."""
MAX_ZIP_NESTING = 4
MAX_CANDIDATES = 300
_WORK_NAME = re.compile(r"(?i)\.(ipynb|py)(\.\w+)?$")


class _File(Struct, frozen=True):
    name: str
    path: Path
    in_folder: bool


class Contents:
    """A submission's files, with those in its zips, and what went wrong in reading them."""

    def __init__(self, roots: Collection[Path], stack: ExitStack) -> None:
        self.files: list[_File] = []
        self.problems: list[str] = []
        self._stack = stack
        self._budget: UnzipBudget | None = None
        loose = [root for root in roots if root.is_file() and root.stat().st_size <= MAX_FILE_BYTES]
        if len(loose) > 1:
            # s001.npz belongs beside s001.ipynb, but the folder that holds them is the whole class's.
            folder = self._temporary()
            for file in loose:
                shutil.copy(file, folder)
            roots = [folder, *(root for root in roots if root not in loose)]
        for root in roots:
            self._add(root, "", 0)

    def _temporary(self) -> Path:
        return Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="chainrule-"))).resolve()

    def _add(self, root: Path, prefix: str, nesting: int) -> None:
        for path in files_of(root):
            name = prefix + name_within(root, path)
            if path.suffix.lower() != ".zip":
                self.files.append(_File(name, path, path != root))
            elif nesting == MAX_ZIP_NESTING:
                self.problems.append(f"{name} is inside more than {MAX_ZIP_NESTING} zip files.")
            else:
                from chainrule.submission.archive import UnzipBudget, extract

                self._budget = self._budget or UnzipBudget.for_student()
                folder = self._temporary()
                try:
                    extract(path, folder, self._budget)
                    self._add(folder, f"{name}/", nesting + 1)
                except Unreadable as error:
                    self.problems.append(printable(str(error)))

    def code(self) -> list[tuple[str, list[Cell], Path | None]]:
        """Each readable file's name, its cells, and the folder of its helper modules and data."""
        own = [file for file in self.files if not _is_the_courses(file.path)]
        # A file of any other name is looked at only if there is nothing else, and then mostly to say what it is.
        chosen = [file for file in own if _WORK_NAME.search(file.name)] or own[:20]
        if len(chosen) > MAX_CANDIDATES:
            raise Unreadable(f"It holds more than {MAX_CANDIDATES} notebooks and Python files.")
        readable = []
        for file in chosen:
            try:
                folder = file.path.parent if file.in_folder else None
                readable.append((file.name, read_cells(file.path), folder))
            except Unreadable as error:
                if file.path.suffix.lower() == ".ipynb" or len(chosen) == 1 or not _WORK_NAME.search(file.name):
                    self.problems.append(printable(str(error)))
        return readable


def _is_the_courses(path: Path) -> bool:
    """Files that hold answers or formulas, and are not a student's work."""
    private = path.parent.name == "private" and (path.parent.parent / "key.json").exists()
    if path.name.startswith("test_") and (path.parent / "key.json").exists():
        return path == Assignment(path.resolve().parent.name, path.parent).suite
    return private or path.name in (REVEALED, "timestamp.txt", "submission_secret.txt") or ".lesson." in path.name
