"""Inside a worker: proving that a running loop cannot end.

It cannot if the variables that decide it come back to values which they have had, or pass a point of no return. Either
holds only while they are plain data that nothing else can alter, and are worked on by pure functions.
"""

import builtins
import math
import pickle
import sys
import time
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from gc import get_referents
from opcode import opmap
from types import CodeType, FrameType, FunctionType
from typing import Any

import numpy as np

from chainrule.sandbox.protocol import Loop

_IMPURE = """random empty empty_like ndarray datetime64 load loadtxt genfromtxt fromfile memmap ctypes
    open input id eval exec globals locals vars getattr __import__"""
IMPURE = frozenset(_IMPURE.split())
"""What Python and NumPy have that can give another result for the same arguments."""
_MUTABLE = (list, dict, set, np.ndarray)
_DATA = (type(None), bool, int, float, complex, str, tuple, *_MUTABLE)


def _is_data(value: Any) -> bool:
    return isinstance(value, np.number | np.bool_) or (type(value) in _DATA and getattr(value, "dtype", None) != "O")


def _is_library(value: Any) -> bool:
    members = (member for module in (builtins, math, np, np.linalg) for member in vars(module).items())
    is_pure = callable(value) and any(value is known and name not in IMPURE for name, known in members)
    return is_pure or value is np or value is math


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _used_by(function: FunctionType) -> list[Any]:
    """Raises TypeError if it may not be pure."""
    codes = list(_codes(function.__code__))
    names = [name for code in codes for name in code.co_names]
    if not IMPURE.isdisjoint(names) or any(opmap["IMPORT_NAME"] in code.co_code[::2] for code in codes):
        raise TypeError
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    held = [function.__defaults__, function.__kwdefaults__, vars(function)]
    return [*map(function.__globals__.get, names), *enclosed, *held]


def _reachable(values: Iterable[Any], namespace: dict[str, Any]) -> list[Any]:
    """All that code can get at through these. Raises TypeError for a thing whose state cannot be seen."""
    found, waiting = {}, list(values)
    while waiting:
        if id(value := waiting.pop()) in found:
            continue
        found[id(value)] = value
        if _is_data(value):
            waiting += get_referents(value)
        elif isinstance(value, FunctionType) and value.__globals__ is namespace:
            waiting += _used_by(value)
        elif not _is_library(value):
            raise TypeError
    return list(found.values())


def _size(value: Any) -> Any:
    if not _is_data(value):
        raise TypeError
    return value.shape if isinstance(value, np.ndarray) else len(value)


def _overlap(first: Any, second: Any) -> bool:
    arrays = isinstance(first, np.ndarray) and isinstance(second, np.ndarray)
    return np.may_share_memory(first, second) if arrays else first is second


class _Execution:
    """One execution of a loop, from its first pass until it is left."""

    def __init__(self, loop: Loop, frame: FrameType) -> None:
        self._loop, self._frame = loop, frame
        self._seen: set[tuple[int, bytes]] = set()
        self._is_trapped = False

    def _variables(self) -> Mapping[str, Any]:
        return ChainMap(self._frame.f_locals, self._frame.f_globals, self._frame.f_builtins)

    def _look_up(self, names: Iterable[str]) -> list[Any]:
        return list(map(self._variables().get, names))

    def _state(self) -> bytes:
        values = self._look_up(self._loop.values)
        parts = (*values, *_reachable(values, self._frame.f_globals))
        data = [part if _is_data(part) else id(getattr(part, "__code__", part)) for part in parts]
        return pickle.dumps((data, list(map(_size, self._look_up(self._loop.sizes)))))

    def note_pass(self) -> None:
        is_trapped = False
        with suppress(Exception), np.errstate(all="ignore"):
            state = self._state()
            if self._loop.for_ever:
                is_constant = all(state == earlier for _, earlier in self._seen)
                is_trapped = is_constant and bool(eval(self._loop.for_ever, {}, self._variables()))
            else:
                # The head of a loop can be more than one instruction, and a whole pass must lie between the two.
                is_trapped = (self._frame.f_lasti, state) in self._seen
            self._seen.add((self._frame.f_lasti, state))
        self._is_trapped = is_trapped

    def _is_out_of_reach(self) -> bool:
        """Whether the rest of the loop has no way to alter what is watched, under any name."""
        loop, namespace = self._loop, self._frame.f_globals
        watched = [value for value in _reachable(self._look_up(loop.values), namespace) if isinstance(value, _MUTABLE)]
        watched += [value for value in self._look_up(loop.sizes) if isinstance(value, list | dict | set)]
        exposed = (value for value in self._look_up(loop.exposed) if value is not time and value is not time.sleep)
        return not watched or not any(_overlap(a, b) for b in _reachable(exposed, namespace) for a in watched)

    def cannot_end(self) -> bool:
        with suppress(Exception):
            return self._is_trapped and self._is_out_of_reach()
        return False


class Watch:
    def __init__(self) -> None:
        self._running: dict[tuple[FrameType, Loop], _Execution] = {}

    def is_stuck_for_ever(self) -> bool:
        return any(execution.cannot_end() for execution in list(self._running.values()))

    @contextmanager
    def on(self, loops: list[Loop]) -> Iterator[None]:
        """Tracing is slow, so this is for a brief run only."""

        def trace(frame: FrameType, event: str, argument: Any) -> Callable[..., Any] | None:
            here = [loop for loop in loops if loop.file == frame.f_code.co_filename]
            # A comprehension or lambda has a frame of its own, on the lines of the loop around it.
            if not here or frame.f_code.co_name.startswith("<"):
                return None
            for loop in here:
                if event != "line" or not loop.first <= frame.f_lineno <= loop.last:
                    self._running.pop((frame, loop), None)
                elif frame.f_lineno == loop.first:
                    self._running.setdefault((frame, loop), _Execution(loop, frame)).note_pass()
            return trace

        before = sys.gettrace()
        sys.settrace(trace if loops else before)
        try:
            yield
        finally:
            sys.settrace(before)
