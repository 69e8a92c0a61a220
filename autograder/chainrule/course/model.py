"""A course directory. Every path in it and every setting is asked of `Course`."""

import glob
import os
import re
from dataclasses import dataclass, field
from datetime import tzinfo
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from chainrule.course.assignment import Assignment, Source
from chainrule.course.settings import Limits, Settings, read_settings
from chainrule.errors import UserError
from chainrule.files import locked, write_whole

SETTINGS, NBGRADER_CONFIG = "course.toml", "nbgrader_config.py"
SEED_VARIABLE = "CHAINRULE_SEED"
Step = Literal["source", "release", "submitted", "autograded", "feedback"]
_CELL_SECONDS, _CELL_MEMORY_MB = 30, 4096
_IGNORED = [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback"]


def _read_nbgrader_config(root: Path, overrides: dict[str, Any]) -> dict[str, Any]:
    """The same files as nbgrader reads, without importing it: Jupyter's folders, and then the course's."""
    from jupyter_core.paths import jupyter_config_path
    from traitlets.config.loader import Config, PyFileConfigLoader

    config = Config()
    for folder in [*map(Path, reversed(jupyter_config_path())), root]:
        if os.access(folder / NBGRADER_CONFIG, os.F_OK):
            try:
                config.merge(PyFileConfigLoader(NBGRADER_CONFIG, str(folder)).load_config())
            except Exception as error:
                raise UserError(f"{folder / NBGRADER_CONFIG}: {type(error).__name__}: {error}") from None
    config.merge(Config(overrides))
    return config


def _matching(pattern: Path) -> dict[str, Path]:
    """The folders that fit a path with one NUL in it, by what stands in its place."""
    before, _, after = str(pattern).partition("\0")
    found = glob.glob(f"{glob.escape(before)}*{glob.escape(after)}")  # noqa: PTH207
    return {path.removeprefix(before).removesuffix(after): Path(path) for path in sorted(found) if Path(path).is_dir()}


@dataclass(frozen=True)
class Course:
    root: Path
    overrides: dict[str, Any] = field(default_factory=dict, compare=False)
    """What nbgrader's command line changes in its configuration."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Without what has been read: nbgrader's configuration can hold classes that no other process has."""
        return Course, (self.root, self.overrides)

    @property
    def has_settings(self) -> bool:
        return (self.root / SETTINGS).is_file()

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.root / SETTINGS)

    @cached_property
    def zone(self) -> tzinfo | None:
        from zoneinfo import ZoneInfo  # A student's check has no use for it.

        name = self.settings.timezone
        try:
            return None if name is None else ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise UserError(f'{SETTINGS}: there is no time zone {name!r}. Use one such as "Europe/London".') from None

    @cached_property
    def nbgrader(self) -> dict[str, Any]:
        """nbgrader's configuration, by its class names and then its option names."""
        return _read_nbgrader_config(self.root, self.overrides)

    def option(self, name: str, default: Any = None) -> Any:
        """One of nbgrader's options, such as Execute.timeout. A bare name is one of CourseDirectory's."""
        section, _, key = name.rpartition(".")
        value = self.nbgrader.get(section or "CourseDirectory", {}).get(key, default)
        # `c.CourseDirectory.ignore.append(...)` is stored as a recipe.
        return value.get_value(default) if hasattr(value, "get_value") else value

    @cached_property
    def nbgrader_root(self) -> Path:
        return (self.root / self.option("root", "")).resolve()

    def folder(self, step: Step, student: str = ".", assignment: str = ".") -> Path:
        structure = self.option("directory_structure", "{nbgrader_step}/{student_id}/{assignment_id}")
        name = self.option(f"{step}_directory", step)
        return self.nbgrader_root / structure.format(nbgrader_step=name, student_id=student, assignment_id=assignment)

    def folders(self, step: Step, assignment: str) -> dict[str, Path]:
        """By student."""
        return _matching(self.folder(step, "\0", assignment))

    def submitted(self, assignment: str) -> dict[str, Path]:
        """Each student's folder of work on an assignment."""
        excluded = re.split(r"\s*,\s*", self.option("student_id_exclude", ""))
        found = self.folders("submitted", assignment)
        return {student: path for student, path in found.items() if student not in excluded}

    def graded(self, assignment: str = ".") -> Path:
        return self.nbgrader_root / "graded" / assignment

    @property
    def db_url(self) -> str:
        url = self.option("db_url") or "sqlite:///gradebook.db"
        file = url.removeprefix("sqlite:///")
        return url if file == url else f"sqlite:///{self.nbgrader_root / file}"

    @property
    def db_file(self) -> Path | None:
        """None if the gradebook is on a database server."""
        return Path(self.db_url.removeprefix("sqlite:///")) if self.db_url.startswith("sqlite:///") else None

    @property
    def has_gradebook(self) -> bool:
        return self.db_file is None or (self.db_file.is_file() and self.db_file.stat().st_size > 0)

    @property
    def has_late_plugin(self) -> bool:
        return bool({"LateSubmissionPlugin", "AssignLatePenalties"} & self.nbgrader.keys())

    @property
    def cell_limits(self) -> Limits:
        """What each cell of an nbgrader assignment may use."""
        seconds = self.option("Execute.timeout", self.option("ExecutePreprocessor.timeout", _CELL_SECONDS))
        has_limits = self.settings.limits is not Settings().limits  # A [limits] section makes another object.
        memory = self.settings.limits.memory_mb if has_limits else _CELL_MEMORY_MB
        return Limits(seconds if seconds and seconds > 0 else float("inf"), memory)

    def ignores(self, relative: Path) -> bool:
        return any(fnmatch(part, pattern) for pattern in self.option("ignore", _IGNORED) for part in relative.parts)

    def data(self, assignment: str) -> dict[Path, Path]:
        """The source's files that replace a student's copies, by their place in the assignment."""
        source = self.folder("source", assignment=assignment)
        own = set(map(Path, self.option("Autograde.exclude_overwriting", {}).get(assignment, [])))
        paths = sorted(Path(parent, name) for parent, _, names in os.walk(source, followlinks=True) for name in names)
        files = {path.relative_to(source): path for path in paths if path.suffix != ".ipynb" and path.is_file()}
        return {name: path for name, path in files.items() if name not in own and not self.ignores(name)}

    def source_folders(self) -> dict[str, Path]:
        """What nbgrader takes for assignments."""
        return _matching(self.folder("source", assignment="\0"))

    def sources(self) -> list[Source]:
        """The lessons."""
        lessons = sorted(self.root.glob("source/*/*.lesson.py"))
        return [Source(path.parent.name, path.parent) for path in lessons]

    def exams(self, issued: bool = False) -> list[str]:
        """With `issued`, also those whose definition has gone since."""
        records = self.root.glob(".chainrule/exams/*/issued.json") if issued else ()
        return sorted({path.parent.name for path in (*self.root.glob("source/*/exam.py"), *records)})

    def rubric_file(self, assignment: str) -> Path:
        return self.root / "rubrics" / f"{assignment}.toml"

    def issued_file(self, exam: str) -> Path:
        return self.root / ".chainrule" / "exams" / exam / "issued.json"

    def ids(self) -> list[str]:
        """Everything that can have grades: lessons, exams, nbgrader's assignments, and whatever has been graded."""
        folders = (self.root / "source", self.root / "assignments", self.graded())
        found = {path.name for folder in folders for path in folder.glob("[!.]*") if path.is_dir()}
        return sorted({*found, *self.source_folders(), *self.exams(issued=True)})

    def released(self, assignment_id: str) -> Assignment:
        return Assignment(assignment_id, self.root / "assignments" / assignment_id)

    def solution(self, assignment: Assignment) -> Path:
        return self.root / "solutions" / f"{assignment.stem}.py"

    @property
    def seed_file(self) -> Path:
        return self.root / ".chainrule" / "seed"

    @property
    def secrets(self) -> tuple[Path, ...]:
        """The course, and by name its most private files, on which confinement is tested."""
        answers = [*sorted(self.root.glob("solutions/*.py"))[-1:], *(source.lesson for source in self.sources()[-1:])]
        return self.root, self.seed_file, self.db_file or self.root, *answers

    def seed(self) -> str:
        """The secret behind the hidden cases, made on first use."""
        if given := os.environ.get(SEED_VARIABLE):
            return given
        if not self.seed_file.exists():
            self.seed_file.parent.mkdir(mode=0o700, exist_ok=True)
            with locked(self.seed_file.parent):
                if not self.seed_file.exists():  # Another run may have got there first.
                    write_whole(self.seed_file, os.urandom(16).hex())
        return self.seed_file.read_text(encoding="utf-8").strip()
