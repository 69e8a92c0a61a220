"""Working out which assignment a piece of work belongs to."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec.structs import replace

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
    found = (assignments_in(top.resolve()) for top in (folder, folder / WORKSPACE, folder / "assignments"))
    return next(filter(None, found), [])


def assignments_meant(assignment_name: str | None = None, folder: Path = Path()) -> Iterator[Assignment]:
    """The one that is named, or else all that are at hand, with the folder's own first. A workspace's copy wins."""
    workspace = workspace_at(folder)
    near = workspace[0].folder if workspace else folder
    if assignment_name:
        yield pick_assignment(assignment_name, near)
    else:
        yield from filter(None, [own_assignment(folder)])
        yield from known_assignments(near)


def _in_hand(assignments: list[Assignment]) -> Assignment:
    """The started assignment that was saved last, or else the first."""

    def saved(assignment: Assignment) -> float:
        return max(path.stat().st_mtime for path in files_of(assignment.folder))

    for assignment in sorted(assignments, key=saved, reverse=True):
        names = exercise_names(assignment.key)
        try:
            with open_work(assignment.folder, names) as work:
                if work.answers:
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
        return next(assignments_meant(path.name)).id
    except UserError as error:
        raise Unreadable(f"{path} does not exist. {error}") from None


def _most_answered(path: Path, assignments: list[Assignment]) -> Assignment:
    asked = {assignment: exercise_names(assignment.key) for assignment in assignments}
    with open_work(path, {name for names in asked.values() for name in names}) as work:
        mentions = {assignment: sum(map(work.program.mentions, asked[assignment])) for assignment in asked}
    return max(asked, key=lambda assignment: (mentions[assignment], assignment.stem == path.stem))


@contextmanager
def open_own_work(path: Path, assignment_name: str | None = None) -> Iterator[tuple[Assignment, Work]]:
    """A file or folder of the user's own, and the assignment that it answers most of."""
    if not path.exists():
        path, assignment_name = Path(), _meant_as_id(path)
    folder = path if path.is_dir() else path.parent
    own = own_assignment(folder)
    around = workspace_at(folder.resolve().parent if own else folder) if path.is_dir() else []
    if assignment_name:
        assignment = next(assignments_meant(assignment_name, folder))
    elif own and (path.is_dir() or path.stem == own.stem):
        assignment = own
    else:
        assignment = _in_hand(around) if around else _most_answered(path, list(assignments_meant(None, folder)))
    path = assignment.folder if assignment in around else path.absolute()
    with open_work(path, exercise_names(assignment.key), partial(asked_elsewhere, assignment.folder)) as work:
        yield assignment, replace(work, folder=work.folder or folder.resolve())
