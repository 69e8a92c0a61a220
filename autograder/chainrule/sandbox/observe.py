"""Inside a worker: call the student's function, and note what it returned, raised, printed or changed."""

import io
import linecache
import re
import traceback
import warnings
from collections.abc import Callable, Iterable
from functools import cache, partial
from types import FrameType
from typing import Any

import numpy as np
from msgspec.structs import replace

from chainrule.sandbox.protocol import MAX_TEXT, Fault, Frame, Outcome
from chainrule.suite.arguments import Arguments, Call, is_unchanged
from chainrule.values import pack

IsOwn = Callable[[FrameType], bool]
_pack_result = partial(pack, exact=False)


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


def observe(function: Callable[..., Any], encoded: bytes, is_own: IsOwn, repeats: bool = True) -> list[Outcome]:
    """With `repeats`, a call that gets a random generator is made again, to see that its result comes from that."""
    given, outcomes = Arguments(encoded), list[Outcome]()
    varies = not repeats  # Taken on trust, if the calls are not to be repeated.
    seeds_shifted_by = cache(partial(Arguments, encoded))

    def again(index: int, shift: int) -> Any:
        return _pack_result(function(*seeds_shifted_by(shift).calls[index][0]))

    with warnings.catch_warnings(record=True) as caught, np.errstate(all="warn", under="ignore"):
        warnings.simplefilter("ignore")
        warnings.simplefilter("default", RuntimeWarning)
        for index, (args, is_random) in enumerate(given.calls):
            try:
                caught.clear()
                outcome = Outcome(_pack_result(function(*args)), warning=clip(caught[0].message) if caught else "")
                if is_random:
                    repeatable = not repeats or again(index, 0) == outcome.value
                    varies = varies or again(index, 1) != outcome.value
                    outcome = replace(outcome, repeatable=repeatable, varies=varies)
                outcomes.append(outcome)
            except BaseException as error:
                outcomes.append(Outcome(fault=(fault := fault_of(error, is_own))))
                if fault.kind in ("TooLarge", "MemoryError"):
                    outcomes += outcomes[-1:] * (len(given.calls) - len(outcomes))
                    break
        if given.is_untouched():
            return outcomes
        return list(map(_with_changes, outcomes, given.calls, Arguments(encoded).calls))


def _with_changes(outcome: Outcome, call: Call, original: Call) -> Outcome:
    changed = [index for index, pair in enumerate(zip(call[0], original[0])) if not is_unchanged(*pair)]
    return outcome if outcome.fault else replace(outcome, changed=changed)
