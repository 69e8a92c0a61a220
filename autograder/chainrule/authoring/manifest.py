"""A record of what `build` last read and wrote, by which it tells an edit from a stale file."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from chainrule.course import Course, Source
from chainrule.course.choices import left_out, lesson_settings
from chainrule.course.model import SETTINGS
from chainrule.course.settings import LessonSettings
from chainrule.errors import Unreadable, UserError
from chainrule.files import digest
from chainrule.submission.cells import Cell, read_cells
from chainrule.submission.contents import SUPPLIED
from chainrule.submission.find import files_of
from chainrule.suite.key import KEY_VERSION
from chainrule.values import unpack_stored


class Manifest(msgspec.Struct):
    version: int = 1
    files: dict[str, str] = {}
    """A digest of each file, by its path in the course."""
    key_format: int = 0


def manifest_path(source: Source) -> Path:
    return source.private / "built.json"


def read_manifest(source: Source) -> Manifest:
    try:
        return msgspec.json.decode(manifest_path(source).read_bytes(), type=Manifest)
    except (FileNotFoundError, msgspec.DecodeError):
        return Manifest()


def near(one: Any, other: Any) -> bool:
    """Whether two JSON values are the same, but for rounding."""
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-9)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(near, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        if "deflated" in one and "deflated" in other:
            same_form = list(one["deflated"][:2]) == list(other["deflated"][:2])
            return same_form and np.allclose(unpack_stored(one), unpack_stored(other), 1e-6, 1e-9, equal_nan=True)
        return near(list(map(list, one.items())), list(map(list, other.items())))
    return bool(one == other)


def _cell_text(cell: Cell) -> str:
    role = cell.metadata.get("nbgrader", {})
    flags = [bool(role.get(name)) for name in ("grade", "solution", "locked", "task")]
    points = [float(place.get("points", 0)) for place in (role, cell.metadata)]
    return repr((cell.kind, cell.source, role.get("grade_id"), flags, points))


def content_digest(path: Path) -> str:
    """Running a notebook, or checking a file out on Windows, does not count as an edit."""
    if path.suffix == ".ipynb":
        with suppress(Unreadable):
            return digest(map(_cell_text, read_cells(path)))[:16]
    return digest([path.read_bytes().replace(b"\r\n", b"\n")])[:16]


def authored_files(source: Source) -> list[Path]:
    """All but the answer files that running the lesson leaves behind. Their namesakes in private/ give them away."""
    return [path for path in files_of(source.folder) if not (source.private / path.relative_to(source.folder)).exists()]


def borrowed_lessons(source: Source) -> set[str]:
    """The ids that a lesson's code gives to `earlier`, directly or from a table."""
    text = source.lesson.read_text(encoding="utf-8")
    quoted = re.findall(r"""earlier\(["']([^"']+)|["'](\d\d-[a-z][\w-]+)["']""", text if "earlier(" in text else "")
    return {given or listed for given, listed in quoted} - {source.id}


def survey(course: Course, source: Source) -> Manifest:
    """The files of an assignment as they are now."""
    released = course.released(source.id).folder
    sources = authored_files(source)
    paths = [
        *sources,
        *(released / path.relative_to(source.folder) for path in sources),
        *files_of(released / SUPPLIED),
        course.solution(source),
    ]
    present = sorted(path for path in paths if path.is_file() and path != manifest_path(source))
    files = {path.relative_to(course.root).as_posix(): content_digest(path) for path in present}
    # Of course.toml, only what bears on this lesson.
    choices = lesson_settings(course, source.id), sorted(borrowed_lessons(source) & left_out(course))
    if choices != (LessonSettings(), []):
        files[SETTINGS] = digest([repr(choices)])[:16]
    return Manifest(files=files, key_format=KEY_VERSION)


def is_source(name: str) -> bool:
    return name.startswith("source/") or name == SETTINGS


def require_built(course: Course, source: Source, matters: Callable[[str], bool] = is_source) -> Manifest:
    """The last build's record. Raises `UserError` if a file that matters has changed since."""
    built, now = read_manifest(source), survey(course, source)
    if edited := sorted({name for name, _ in built.files.items() ^ now.files.items() if matters(name)}):
        raise UserError(f"{', '.join(edited)} changed after the last build. Run `chainrule build` first.")
    return built
