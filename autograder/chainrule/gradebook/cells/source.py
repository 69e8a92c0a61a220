"""An instructor's notebook: what each cell is for, and how it looked when it was handed out."""

import hashlib
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from chainrule.files import digest, digest_files
from chainrule.submission.cells import Cell
from chainrule.submission.parse import names_defined_in

_IMPORT = re.compile(r"(?m)^[ \t]*(?:from +(\w[\w.]*) +)?import +(\([\w\s,]*\)|[\w., ]+)")


class Markers(Struct, frozen=True):
    """nbgrader's defaults, which a course's configuration can change."""

    solution: tuple[str, str] = ("BEGIN SOLUTION", "END SOLUTION")
    hidden: tuple[str, str] = ("BEGIN HIDDEN TESTS", "END HIDDEN TESTS")
    scheme: tuple[str, str] = ("BEGIN MARK SCHEME", "END MARK SCHEME")
    code_stub: str = "# YOUR CODE HERE\nraise NotImplementedError()"
    text_stub: str = "YOUR ANSWER HERE"

    @classmethod
    def of(cls, option: Callable[[str, Any], Any]) -> "Markers":
        """`option` looks up a setting of nbgrader's, with a default."""

        def pair(section: str, kind: str, default: tuple[str, str]) -> tuple[str, str]:
            begin, end = (f"{section}.{edge}_{kind}_delimeter" for edge in ("begin", "end"))
            return option(begin, default[0]), option(end, default[1])

        usual = cls()
        return cls(
            pair("ClearSolutions", "solution", usual.solution),
            pair("ClearHiddenTests", "test", usual.hidden),
            pair("ClearMarkScheme", "mark_scheme", usual.scheme),
            option("ClearSolutions.code_stub", {}).get("python", usual.code_stub),
            option("ClearSolutions.text_stub", usual.text_stub),
        )


def cut(source: str, markers: tuple[str, str], stub: str = "") -> tuple[str, list[str]]:
    """The source with each marked region replaced by `stub`, and the lines that were in those regions."""
    kept: list[str] = []
    removed: list[str] = []
    inside = False
    for line in source.split("\n"):
        if markers[0] in line:
            inside = True
            kept += [line[: len(line) - len(line.lstrip())] + text for text in stub.splitlines()]
        elif markers[1] in line:
            inside = False
        else:
            (removed if inside else kept).append(line)
    return "\n".join(kept), removed


def role_of(cell: Cell) -> dict[str, Any]:
    """A cell's nbgrader metadata, which in a student's notebook can be anything."""
    role = cell.metadata.get("nbgrader")
    return role if isinstance(role, dict) and isinstance(role.get("grade_id"), str) else {}


class SourceCell(Struct, frozen=True, eq=False, dict=True):
    """One cell of the instructor's notebook."""

    cell: Cell
    given: str
    """Its text as students get it."""
    id: str = ""
    """Empty if the cell has no role."""
    grade: bool = False
    solution: bool = False
    task: bool = False
    points: float = 0.0
    hidden: frozenset[str] = frozenset()
    """The lines of its hidden tests."""
    exercise: str = ""
    """In a lesson, the exercise that this cell checks. The suite scores it, and the cell is never run."""

    @property
    def is_test(self) -> bool:
        return self.grade and not self.solution and self.cell.kind == "code"

    @property
    def is_manual(self) -> bool:
        return self.task or (self.grade and not self.is_test)

    @property
    def locked(self) -> bool:
        return not self.solution and (self.grade or bool(role_of(self.cell).get("locked")))

    @property
    def stored(self) -> str:
        """Its text in the gradebook: with its hidden tests, and without its solution."""
        return self.given if self.solution else self.cell.source

    @cached_property
    def defines(self) -> frozenset[str]:
        return names_defined_in(self.given) if self.solution and self.cell.kind == "code" else frozenset()

    def checksum(self, source: str) -> str:
        """What nbgrader stores to notice that a cell has changed."""
        roles = [self.grade, self.solution, self.locked]
        parts = [source, self.cell.kind, *roles, self.id, self.points if self.grade else ""]
        return hashlib.md5("".join(map(str, parts)).encode(), usedforsecurity=False).hexdigest()


