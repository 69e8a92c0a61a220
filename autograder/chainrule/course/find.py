"""Finding the course that a command is run in, and the assignments that are at hand."""

from pathlib import Path

from chainrule.course.assignment import KIT, Assignment, assignments_in, pick_id
from chainrule.course.model import NBGRADER_CONFIG, SETTINGS, Course
from chainrule.errors import UserError


def _is_course(folder: Path, start: Path) -> bool:
    if (folder / SETTINGS).is_file() or (folder / NBGRADER_CONFIG).is_file():
        return True
    # nbgrader needs no configuration. Seen from below, a folder called source/ is too common to be enough.
    in_use = folder == start or any((folder / name).exists() for name in ("submitted", "release", "graded"))
    return in_use and any(folder.glob("source/*/*.ipynb"))


def find_course(named: Path | None = None) -> Course | None:
    """The course that --course names, or else the one around the current directory: ours, or any of nbgrader's."""
    start = (named or Path()).resolve()
    for folder in [start] if named else [start, *start.parents]:
        if _is_course(folder, start):
            return Course(folder)
    if named:
        raise UserError(f"{named} is not a course directory: it has no {SETTINGS}, {NBGRADER_CONFIG} or source/.")
    return None


def require_course(named: Path | None = None) -> Course:
    if course := find_course(named):
        return course
    raise UserError("This command needs a course directory. Run it in your clone, or give --course DIR.")


def known_assignments(near: Path | None = None) -> list[Assignment]:
    """One folder per id: those in or beside `near` come first, then the course's, then the kit's."""
    course = find_course()
    parents = [near.resolve().parent, near.resolve()] if near else []
    parents += [course.root / "assignments"] if course else []
    known: dict[str, Assignment] = {}
    for parent in (*parents, KIT / "assignments"):
        for assignment in assignments_in(parent):
            known.setdefault(assignment.id, assignment)
    return sorted(known.values(), key=lambda assignment: assignment.id)


def pick_assignment(name: str, near: Path | None = None) -> Assignment:
    known = {assignment.id: assignment for assignment in known_assignments(near)}
    return known[pick_id(name, known)]
