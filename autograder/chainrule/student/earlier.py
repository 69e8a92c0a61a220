"""A student's own answers to other assignments, for the demos of later ones."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from chainrule.course import Assignment, pick_assignment
from chainrule.errors import Unreadable, UserError
from chainrule.sandbox.namespace import load
from chainrule.sandbox.session import Code
from chainrule.student.checking import check_work, public_criteria
from chainrule.student.demos import Unfinished
from chainrule.submission.cells import read_cells
from chainrule.submission.contents import REVEALED
from chainrule.submission.find import files_of
from chainrule.submission.helpers import helpers_of
from chainrule.submission.program import Program
from chainrule.submission.work import Work, open_work
from chainrule.suite.key import exercise_names


def _run(program: Program, name: str, folder: Path, stand_ins: dict[str, Any]) -> dict[str, Any]:
    statements = program.needed([name])
    helpers = helpers_of(program, statements, folder, [name])
    request = Code(cells=program.cells, helpers=helpers, origin=program.origin).request(statements, {})
    namespace: dict[str, Any] = {"__name__": "__main__"}
    load(request, namespace, {key: value for key, value in stand_ins.items() if callable(value)}, lambda step: None)
    return namespace | stand_ins


@lru_cache(maxsize=32)
def _answers(assignment: Assignment, stamps: tuple[int, ...]) -> tuple[Program, dict[str, Any]]:
    """The saved work, and the released solutions that stand in for the answers in it that do not pass."""
    names, folder = exercise_names(assignment.key), assignment.folder
    try:
        with open_work(folder, names) as work:
            own = Program(work.program.cells, assignment.id)
    except Unreadable:
        own = Program([])
    if not (folder / REVEALED).is_file():
        return own, {}
    revealed = Program(read_cells(folder / REVEALED), REVEALED)
    results = check_work(public_criteria(assignment), Work("", Program(own.cells), folder)).exercises
    stuck = [each.name for each in results if each.status != "passed" and revealed.started(each.name)]
    return own, {name: _run(revealed, name, folder, {})[name] for name in stuck}


class earlier:
    """`earlier("02-forward").sigmoid` is the student's own, as last saved."""

    def __init__(self, assignment: str) -> None:
        try:
            self._assignment = pick_assignment(assignment, Path.cwd())
        except UserError as error:  # A bundle may hold only this week's lesson.
            raise Unfinished(f"This needs your {assignment} folder, beside this lesson's own. {error}") from None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        assignment = self._assignment
        own, stand_ins = _answers(assignment, tuple(path.stat().st_mtime_ns for path in files_of(assignment.folder)))
        unfinished = Unfinished(f"Finish `{name}` in {assignment.id} first, save it, then run this cell again.")
        if name not in stand_ins and not own.may_come_from_elsewhere(name):
            raise unfinished
        if (answer := _run(own, name, assignment.folder, stand_ins).get(name, ...)) is ...:
            raise unfinished
        return answer
