"""A student's own answers to other assignments, for the demos of later ones."""

from contextlib import redirect_stdout
from functools import lru_cache
from pathlib import Path
from typing import Any

from chainrule.course import Assignment, pick_assignment
from chainrule.errors import Unreadable, UserError
from chainrule.judge.answers import Answers
from chainrule.sandbox.local import Local
from chainrule.sandbox.namespace import load
from chainrule.sandbox.session import STOPPED, Code
from chainrule.student.checking import check_work, public_criteria
from chainrule.student.demos import Todo, Unfinished, todos_of, with_warning
from chainrule.submission.cells import read_cells
from chainrule.submission.contents import REVEALED, SUPPLIED
from chainrule.submission.find import files_of
from chainrule.submission.helpers import helpers_of
from chainrule.submission.program import Program
from chainrule.submission.statement import global_of
from chainrule.submission.work import Work, open_work
from chainrule.suite.key import exercise_names


def _run(program: Program, name: str, folder: Path, stand_ins: dict[str, Any]) -> dict[str, Any]:
    # This is the student's own kernel, so what hung or crashed when the work was checked is left out.
    lost = {statement for statement, fault in program.faults.items() if fault.kind == STOPPED}
    statements = [statement for statement in program.needed([name]) if statement not in lost]
    helpers = helpers_of(program, statements, folder, [name])
    request = Code(cells=program.cells, helpers=helpers, origin=program.origin).request(statements, {})
    namespace: dict[str, Any] = {"__name__": "__main__"}
    with redirect_stdout(None):
        load(request, namespace, {key: value for key, value in stand_ins.items() if callable(value)})
    return namespace | stand_ins


@lru_cache(maxsize=32)
def _answers(assignment: Assignment, stamps: tuple[int, ...]) -> tuple[Program, dict[str, Any], dict[str, Todo]]:
    """The saved work, the released solutions that stand in for answers that do not pass, and what is left to fix.

    `stamps` is there for the cache, so that saving a file brings a fresh check.
    """
    names, folder = exercise_names(assignment.key), assignment.folder
    try:
        with open_work(folder, names) as work:
            own = Program(work.program.cells, assignment.id)
    except Unreadable:
        own = Program([])
    revealed = Program(read_cells(folder / REVEALED) if (folder / REVEALED).is_file() else [], REVEALED)
    checked = check_work(public_criteria(assignment), Work("", own, folder))
    results = {result.name: result for result in checked.exercises}
    todos = todos_of(results, own, assignment.id)
    stand_ins = {name: _run(revealed, name, folder, {})[name] for name in todos if revealed.started(name)}
    left = {name: todo for name, todo in todos.items() if stand_ins.keys().isdisjoint([name, global_of(todo.name)])}
    return own, stand_ins, left


class earlier:
    """`earlier("02-forward").sigmoid` is the student's own, as last saved, unless the course leaves that lesson out."""

    def __init__(self, assignment: str) -> None:
        self._supplied = Path(SUPPLIED, assignment, REVEALED).absolute()
        if self._supplied.is_file():
            return
        try:
            self._assignment = pick_assignment(assignment, Path.cwd())
        except UserError as error:  # A bundle may hold only this week's lesson.
            raise Unfinished(f"This needs your {assignment} folder, beside this lesson's own. {error}") from None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if self._supplied.is_file():
            return _run(Program(read_cells(self._supplied), REVEALED), name, self._supplied.parent, {})[name]
        assignment = self._assignment
        stamps = tuple(path.stat().st_mtime_ns for path in files_of(assignment.folder))
        own, stand_ins, todos = _answers(assignment, stamps)
        if (todo := todos.get(name)) and todo.fatal:
            raise Unfinished(todo.advice)
        criteria = public_criteria(assignment)
        answers = Answers(criteria, Work("", own, assignment.folder), Local(criteria.suite.path, criteria.limits))
        answer = _run(answers.best_version(name).program, name, assignment.folder, stand_ins).get(name, ...)
        if answer is ...:  # Missing, or still the stub's own `...`.
            raise Unfinished(Todo(name, assignment=assignment.id).advice)
        return with_warning(answer, todo) if todo else answer
