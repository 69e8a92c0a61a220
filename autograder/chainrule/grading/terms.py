"""What an assignment's work is judged against, read without running any of it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec

from chainrule.course import Course, Source, known_assignments, pick_assignment, pick_id
from chainrule.course.assignment import ids_meant
from chainrule.files import digest
from chainrule.gradebook.cells.choices import item_of, taught_cells
from chainrule.gradebook.cells.source import Markers, SourceNotebook, role_of
from chainrule.gradebook.sources import read_source_notebooks, source_notebooks
from chainrule.grading.records import GradedCell
from chainrule.submission.cells import read_cells
from chainrule.submission.find import files_of

if TYPE_CHECKING:
    from chainrule.exams.paper import Paper

# These reach a grade only through the key, or not at all.
_NOT_FOR_GRADING = {"built.json", "equivalent.toml", "formulas.py", "mistakes.py"}


def graded_cells(notebooks: Iterable[SourceNotebook]) -> list[GradedCell]:
    return [
        GradedCell(notebook.name_of(cell), notebook.name, cell.id, cell.points, cell.is_manual)
        for notebook in notebooks
        for cell in notebook.roles
        if cell.is_test or cell.is_manual
    ]


def _content(path: Path) -> Iterator[str | bytes]:
    """Prose, outputs and line ends change no grade."""
    yield path.name
    if path.suffix != ".ipynb":
        yield path.read_bytes().replace(b"\r\n", b"\n")
        return
    for cell in read_cells(path):
        role, code = role_of(cell), cell.source if cell.kind == "code" else ""
        if role or code:
            kinds = [bool(role.get(name)) for name in ("grade", "solution", "task")]
            yield repr((code, role.get("grade_id"), kinds, float(role.get("points") or 0)))


@dataclass(frozen=True)
class Terms:
    course: Course | None
    id: str

    @classmethod
    def of(cls, course: Course | None, name: str) -> "Terms":
        """The lesson, exam or nbgrader assignment that a user means. The kit's lessons can be graded anywhere."""
        own = course.ids() if course else []
        if ids_meant(name, own):
            return cls(course, pick_id(name, own))
        lessons = [lesson.id for lesson in known_assignments(course.root / "assignments" if course else None)]
        return cls(course, pick_id(name, dict.fromkeys([*own, *lessons])))

    @cached_property
    def source(self) -> Source | None:
        """The lesson's, if the course has it."""
        return next((source for source in (self.course.sources() if self.course else ()) if source.id == self.id), None)

    @cached_property
    def kind(self) -> Literal["lesson", "exam", "nbgrader"]:
        if self.course is None or self.source:
            return "lesson"
        if self.id in self.course.exams(issued=True):
            return "exam"
        return "nbgrader" if source_notebooks(self.course, self.id) else "lesson"

    @cached_property
    def notebooks(self) -> list[SourceNotebook]:
        """The instructor's, with their cells' names and points."""
        if self.course and self.kind == "nbgrader":
            return read_source_notebooks(self.course, self.id, autotests=False)
        if not (self.course and self.source and self.source.notebook.is_file()):
            return []
        cells = taught_cells(self.course, self.source)
        return [SourceNotebook.lesson(self.source.stem, cells, [], list(map(item_of, cells)))]

    @cached_property
    def cells(self) -> list[GradedCell]:
        return graded_cells(self.notebooks)

    def _lesson_files(self) -> list[Path]:
        near = self.course.root / "assignments" if self.course else None
        if self.id not in (lesson.id for lesson in known_assignments(near)):
            return []
        released = pick_assignment(self.id, near)
        if not (self.course and self.source):
            return [released.suite, released.key]
        private = [path for path in files_of(self.source.private) if path.name not in _NOT_FOR_GRADING]
        code = "".join(path.read_text("utf-8") for path in (released.suite, *private) if path.suffix == ".py")
        # A suite can draw its cases with the references of another lesson.
        named = set(re.findall(r"\bsolution\(\s*[\"']([^\"']+)|\bsolutions(?:\.| import )(\w+)", code))
        names = {self.id, *(id or stem for id, stem in named)}
        solutions = [self.course.solution(other) for other in self.course.sources() if {other.id, other.stem} & names]
        given = [path for path in files_of(released.folder) if path != released.notebook]
        return [*given, self.source.notebook, *solutions, *private]

    def _nbgrader_files(self, course: Course) -> list[Path]:
        ends = filter(None, (course.option(f"IncludeHeaderFooter.{end}") for end in ("header", "footer")))
        notebooks = [*source_notebooks(course, self.id), *(course.nbgrader_root / name for name in ends)]
        return [*notebooks, *course.data(self.id).values()]

    @cached_property
    def _shared(self) -> str | None:
        course, settings = self.course, list[object]()
        if course and self.kind == "nbgrader":
            files, settings = self._nbgrader_files(course), [course.cell_limits, Markers.of(course.option)]
        else:
            files = [] if self.kind == "exam" else self._lesson_files()
            settings = [course.settings.limits, self.cells] if course else []
        if not files and not self.papers:
            return None
        return digest([repr(settings), *(part for path in files if path.is_file() for part in _content(path))])

    @cached_property
    def papers(self) -> dict[str, list["Paper"]]:
        """An exam's, oldest first, by student in lower case."""
        if not (self.course and self.kind == "exam"):
            return {}
        from chainrule.exams.paper import by_student, load_papers

        return by_student(load_papers(self.course.issued_file(self.id)))

    def digest(self, student: str) -> str | None:
        """Changes with anything that could change this student's grade. None if the assignment is gone."""
        return self._shared and digest(
            [self._shared, *map(msgspec.json.encode, self.papers.get(student.casefold(), ()))]
        )