def check_id(test: str) -> str:
    """The id of a test's check cell. nbgrader allows no dot in one."""
    return f"check-{test.replace('.', '-')}"


def _source_cell(cell: Cell, markers: Markers, exercises: Iterable[str]) -> SourceCell:
    role = role_of(cell)
    grade, solution, task, locked = (bool(role.get(name)) for name in ("grade", "solution", "task", "locked"))
    if not (grade or solution or task or locked):
        return SourceCell(cell, cell.source)
    given = cell.source
    if solution:
        stub = markers.code_stub if cell.kind == "code" else markers.text_stub
        given = cut(given, markers.solution, stub)[0] if markers.solution[0] in given else stub
    given, hidden = cut(given, markers.hidden)
    id, points = role["grade_id"], role.get("points")
    exercise = next((name for name in exercises if id == check_id(name)), "")
    points = float(points) if (grade or task) and isinstance(points, int | float) else 0.0
    secret = frozenset(filter(None, map(str.strip, hidden)))
    return SourceCell(cell, cut(given, markers.scheme)[0], id, grade, solution, task, points, secret, exercise)


class SourceNotebook(Struct, frozen=True, eq=False, dict=True):
    name: str
    cells: list[SourceCell]
    is_lesson: bool = False
    prefix: str = ""
    """Sets its cells' names apart from those of the assignment's other notebooks."""
    data: dict[Path, Path] = field(default_factory=dict)
    """The instructor's files that lie beside it when it runs, by their place there."""

    @classmethod
    def of_cells(cls, name: str, cells: Iterable[Cell], markers: Markers) -> "SourceNotebook":
        return cls(name, [_source_cell(cell, markers, ()) for cell in cells])

    @classmethod
    def lesson(cls, name: str, cells: list[Cell], released: list[Cell], exercises: Iterable[str]) -> "SourceNotebook":
        given = {role_of(cell).get("grade_id"): cell.source for cell in released}
        originals = [_source_cell(cell, Markers(), exercises) for cell in cells]
        # When students check their own work, `cells` are theirs, and can hold copies.
        last = {original.id: original for original in originals}
        originals = [original for original in originals if not original.id or last[original.id] is original]
        return cls(
            name,
            [replace(original, given=given.get(original.id, original.given)) for original in originals],
            is_lesson=True,
        )

    def name_of(self, original: SourceCell) -> str:
        """What a cell is called in a `Result`."""
        return original.exercise or self.prefix + original.id

    @cached_property
    def digest(self) -> str:
        cells = (repr((s.cell.kind, s.cell.source, s.given, s.checksum(""), s.task, s.points)) for s in self.cells)
        return digest([self.name, self.prefix, *cells, *map(str, self.data), digest_files(self.data.values())])

    @cached_property
    def texts(self) -> frozenset[str]:
        """What the instructor wrote."""
        return frozenset(text for original in self.cells for text in (original.given, original.stored))

    @cached_property
    def roles(self) -> list[SourceCell]:
        return [original for original in self.cells if original.id]

    @cached_property
    def tests(self) -> list[SourceCell]:
        """The nbgrader test cells: those that check no exercise."""
        return [original for original in self.roles if original.is_test and not original.exercise]

    @cached_property
    def to_run(self) -> list[SourceCell]:
        """The cells whose output decides a mark."""
        return [
            original
            for original in self.roles
            if original.grade and original.cell.kind == "code" and not original.exercise
        ]

    @cached_property
    def imports(self) -> list[str]:
        """The modules that its code may import. `from a import b` gives a.b too, which may be none."""
        code = "\n".join(original.cell.source for original in self.cells if original.cell.kind == "code")
        found = ["matplotlib.pyplot"] if re.search(r"%matplotlib|\bpyplot\b|\bseaborn\b|\.plot\b", code) else []
        for package, names in _IMPORT.findall(code):
            parts = [part.split()[0] for part in names.strip("()").split(",") if part.strip()]
            found += [package, *(f"{package}.{part}" for part in parts)] if package else parts
        return list(dict.fromkeys(found))
