"""Mistakes that nobody listed: the reference with one slip in its arguments or its code. Only fingerprints ship."""

import copy
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np

from chainrule.authoring.mutants import FAR_FETCHED, Mutant, mutants_of
from chainrule.authoring.variants import Args, Variant, variants
from chainrule.diagnosis.known_mistakes import signature
from chainrule.submission.cells import Cell
from chainrule.submission.program import Program
from chainrule.submission.statement import global_of
from chainrule.suite.calls import run_calls
from chainrule.suite.compare import Wrong
from chainrule.suite.declare import Case, Exercise
from chainrule.suite.fingerprint import Fingerprint, alike, leaves
from chainrule.suite.key import DerivedMistake, ExerciseKey
from chainrule.trials import assess
from chainrule.values import pack, unpack

_LEAST_DIFFERENCE = 2e-3
_MUTANT_BYTES = 512 << 20
_IDS = {
    "operator": "wrong-operator",
    "omission": "step-left-out",
    "brackets": "wrong-brackets",
    "function": "wrong-function",
    "axis": "wrong-axis-inside",
    "index": "index-slip",
    "constant": "wrong-constant",
    "transpose": "transpose-missing",
    "name": "wrong-variable",
    "count": "index-slip",
}
_Group = tuple[Fingerprint, list[tuple[int, str, str]]]
"""A signature, and the rank, id and clause of each slip that leaves it. A lower rank is a likelier slip."""


class _Endless(Exception):
    """A mutant has run for far longer than the reference does."""


@dataclass
class _Meter:
    """Counts the lines that a module runs. Unlike a clock, this stops the same mutants on every machine."""

    namespace: dict[str, Any]
    limit: float = float("inf")
    lines: int = 0

    def _trace(self, frame: FrameType, event: str, argument: Any) -> Any:
        self.lines += 1
        if self.lines > self.limit:
            raise _Endless
        return self._trace if frame.f_globals is self.namespace else None

    @contextmanager
    def running(self) -> Iterator[None]:
        self.lines, before = 0, sys.gettrace()
        sys.settrace(self._trace)
        try:
            yield
        finally:
            sys.settrace(before)


