"""An nbgrader course as its configuration describes it, read without importing nbgrader."""

import glob
import os
import re
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from chainrule.errors import UserError
from chainrule.gradebook.cells.source import Markers
from chainrule.submission.find import Submission, printable

CONFIG = "nbgrader_config.py"
_IGNORED = [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback"]


@dataclass(frozen=True)
class Layout:
    root: Path
    config: dict[str, Any] = field(default_factory=dict)
    """By nbgrader's class names, and then its option names."""

    def option(self, name: str, default: Any = None) -> Any:
        section, _, key = name.rpartition(".")
        value = self.config.get(section or "CourseDirectory", {}).get(key, default)
        # `c.CourseDirectory.ignore.append(...)` is stored as a recipe.
        return value.get_value(default) if hasattr(value, "get_value") else value

    def folder(self, step: str, student: str = ".", assignment: str = ".") -> Path:
        """`step` is source, release, submitted or autograded."""
        structure = self.option("directory_structure", "{nbgrader_step}/{student_id}/{assignment_id}")
        name = self.option(f"{step}_directory", step)
        return self.root / structure.format(nbgrader_step=name, student_id=student, assignment_id=assignment)

    @property
    def db_url(self) -> str:
        url = self.option("db_url") or "sqlite:///gradebook.db"
        return f"sqlite:///{self.root / url.removeprefix('sqlite:///')}" if url.startswith("sqlite:///") else url

    @property
    def db_file(self) -> Path | None:
        """None if the gradebook is on a database server."""
        return Path(self.db_url.removeprefix("sqlite:///")) if self.db_url.startswith("sqlite:///") else None

    @property
    def markers(self) -> Markers:
        def pair(section: str, kind: str, default: tuple[str, str]) -> tuple[str, str]:
            begin, end = (f"{section}.{edge}_{kind}_delimeter" for edge in ("begin", "end"))
            return self.option(begin, default[0]), self.option(end, default[1])

        stock = Markers()
        return Markers(
            pair("ClearSolutions", "solution", stock.solution),
            pair("ClearHiddenTests", "test", stock.hidden),
            pair("ClearMarkScheme", "mark_scheme", stock.scheme),
            self.option("ClearSolutions.code_stub", {}).get("python", stock.code_stub),
            self.option("ClearSolutions.text_stub", stock.text_stub),
        )

    def ignores(self, relative: Path) -> bool:
        return any(fnmatch(part, pattern) for pattern in self.option("ignore", _IGNORED) for part in relative.parts)

    def data(self, assignment: str) -> dict[Path, Path]:
        """The source's files that replace a student's copies, by their place in the assignment."""
        source = self.folder("source", assignment=assignment)
        own = set(map(Path, self.option("Autograde.exclude_overwriting", {}).get(assignment, [])))
        paths = sorted(Path(parent, name) for parent, _, names in os.walk(source, followlinks=True) for name in names)
        files = {path.relative_to(source): path for path in paths if path.suffix != ".ipynb" and path.is_file()}
        return {name: path for name, path in files.items() if name not in own and not self.ignores(name)}

    def _matching(self, pattern: Path) -> dict[str, Path]:
        """The folders that fit a path with one NUL in it, by what stands in its place."""
        before, _, after = str(pattern).partition("\0")
        found = glob.glob(f"{glob.escape(before)}*{glob.escape(after)}")  # noqa: PTH207
        return {
            path.removeprefix(before).removesuffix(after): Path(path) for path in sorted(found) if Path(path).is_dir()
        }

    def assignments(self) -> dict[str, Path]:
        return self._matching(self.folder("source", assignment="\0"))

    def submissions(self, assignment: str) -> list[Submission]:
        excluded = re.split(r"\s*,\s*", self.option("student_id_exclude", ""))
        found = self._matching(self.folder("submitted", "\0", assignment))
        return [Submission(printable(student), path) for student, path in found.items() if student not in excluded]


def find_root(named: Path | None) -> Path | None:
    """The course that --course names or the current directory is in, whether it is ours or a plain nbgrader one."""
    around = [named.resolve()] if named else [Path.cwd(), *Path.cwd().parents]
    for folder in around:
        marked = (folder / "course.toml").is_file() or (folder / CONFIG).is_file()
        if marked or (folder == around[0] and any(folder.glob("source/*/*.ipynb"))):
            return folder
    if named:
        raise UserError(f"{named} is not a course directory: it has no course.toml, {CONFIG} or source/.")
    return None


def read_layout(root: Path, overrides: dict[str, Any] | None = None) -> Layout:
    """Reads the same files as nbgrader does: Jupyter's configuration folders, and then the course's."""
    try:
        from jupyter_core.paths import jupyter_config_path
        from traitlets.config.loader import Config, PyFileConfigLoader
    except ImportError:
        raise UserError("This needs nbgrader. Install the kit with its `instructor` extra.") from None

    config = Config()
    for folder in [*map(Path, reversed(jupyter_config_path())), root]:
        if (folder / CONFIG).is_file():
            try:
                config.merge(PyFileConfigLoader(CONFIG, str(folder)).load_config())
            except Exception as error:
                raise UserError(f"{folder / CONFIG}: {type(error).__name__}: {error}") from None
    config.merge(Config(overrides or {}))
    return Layout((root / config.CourseDirectory.get("root", "")).resolve(), config)
