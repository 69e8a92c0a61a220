"""Bringing an assignment's generated files up to date, without ever discarding an edit."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import msgspec

from chainrule.authoring.manifest import borrowed_lessons, content_digest, manifest_path, near, read_manifest, survey
from chainrule.course import Course, Source, pick_id
from chainrule.course.choices import left_out
from chainrule.course.model import SETTINGS
from chainrule.errors import UserError
from chainrule.files import write_whole


def _holds(path: Path, content: bytes) -> bool:
    """Whether a file says the same already. Numbers differ a little from machine to machine."""
    if not path.is_file():
        return False
    if path.name == "key.json":
        try:
            return near(msgspec.json.decode(path.read_bytes()), msgspec.json.decode(content))
        except msgspec.DecodeError:
            return False
    with tempfile.TemporaryDirectory() as folder:
        (wanted := Path(folder, path.name)).write_bytes(content)
        return content_digest(wanted) == content_digest(path)


def build(
    course: Course, source: Source, *, check: bool = False, force: bool = False, progress: Callable[[str], object] = str
) -> str:
    """Returns a line on what was done. With `check`, nothing is written, and drift is an error.

    `progress` is told of each step as it begins.
    """
    lessons = [other.id for other in course.sources()]
    for id in sorted(borrowed_lessons(source) - left_out(course)):
        try:
            pick_id(id, lessons)
        except UserError:
            advice = f'To give students what they need of it, put leave_out = ["{id}"] at the top of course.toml.'
            raise UserError(f"its demos need {id}, which is not in source/. {advice}") from None
    built, now = read_manifest(source), survey(course, source)
    if built == now and not (check or force):
        return "up to date"

    def name(path: Path) -> str:
        return path.relative_to(course.root).as_posix()

    def edited(path: Path) -> bool:
        return path.is_file() and built.files.get(name(path)) != content_digest(path)

    progress("loading")
    # Imported here, since nbgrader and SymPy take seconds to load.
    from chainrule.authoring.generate import generate

    changed = {file for file, _ in built.files.items() ^ now.files.items()}
    needs_no_proof = {name(source.lesson), name(source.notebook), SETTINGS}
    only_the_lesson = built.key_format == now.key_format and changed <= needs_no_proof
    from_notebook = edited(source.notebook) and not edited(source.lesson)
    generated = generate(course, source, from_notebook, only_the_lesson and not (check or force), progress)
    stale = {path: content for path, content in generated.files.items() if not _holds(path, content)}
    released = course.released(source.id).folder
    withdrawn = [
        path
        for path in (course.root / file for file in built.files)
        if path.is_file() and path.is_relative_to(released) and path not in generated.files
    ]
    if check:
        unrecorded = [file for file, digest in now.files.items() if built.files.get(file) != digest]
        if drift := sorted({*map(name, [*stale, *withdrawn]), *unrecorded}):
            raise UserError(f"out of date: {', '.join(drift)}. Run `chainrule build`.")
        return generated.summary

    if source.notebook in stale and edited(source.notebook) and edited(source.lesson):
        raise UserError(
            f"{name(source.lesson)} and {name(source.notebook)} were both edited, and they differ. "
            "Carry your changes over to the .py file, then delete the .ipynb."
        )
    generated_only = [path for path in (*stale, *withdrawn) if not path.is_relative_to(source.folder)]
    if not force and (at_risk := [name(path) for path in generated_only if edited(path)]):
        raise UserError(
            f"{', '.join(at_risk)} was edited, but is generated from source/. "
            "Move the edit there or keep a copy, then run `chainrule build --force`."
        )
    for path, content in stale.items():
        write_whole(path, content)
    for path in withdrawn:
        path.unlink()
    write_whole(manifest_path(source), msgspec.json.format(msgspec.json.encode(survey(course, source))) + b"\n")
    return generated.summary
