"""The file that is to be judged, out of all that a student handed in."""

import re
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from chainrule.errors import Unreadable
from chainrule.result import Flag
from chainrule.submission.cells import MAX_FILE_BYTES, read_cells
from chainrule.submission.find import Submission, files_of, printable
from chainrule.submission.program import Program

if TYPE_CHECKING:
    from chainrule.submission.archive import UnzipBudget

REVEALED = "revealed.py"
MAX_ZIP_NESTING = 4
MAX_CANDIDATES = 300
_WORK_NAME = re.compile(r"(?i)\.(ipynb|py)(\.\w+)?$")
# Zips keep times to two seconds, and a copy or a clone dates all its files alike.
_SAME_TIME = 2.5

Elsewhere = Callable[[], Mapping[str, Collection[str]]]
"""The names that each other assignment asks for."""


@dataclass(frozen=True)
class Work:
    file: str
    """The name to show, within the submission."""
    program: Program
    folder: Path | None = None
    """Holds the student's helper modules and data, if the work came with any."""
    flags: tuple[Flag, ...] = ()
    modified: float = 0


@dataclass(frozen=True)
class _File:
    name: str
    path: Path
    in_folder: bool


class _Contents:
    """A submission's files, with those in its zips, and what went wrong in reading them."""

    def __init__(self, roots: Collection[Path], stack: ExitStack) -> None:
        self.files: list[_File] = []
        self.problems: list[str] = []
        self._stack = stack
        self._room: UnzipBudget | None = None
        loose = [root for root in roots if root.is_file() and root.stat().st_size <= MAX_FILE_BYTES]
        if len(loose) > 1:
            # s001.npz belongs beside s001.ipynb, but the folder that holds them is the whole class's.
            folder = self._temporary()
            for file in loose:
                shutil.copy2(file, folder)
            roots = [folder, *(root for root in roots if root not in loose)]
        for root in roots:
            self._add(root, "", 0)

    def _temporary(self) -> Path:
        return Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="chainrule-"))).resolve()

    def _add(self, root: Path, prefix: str, nesting: int) -> None:
        for path in files_of(root):
            name = printable(prefix + (path.relative_to(root).as_posix() if path != root else path.name))
            if path.suffix.lower() != ".zip":
                self.files.append(_File(name, path, path != root))
            elif nesting == MAX_ZIP_NESTING:
                self.problems.append(f"{name} is inside more than {MAX_ZIP_NESTING} zip files.")
            else:
                from chainrule.submission.archive import UnzipBudget, extract

                self._room = self._room or UnzipBudget.for_student()
                folder = self._temporary()
                try:
                    extract(path, folder, self._room)
                    self._add(folder, f"{name}/", nesting + 1)
                except Unreadable as error:
                    self.problems.append(printable(str(error)))

    def works(self) -> list[Work]:
        own = [file for file in self.files if not _is_the_courses(file.path)]
        # A file of any other name is looked at only if there is nothing else, and then mostly to say what it is.
        chosen = [file for file in own if _WORK_NAME.search(file.name)] or own[:20]
        if len(chosen) > MAX_CANDIDATES:
            raise Unreadable(f"It holds more than {MAX_CANDIDATES} notebooks and Python files.")
        works = []
        for file in chosen:
            try:
                folder = file.path.parent if file.in_folder else None
                works.append(Work(file.name, Program(read_cells(file.path)), folder, (), file.path.stat().st_mtime))
            except Unreadable as error:
                if file.path.suffix.lower() == ".ipynb" or len(chosen) == 1 or not _WORK_NAME.search(file.name):
                    self.problems.append(printable(str(error)))
        return works


def _is_the_courses(path: Path) -> bool:
    """Files that hold answers or formulas, and are not a student's work."""
    private = path.parent.name == "private" and (path.parent.parent / "key.json").exists()
    return private or path.name in (REVEALED, "timestamp.txt", "submission_secret.txt") or ".lesson." in path.name


def _belongs_to(work: Work, names: Collection[str], elsewhere: Elsewhere) -> str | None:
    """Another assignment that this work fits far better."""
    here = sum(map(work.program.mentions, names))
    if 2 * here >= len(names):
        return None
    fits = {id: sum(map(work.program.mentions, other)) for id, other in elsewhere().items()}
    best = max(fits, key=fits.__getitem__, default=None)
    return best if best and fits[best] > 2 * here and 2 * fits[best] > len(elsewhere()[best]) else None


