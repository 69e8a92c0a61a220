"""Lesson demos that say what to finish first, and that run on the student's own earlier work."""

import linecache
import traceback
from pathlib import Path
from types import TracebackType
from typing import Any

from chainrule.course import pick_assignment
from chainrule.errors import Unreadable, UserError
from chainrule.submission.parse import label_of
from chainrule.submission.work import open_work
from chainrule.suite.key import exercise_names


class Unfinished(UserError):
    """A demo needs something that the student has not written yet."""


class demo:
    """`with demo():` marks code that is there to be run and looked at. Grading never loads it."""

    skipped = False

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, stack: TracebackType | None) -> bool:
        frames = traceback.extract_tb(stack)
        if isinstance(error, Unfinished):
            print(error)
        elif isinstance(error, NotImplementedError):
            print(f"Finish `{frames[-1].name}` first, then run this cell again.")
        elif isinstance(error, NameError) and demo.skipped and len(frames) == 1:
            print(f"This needs `{error.name}` from an earlier demo. Finish that part first.")
        else:
            return False
        demo.skipped = True
        return True


class earlier:
    """The student's own answers to another assignment: `earlier("02-forward").sigmoid`."""

    def __init__(self, assignment: str) -> None:
        self._assignment = pick_assignment(assignment, Path.cwd())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        assignment = self._assignment
        unfinished = Unfinished(f"Finish `{name}` in {assignment.id} first, save it, then run this cell again.")
        try:
            with open_work(assignment.folder, exercise_names(assignment.key)) as work:
                program = work.program
        except Unreadable:
            raise unfinished from None
        if not program.started(name):
            raise unfinished
        namespace: dict[str, Any] = {"__name__": "__main__"}
        for cell in program.cells:
            label = label_of(cell.number)
            linecache.cache[label] = (0, None, cell.source.split("\n"), label)
        import marshal

        for statement in program.needed([name]):
            exec(marshal.loads(statement.code), namespace)
        return namespace[name]
