"""Working out which assignment a piece of work belongs to."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from chainrule.course import Assignment, assignments_in, known_assignments, pick_assignment
from chainrule.errors import Unreadable, UserError
from chainrule.student.workspace import WORKSPACE
from chainrule.submission.find import files_of
from chainrule.submission.work import Work, open_work
from chainrule.suite.key import asked_elsewhere, exercise_names


def own_assignment(folder: Path) -> Assignment | None:
    """The assignment whose folder this is."""
    assignment = Assignment(folder.resolve().name, folder.resolve())
    return assignment if assignment.key.is_file() and assignment.suite.is_file() else None


def workspace_at(folder: Path) -> list[Assignment]:
    """The assignments in a workspace or a clone, given its top or the folder above it."""
    found = (assignments_in(each.resolve()) for each in (folder, folder / WORKSPACE, folder / "assignments"))
    return next(filter(None, found), [])


def _in_hand(assignments: list[Assignment]) -> Assignment:
    """The started assignment that was saved last, or else the first."""

    def saved(assignment: Assignment) -> float:
        return max(path.stat().st_mtime for path in files_of(assignment.folder))

    for assignment in sorted(assignments, key=saved, reverse=True):
        names = exercise_names(assignment.key)
        try:
            with open_work(assignment.folder, names) as work:
                if any(map(work.program.started, names)):
                    return assignment
        except Unreadable:
            if assignment.notebook.exists():
                return assignment
    return assignments[0]


def _meant_as_id(path: Path) -> str:
    """`chainrule check 05` can only mean that assignment."""
    if len(path.parts) > 1 or path.suffix:
        raise Unreadable(f"{path} does not exist.")
    try:
        return pick_assignment(path.name, Path()).id
    except UserError as error:
        raise Unreadable(f"{path} does not exist. {error}") from None


@contextmanager
def open_own_work(path: Path, assignment_name: str | None = None) -> Iterator[tuple[Assignment, Work]]:
    """A file or folder of the user's own, and the assignment that it answers most of."""
    if not path.exists():
        path, assignment_name = Path(), _meant_as_id(path)
    folder = path if path.is_dir() else path.parent
    own = own_assignment(folder)
    around = workspace_at(folder.resolve().parent if own else folder) if path.is_dir() else []
    if assignment_name:
        candidates = [pick_assignment(assignment_name, around[0].folder if around else folder)]
        path = candidates[0].folder if candidates[0] in around else path
    elif own and (path.is_dir() or path.stem == own.stem):
        candidates = [own]
    elif around:
        candidates = [_in_hand(around)]
        path = candidates[0].folder
    else:
        candidates = known_assignments(folder)
    asked = {assignment: exercise_names(assignment.key) for assignment in candidates}
    wanted = {name for names in asked.values() for name in names}
    with open_work(path, wanted, lambda: asked_elsewhere(candidates[0].folder) if len(asked) == 1 else {}) as work:
        program = work.program
        best = max(asked, key=lambda each: (sum(map(program.mentions, asked[each])), each.stem == path.stem))
        yield best, replace(work, folder=(work.folder or folder).resolve())
