"""Working out which assignment a piece of work belongs to."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from chainrule.course import Assignment, known_assignments, pick_assignment
from chainrule.errors import Unreadable
from chainrule.submission.work import Work, open_work
from chainrule.suite.key import exercise_names


def own_assignment(folder: Path) -> Assignment | None:
    """The assignment whose folder this is."""
    assignment = Assignment(folder.resolve().name, folder.resolve())
    return assignment if assignment.key.is_file() and assignment.suite.is_file() else None


@contextmanager
def open_own_work(path: Path, assignment_name: str | None = None) -> Iterator[tuple[Assignment, Work]]:
    """A file or folder of the user's own, and the assignment that it answers most of."""
    if not path.exists():
        raise Unreadable(f"{path} does not exist.")
    folder = path if path.is_dir() else path.parent
    if assignment_name:
        candidates = [pick_assignment(assignment_name, folder)]
        if (inside := path / candidates[0].id).is_dir():
            path = inside
    elif (own := own_assignment(folder)) and (path.is_dir() or path.stem == own.stem):
        candidates = [own]
    else:
        candidates = known_assignments(folder)
    asked = {assignment: exercise_names(assignment.key) for assignment in candidates}
    with open_work(path, {name for names in asked.values() for name in names}) as work:
        program = work.program
        best = max(asked, key=lambda each: (sum(map(program.mentions, asked[each])), each.stem == path.stem))
        yield best, replace(work, folder=(work.folder or folder).resolve())
