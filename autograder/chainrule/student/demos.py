"""Lesson demos. They share names among themselves, leave the student's alone, and say which exercise to fix."""

import dis
import re
import sys
import traceback
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import update_wrapper, wraps
from pathlib import Path
from types import FunctionType, TracebackType
from typing import Any

from chainrule.errors import Unreadable, UserError
from chainrule.result import ExerciseResult
from chainrule.student.checking import public_criteria
from chainrule.student.kernel import history
from chainrule.student.live import judge_lesson, lend
from chainrule.student.locate import own_assignment
from chainrule.submission.cells import read_cells
from chainrule.submission.program import Program
from chainrule.submission.statement import global_of


class Unfinished(UserError):
    """A demo needs something that the student has not got right yet."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of our own frames."""
        return [str(self)]


@dataclass(frozen=True)
class Todo:
    """An exercise that stands in a demo's way."""

    name: str
    started: bool = False
    assignment: str = ""
    """Empty for the lesson in hand."""
    fatal: bool = True
    """False for an answer that earns some points. It may do for a demo, and must not bar the way to later lessons."""

    @property
    def advice(self) -> str:
        where = f" in {self.assignment} first, save it" if self.assignment else " first"
        if self.started:
            return f"Fix `{self.name}`{where}, then run this cell again. Its check does not pass."
        return f"Finish `{self.name}`{where}, then run this cell again."


def _todo_for(
    name: str, results: Mapping[str, ExerciseResult], uses: Collection[str], assignment: str = ""
) -> Todo | None:
    """The answer itself if it does not pass, or the one that blocks it."""
    result = results[name]
    if result.status in ("passed", "not_graded"):
        return None
    used = (other for other in results.values() if global_of(other.name) in {*uses, global_of(name)})
    causes = (other for other in used if other.status in ("failed", "not_started"))
    cause = next(causes, result) if result.status == "blocked" else result
    return Todo(cause.name, cause.status != "not_started", assignment, fatal=not result.score)


def todos_of(results: Mapping[str, ExerciseResult], program: Program, assignment: str = "") -> dict[str, Todo]:
    """By global name. A class has the first of its methods' that is fatal, if any is."""
    todos: dict[str, Todo] = {}
    for name in results:
        todo, first = _todo_for(name, results, program.uses(name), assignment), todos.get(global_of(name))
        if todo and not (first and first.fatal):
            todos[global_of(name)] = todo
    return todos


@dataclass
class _Demos:
    """What the demos of one notebook have left behind."""

    values: dict[str, Any] = field(default_factory=dict)
    unmade: dict[str, str] = field(default_factory=dict)
    """The names that a demo sets if it runs to its end, and why it did not."""


_doubts: list[Todo] = []
"""The half-right answers that the running demo has called."""


def with_warning(answer: Any, todo: Todo) -> Any:
    if not isinstance(answer, FunctionType):
        return answer

    @wraps(answer)
    def warned(*args: Any, **keywords: Any) -> Any:
        if todo not in _doubts:
            _doubts.append(todo)
            where = f" in {todo.assignment}" if todo.assignment else ""
            print(f"Your `{todo.name}`{where} does not pass its check, so what follows may be wrong.")
        return answer(*args, **keywords)

    return warned


def _set_apart(namespace: dict[str, Any]) -> dict[str, Any]:
    """A copy whose functions look names up in the copy, so that a demo's `output` cannot replace their helper."""
    copy = dict(namespace)
    for name, value in namespace.items():
        if isinstance(value, FunctionType) and value.__globals__ is namespace:
            twin = FunctionType(value.__code__, copy, None, value.__defaults__, value.__closure__)
            twin.__kwdefaults__ = value.__kwdefaults__
            copy[name] = update_wrapper(twin, value)
    return copy


def _refill(namespace: dict[str, Any], values: dict[str, Any]) -> None:
    for name in namespace.keys() - values.keys():
        del namespace[name]
    namespace.update(values)


def _open_figures() -> set[int]:
    pyplot = sys.modules.get("matplotlib.pyplot")
    return set(pyplot.get_fignums()) if pyplot else set()


