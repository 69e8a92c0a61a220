"""Inside a worker: proving that a running loop cannot end.

It cannot if the variables that decide it come back to values which they have had, or pass a point of no return. Either
holds only while they are plain data that nothing else can alter, and are worked on by pure functions.
"""

import builtins
import math
import pickle
import sys
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from gc import get_referents
from opcode import opmap
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

from chainrule.sandbox.protocol import Loop

_IMPURE = """random empty empty_like ndarray datetime64 load loadtxt genfromtxt fromfile memmap ctypes
    open input id eval exec globals locals vars getattr __import__"""
IMPURE = frozenset(_IMPURE.split())
"""What Python and NumPy have that can give another result for the same arguments."""
_MUTABLE = (list, dict, set, np.ndarray)
_DATA = (type(None), bool, int, float, complex, str, tuple, *_MUTABLE)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _is_library(value: Any) -> bool:
    if isinstance(value, ModuleType):
        return value in (np, math)
    name = getattr(value, "__name__", "")
    return name not in IMPURE and any(vars(module).get(name) is value for module in (builtins, math, np) if name)


def _reachable(values: Iterable[Any], namespace: dict[str, Any]) -> list[Any]:
    """All that the student's code can get at through these, short of going into a library."""
    found, waiting = {}, list(values)
    while waiting:
        if id(value := waiting.pop()) in found:
            continue
        found[id(value)] = value
        if isinstance(value, FunctionType):
            waiting += vars(value).values()
            if value.__globals__ is namespace:
                waiting += [namespace.get(name) for code in _codes(value.__code__) for name in code.co_names]
                waiting += [cell.cell_contents for cell in value.__closure__ or ()]
                waiting += [value.__defaults__, value.__kwdefaults__]
        elif not (isinstance(value, ModuleType) or _is_library(value)):
            waiting += vars(value).values() if isinstance(value, type) else get_referents(value)
    return list(found.values())


def _snapshot(value: Any, namespace: dict[str, Any]) -> Any:
    """Raises TypeError for something that may hold a state which cannot be seen."""
    if isinstance(value, np.number | np.bool_) or (type(value) in _DATA and getattr(value, "dtype", None) != "O"):
        return value
    if isinstance(value, FunctionType) and value.__globals__ is namespace:
        codes = list(_codes(value.__code__))
        if all(IMPURE.isdisjoint(code.co_names) and opmap["IMPORT_NAME"] not in code.co_code[::2] for code in codes):
            return id(value.__code__)
    elif _is_library(value):
        return id(value)
    raise TypeError


def _size(value: Any) -> Any:
    if type(value) not in _DATA:
        raise TypeError
    return value.shape if isinstance(value, np.ndarray) else len(value)


def _has_state(value: Any) -> bool:
    return isinstance(value, FunctionType) and bool(vars(value)) and not _is_library(value)


def _overlap(first: Any, second: Any) -> bool:
    arrays = isinstance(first, np.ndarray) and isinstance(second, np.ndarray)
    return np.may_share_memory(first, second) if arrays else first is second


class _Passes:
    """One execution of a loop."""

    def __init__(self, loop: Loop, frame: FrameType) -> None:
        self._loop, self._frame = loop, frame
        self._seen: set[bytes] = set()
        self._settled = False

    def _variables(self) -> Mapping[str, Any]:
        return ChainMap(self._frame.f_locals, self._frame.f_globals, self._frame.f_builtins)

    def _values(self, names: Iterable[str]) -> list[Any]:
        return list(map(self._variables().get, names))

    def note(self) -> None:
        """Call this at the head of the loop."""
        if self._settled:
            return
        loop, namespace = self._loop, self._frame.f_globals
        with suppress(Exception), np.errstate(all="ignore"):
            values = self._values(loop.values)
            data = [_snapshot(value, namespace) for value in (*values, *_reachable(values, namespace))]
            state = pickle.dumps((self._frame.f_lasti, data, list(map(_size, self._values(loop.sizes)))))
            self._settled = state in self._seen
            self._seen.add(state)
            self._settled = self._settled or bool(loop.for_ever and eval(loop.for_ever, {}, self._variables()))

    def cannot_end(self) -> bool:
        with suppress(Exception):
            loop, namespace = self._loop, self._frame.f_globals
            watched = _reachable(self._values(loop.values), namespace)
            watched += [value for value in self._values(loop.sizes) if not isinstance(value, np.ndarray)]
            exposed = _reachable(self._values(loop.exposed), namespace)
            mutable = [value for value in watched if isinstance(value, _MUTABLE) or _has_state(value)]
            return self._settled and not any(_overlap(ours, other) for ours in mutable for other in exposed)
        return False


class Watch:
    def __init__(self) -> None:
        self._running: dict[tuple[FrameType, Loop], _Passes] = {}

    def is_stuck_for_ever(self) -> bool:
        return any(passes.cannot_end() for passes in list(self._running.values()))

    @contextmanager
    def on(self, loops: list[Loop]) -> Iterator[None]:
        """Tracing is slow, so this is for a brief run only."""

        def trace(frame: FrameType, event: str, argument: Any) -> Callable[..., Any] | None:
            # A comprehension or lambda has a frame of its own, on the lines of the loop around it.
            here = [loop for loop in loops if loop.file == frame.f_code.co_filename]
            for loop in here if not frame.f_code.co_name.startswith("<") else ():
                if event != "line" or not loop.first <= frame.f_lineno <= loop.last:
                    self._running.pop((frame, loop), None)
                elif frame.f_lineno == loop.first:
                    self._running.setdefault((frame, loop), _Passes(loop, frame)).note()
            return trace if here else None

        before = sys.gettrace()
        sys.settrace(trace if loops else before)
        try:
            yield
        finally:
            sys.settrace(before)
