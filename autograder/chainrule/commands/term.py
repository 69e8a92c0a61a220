"""The course whose work and marks a command deals with: ours, or a plain nbgrader one."""

from importlib.util import find_spec
from pathlib import Path

from chainrule.course import Course, require_course
from chainrule.errors import UserError
from chainrule.gradebook.layout import CONFIG, find_root, read_layout


def term_course(named: Path | None) -> Course:
    root = find_root(named) or require_course(named).root
    if not (root / CONFIG).is_file() or not find_spec("nbgrader"):
        return Course(root)
    layout = read_layout(root)
    submitted = layout.folder("submitted")
    if layout.folder("submitted", "s", "a") != submitted / "s" / "a" or layout.db_file is None:
        raise UserError(f"This needs nbgrader's default directory_structure, and a SQLite gradebook. See {CONFIG}.")
    return Course(layout.root, submitted, layout.db_file)