class demo:
    """`with demo():` marks code that is there to be run and looked at. Grading never runs it."""

    def __enter__(self) -> None:
        frame = sys._getframe(1)
        namespace = self._namespace = frame.f_globals
        self._sets = {step.argval for step in dis.get_instructions(frame.f_code) if step.opname == "STORE_NAME"}
        self._demos: _Demos = namespace.setdefault("__demos__", _Demos())
        self._lesson = own_assignment(Path(namespace.get("__file__") or "notebook").parent)
        self._todos = {name: Todo(name) for name, value in namespace.items() if value is ...}
        self._results: dict[str, ExerciseResult] = {}
        if self._lesson:
            ran = history(namespace)
            self._results = judge_lesson(public_criteria(self._lesson), namespace, ran)
            self._todos |= todos_of(self._results, ran)

        self._own, self._figures = dict(namespace), _open_figures()
        self._given = _set_apart(namespace) | {
            name: value for name, value in self._demos.values.items() if name not in map(global_of, self._results)
        }
        for name, todo in self._todos.items():
            # Without the name, the demo stops at its first use, before a wrong answer can mislead or hang.
            answer = self._given.pop(name)
            if not todo.fatal:
                self._given[name] = with_warning(answer, todo)
        _doubts.clear()
        lend({})
        _refill(namespace, self._given)

    def __exit__(self, kind: object, error: BaseException | None, stack: TracebackType | None) -> bool:
        demos, given = self._demos, self._given
        made = {name: value for name, value in self._namespace.items() if name not in given or given[name] is not value}
        _refill(self._namespace, self._own)
        demos.values |= made
        lend(demos.values)
        if error is None:
            demos.unmade = {name: why for name, why in demos.unmade.items() if name not in self._sets}
        if not isinstance(error, Exception):
            return False
        if advice := self._advice(error, stack):
            print(advice)
        elif advice := self._earlier_stop(error, stack):
            print(f"This builds on an earlier demo, which has to run first. It stopped with:\n  {advice}")
        elif isinstance(error, NameError) and self._is_set_elsewhere(error.name):
            print("This demo builds on the cells above it. Run them first, with Run > Run All Above Selected Cell.")
            return True
        else:
            return False
        demos.unmade |= dict.fromkeys(self._sets, advice)
        for number in _open_figures() - self._figures:
            sys.modules["matplotlib.pyplot"].close(number)
        return True

    def _advice(self, error: Exception, stack: TracebackType | None) -> str | None:
        """What to do, if the error goes back to an exercise."""
        if isinstance(error, Unfinished):
            return str(error)
        if isinstance(error, NameError) and error.name in self._todos:
            return self._todos[error.name].advice
        frames = traceback.extract_tb(stack)
        if isinstance(error, NotImplementedError):
            return Todo(frames[-1].name, assignment=_origin(frames[-1].filename)).advice
        if _doubts:
            return _doubts[-1].advice
        for frame in reversed(frames):
            if (origin := _origin(frame.filename)) or frame.name in self._results:
                what = f"`{frame.name}` in {origin}" if origin else f"`{frame.name}`"
                return f"Your {what} fails on this demo's data, with {type(error).__name__}: {error}"
        return None

    def _earlier_stop(self, error: Exception, stack: TracebackType | None) -> str | None:
        """Why a name that the failing code reads was not set, or only in part."""
        read = [name for frame, _ in traceback.walk_tb(stack) for name in frame.f_code.co_names]
        suspects = [error.name or ""] if isinstance(error, NameError) else set(read) - self._sets
        return next(filter(None, map(self._demos.unmade.get, suspects)), None)

    def _is_set_elsewhere(self, name: str | None) -> bool:
        """Whether another cell of the lesson has this name, as it would not if it were misspelt."""
        with suppress(Unreadable, OSError):
            cells = read_cells(self._lesson.notebook) if self._lesson else []
            return sum(name in re.findall(r"\w+", cell.source) for cell in cells if cell.kind == "code") > 1
        return False


def _origin(filename: str) -> str:
    """The assignment that `earlier` loaded this code from, if it did."""
    match = re.match(r"(\d+-[\w-]+)( cell \d+)?$", filename)
    return match[1] if match else ""
