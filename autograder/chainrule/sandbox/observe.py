"""Inside a worker: call the student's function, and note what it returned, raised, printed or changed."""

import io
import linecache
import re
import traceback
import warnings
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any

import numpy as np

from chainrule.sandbox.protocol import MAX_TEXT, Fault, Frame, Outcome
from chainrule.values import find_function, pack, unpack

IsOwn = Callable[[FrameType], bool]


def clip(text: object) -> str:
    return str(text)[:MAX_TEXT].encode(errors="replace").decode()


class Printed(io.TextIOBase):
    """Keeps the start of the output, and drops the rest."""

    text = ""

    @property
    def full(self) -> bool:
        return len(self.text) >= MAX_TEXT

    def write(self, text: str) -> int:
        if not self.full:
            self.text = clip(self.text + text[:MAX_TEXT])
        return len(text)


def locate(kind: str, text: str, stack: Iterable[tuple[FrameType, int]], is_own: IsOwn, missing: str = "") -> Fault:
    own = [(frame, line or 0) for frame, line in stack if is_own(frame)]
    frames = [
        Frame(
            clip(code.co_filename),
            line,
            clip(code.co_name),
            clip(linecache.getline(code.co_filename, line).strip()),
        )
        for frame, line in (own if len(own) <= 8 else own[:4] + own[-4:])
        for code in [frame.f_code]
    ]
    shapes = {}
    if own:
        variables = own[-1][0].f_locals
        for name in re.findall(r"\w+", frames[-1].source):
            if isinstance(variables.get(name), np.ndarray):
                shapes[name] = list(variables[name].shape)
    return Fault(clip(kind), clip(text), frames, clip(missing), shapes)


def fault_of(error: BaseException, is_own: IsOwn) -> Fault:
    missing = error.name if isinstance(error, NameError | ImportError) else ""
    # An array too large even to address gets a ValueError, and in WebAssembly that starts at 2 GB.
    too_big = isinstance(error, ValueError) and str(error).startswith("array is too big")
    kind = "MemoryError" if too_big or isinstance(error, MemoryError) else type(error).__name__
    return locate(kind, str(error), traceback.walk_tb(error.__traceback__), is_own, missing or "")


def _unchanged(value: Any, tree: Any) -> bool:
    """Whether an argument still is what `tree` unpacked to."""
    if isinstance(value, np.ndarray) and type(tree) is dict and "array" in tree:
        code, shape, data, *_ = tree["array"]
        if list(value.shape) != shape:
            return False
        # Adding a step and taking it away again may leave a rounding error.
        return value.tobytes() == data or np.allclose(value.ravel(), np.frombuffer(data, code), 1e-13, 1e-13)
    if type(tree) is list:
        return isinstance(value, list) and len(value) == len(tree) and all(map(_unchanged, value, tree))
    if type(tree) is not dict:
        return type(value) is type(tree) and value == tree
    if "tuple" in tree:
        return isinstance(value, list | tuple) and _unchanged(list(value), tree["tuple"])
    if "dict" in tree:
        return isinstance(value, dict) and _unchanged([list(pair) for pair in value.items()], tree["dict"])
    return "array" not in tree


def observe(function: Callable[..., Any], calls: list[Any], is_own: IsOwn) -> list[Outcome]:
    outcomes: list[Outcome] = []
    with warnings.catch_warnings(record=True) as caught, np.errstate(all="warn", under="ignore"):
        warnings.simplefilter("ignore")
        warnings.simplefilter("default", RuntimeWarning)
        for trees in calls:
            try:
                outcomes.append(_call(function, trees, caught, bool(outcomes) and outcomes[-1].varies))
            except BaseException as error:
                outcomes.append(Outcome(fault=fault_of(error, is_own)))
                if outcomes[-1].fault and outcomes[-1].fault.kind in ("TooLarge", "MemoryError"):
                    return outcomes + outcomes[-1:] * (len(calls) - len(outcomes))
    return outcomes


def _call(
    function: Callable[..., Any], trees: list[Any], caught: list[warnings.WarningMessage], varies: bool
) -> Outcome:
    def with_seed(shift: int) -> tuple[list[Any], Any]:
        args = unpack(trees, find_function, lambda seed: np.random.default_rng(seed + shift))
        return args, pack(function(*args))

    caught.clear()
    args, value = with_seed(0)
    changed = [index for index, pair in enumerate(zip(args, trees)) if not _unchanged(*pair)]
    warning = clip(caught[0].message) if caught else ""
    if not any(type(tree) is dict and "rng" in tree for tree in trees):
        return Outcome(value, None, changed, warning)
    return Outcome(value, None, changed, warning, with_seed(0)[1] == value, varies or with_seed(1)[1] != value)