def _answered(work: Work, others: list[Work], names: Collection[str]) -> tuple[int, int, int]:
    """How many answers are started, with and without helper modules, and how many are there at all."""
    stars = {statement.star for statement in work.program.statements}
    helpers = [other.program for other in others if other.folder == work.folder and Path(other.file).stem in stars]
    started = [name for name in names if any(program.started(name) for program in (work.program, *helpers))]
    imported = sum(each.is_import for name in started for each in work.program.binders.get(name, [])[-1:])
    own = sum(map(work.program.started, started)) - imported
    return len(started), own, sum(map(work.program.mentions, names))


def _latest(works: list[Work]) -> list[Work]:
    """By date, and then by the numbers in names such as `hw (2)` and `attempt3`. More than one is a tie."""
    newest = max(work.modified for work in works)
    recent = [work for work in works if newest - work.modified < _SAME_TIME]

    def version(work: Work) -> tuple[bool, list[int]]:
        return "final" in work.file.lower(), [int(number) for number in re.findall(r"\d{1,18}", work.file)]

    tied = [work for work in recent if version(work) == max(map(version, recent))]
    return sorted(tied, key=lambda work: -work.modified)


def _choose(works: list[Work], names: Collection[str]) -> Work:
    """The most complete work, and among equals the latest. Staff are told when that is a close call."""
    ranks = {work.file: _answered(work, works, names) for work in works}
    best = max(ranks.values())
    # Leftover stubs count only when nothing is started.
    depth = 2 if best[0] else 3
    chosen, *tied = _latest([work for work in works if ranks[work.file][:depth] == best[:depth]])

    def answers(work: Work) -> list[str]:
        return [each.source for name in names if work.program.started(name) and (each := work.program.definition(name))]

    later = [
        work
        for work in works
        if work.modified - chosen.modified >= _SAME_TIME and ranks[work.file][1] and 2 * ranks[work.file][2] > best[2]
    ]
    rivals = [work.file for work in (*tied, *later) if not set(answers(work)) <= set(answers(chosen))]
    flags = (
        Flag(
            "rival-copy",
            f"{chosen.file} was graded, but {' and '.join(rivals[:3])} has other answers and may be later.",
        ),
    )
    return replace(chosen, flags=flags) if rivals else chosen


def _roots(handed_in: Path | Submission) -> list[Path]:
    return [handed_in] if isinstance(handed_in, Path) else [handed_in.path, *handed_in.more]


def open_all_work(handed_in: Path | Submission, stack: ExitStack) -> tuple[list[Work], list[str]]:
    """Every readable notebook and Python file, and what is wrong with the others."""
    if isinstance(handed_in, Submission) and (links := [root for root in _roots(handed_in) if root.is_symlink()]):
        raise Unreadable(f"{printable(links[0].name)} is a link, and links are not followed.")
    contents = _Contents(_roots(handed_in), stack)
    return contents.works(), contents.problems


@contextmanager
def open_work(handed_in: Path | Submission, names: Collection[str], elsewhere: Elsewhere = dict) -> Iterator[Work]:
    """The real work among a submission's files. Raises `Unreadable`, with the cause, if there is none."""
    with ExitStack() as stack:
        found, problems = open_all_work(handed_in, stack)
        works, strays = [], []
        for work in found:
            if other := _belongs_to(work, names, elsewhere):
                strays.append(f"{work.file} is work on another assignment, {other}.")
            else:
                works.append(work)
        real = [work for work in works if any(_answered(work, works, names))]
        chosen = _choose(real, names) if real else None
        # A blank copy beside a file that cannot be read says nothing about what the student did.
        if chosen is None or (problems and not _answered(chosen, works, names)[0]):
            empty = [f"{work.file} defines nothing that this assignment asks for." for work in works[:1]]
            reasons = (
                problems
                or strays
                or empty
                or [f"{printable(_roots(handed_in)[0].name)} holds no notebook or Python file."]
            )
            raise Unreadable(" ".join(reasons[:3]))
        yield replace(
            chosen,
            flags=(*chosen.flags, *(Flag("unreadable-file", f"Also handed in: {each}") for each in problems[:3])),
        )