@contextmanager
def _bounded_memory() -> Iterator[None]:
    """A mutant can run away inside one call of NumPy, where no lines are counted. It then gets a MemoryError."""
    if sys.platform != "linux":
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_AS)
    held = int(Path("/proc/self/statm").read_bytes().split()[0]) * resource.getpagesize()
    with suppress(ValueError):  # A lower limit is in force already.
        resource.setrlimit(resource.RLIMIT_AS, (held + _MUTANT_BYTES, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def _poisoned(make: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """A mutant can leave part of `np.empty` unfilled, and what lies there differs from run to run."""

    def poisoned(*args: Any, **keywords: Any) -> np.ndarray:
        array = make(*args, **keywords)
        array[...] = np.nan if array.dtype.kind in "fc" else 0
        return array

    return poisoned


def _nudged(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_nudged, value))
    return value * (1 + 1e-12) if isinstance(value, np.ndarray) and value.dtype.kind == "f" else copy.deepcopy(value)


@dataclass
class _Bench:
    exercise: Exercise
    cases: list[Case]
    meter: _Meter

    def results(self, run: Callable[[Args], Any], prepare: Callable[[Any], Any] = copy.deepcopy) -> list[Any]:
        calls = [{name: prepare(value) for name, value in case.args.items()} for case in self.cases]
        with self.meter.running():
            results = [run(args) for args in calls]
        return unpack(pack(results))

    def _fails(self, got: Any, case: Case) -> bool:
        try:
            assess(self.exercise, got, case)
        except Wrong:
            return True
        return False

    def telltale(self, run: Callable[[Args], Any], same_shape: bool) -> Fingerprint | None:
        """The signature of a wrong answer, if nothing but this slip is likely to leave it."""
        try:
            results = self.results(run)
            mine, right = (list(leaves(tuple(values))) for values in (results, [case.expected for case in self.cases]))
            numbers = np.concatenate([array.ravel() for array in mine])
            if same_shape and [array.shape for array in mine] != [array.shape for array in right]:
                return None
            varied = len(np.unique(numbers.round(6))) >= 4 or (numbers.size >= 30 and numbers.std() > 0.1)
            found = signature(results, self.cases)
            if not varied or not np.isfinite(numbers).all() or found[1] < _LEAST_DIFFERENCE:
                return None
            # Rounding noise, blown up by a division, would differ from one machine to the next.
            again = signature(self.results(run, _nudged), self.cases)
        except Exception:
            return None
        steady = np.allclose(found, again, rtol=5e-7, atol=0)
        return found if steady and any(map(self._fails, results, self.cases)) else None


def reference_mutants(exercise: str, program: Program, exercises: Mapping[str, Exercise]) -> Iterator[Mutant]:
    """Of the exercise's own definition first, then of those that it calls. A method has those of its class alone."""
    for statement in sorted(program.reach(exercise), key=lambda found: exercise not in found.binds):
        if statement.is_definition and ("." not in exercise or global_of(exercise) in statement.binds):
            yield from mutants_of(min(statement.binds), statement.source, exercises, repeated=True)


def _worded(groups: list[_Group]) -> Iterator[DerivedMistake]:
    """Slips that give the same values cannot be told apart. Up to three are named together, and more are not named."""
    for found, explanations in groups:
        rank, id, _ = explanations[0]
        clauses = list(dict.fromkeys(clause for level, _, clause in explanations if level == rank))
        if len(clauses) <= 3:
            yield DerivedMistake(id, ", or when ".join(clauses), found)


def derive_slips(
    exercise: Exercise, entry: ExerciseKey, exercises: Mapping[str, Exercise], module: ModuleType, source: str
) -> list[DerivedMistake]:
    cases = [case for case in entry.cases if not case.label]
    if exercise.value or exercise.file or any(case.random for case in entry.cases):
        return []
    namespace = vars(module)
    bench = _Bench(exercise, cases, _Meter(namespace))
    groups: list[_Group] = []

    def current(args: Args) -> Any:
        answer = namespace[global_of(exercise.name)]
        return (partial(exercise.probe, answer) if exercise.probe else answer)(*args.values())

    def note(rank: int, variant: Variant) -> None:
        if found := bench.telltale(variant.run, same_shape=variant.id in ("part-of-the-input", "wrong-variable")):
            group = next((members for known, members in groups if alike(known, found)), None)
            if group is None:
                groups.append((found, group := []))
            group.append((rank, variant.id, variant.clause))

    no_leftovers = patch.multiple(np, empty=_poisoned(np.empty), empty_like=_poisoned(np.empty_like))
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"), _bounded_memory(), no_leftovers:
        bench.results(current)
        bench.meter.limit = 10 * bench.meter.lines + 2000
        functions = {
            name: namespace[name] for name, other in exercises.items() if not (other.value or other.file or other.calls)
        }
        if exercise.calls:
            functions = {exercise.name: partial(run_calls, exercise.calls, namespace[global_of(exercise.name)])}
        for variant in variants(exercise, cases, functions) if exercise.calls or not exercise.probe else ():
            note(0, variant)
        for mutant in reference_mutants(exercise.name, Program([Cell("code", source, 0)]), exercises):
            if mutant.clause:
                original = namespace[mutant.name]
                try:
                    exec(f"from __future__ import annotations\n{mutant.source}", namespace)
                    # A swap of names fits by accident more often than the other changes do.
                    rank = 1 + (mutant.kind in FAR_FETCHED) + 2 * (mutant.name != global_of(exercise.name))
                    note(rank, Variant(_IDS[mutant.kind], mutant.clause, current))
                except Exception:  # A class whose body no longer runs.
                    continue
                finally:
                    namespace[mutant.name] = original
    return list(_worded(groups))
