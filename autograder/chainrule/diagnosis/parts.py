"""Lining a result up with the right one, array by array, across the cases."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from chainrule.suite.compare import ABSOLUTE, RELATIVE, Wrong, as_array, close
from chainrule.trials import Trial

# A relation has to hold this closely, which leaves room for float32.
SLACK = 5
_SPARE_ELEMENTS = 20_000
# Which entries of a list can be the wrong ones, by (index, length).
ALL_BUT_ONE_END: dict[str, Callable[[int, int], bool]] = {
    "in every entry but the last": lambda index, count: index < count - 1,
    "in every entry but the first": lambda index, count: index > 0,
}
_STRETCHES = ALL_BUT_ONE_END | {
    "in the last entry": lambda index, count: index == count - 1,
    "in the first entry": lambda index, count: index == 0,
}


def near(got: np.ndarray, predicted: Any) -> bool:
    """Whether two arrays are the same, shape and all. Anything of size 1 passes for a number."""
    predicted = np.asarray(predicted)
    if got.shape != predicted.shape and not got.size == predicted.size == 1:
        return False
    if not got.size:
        return True
    # Most guesses are wrong, and one element shows it at a tenth of the cost.
    middle = got.size // 2
    mine, guess = got.item(middle), predicted.item(middle)
    if not abs(mine - guess) <= 0.02 * (1 + abs(mine)):
        return False
    size = np.abs(got)
    tolerance = SLACK * (RELATIVE * size + ABSOLUTE * size.max(initial=1.0))
    return bool((np.abs(got - predicted) < tolerance).all())


class Sample(Struct, frozen=True, eq=False, dict=True):
    """One array of one case's result."""

    trial: Trial
    path: tuple[Any, ...]
    """The indices that lead to it through the result's lists and tuples."""
    entry: tuple[int, int] | None
    """Its index in the list that holds it, and that list's length."""
    got: np.ndarray
    expected: np.ndarray
    whole_numbers: bool
    """Whether it was returned with an integer type."""

    @cached_property
    def agrees(self) -> np.ndarray | None:
        """Which elements are right, or None if the shape is not."""
        return close(self.got, self.expected) if self.got.shape == self.expected.shape else None

    @cached_property
    def wrong(self) -> bool:
        return self.trial.wrong is not None and (self.agrees is None or not self.agrees.all())

    @cached_property
    def operands(self) -> dict[str, np.ndarray]:
        """The case's numbers by name. From a list of layers, that is the array in this one's position."""
        found = {}
        for name, value in self.trial.case.args.items():
            for label, item in value.items() if isinstance(value, dict) else [(name, value)]:
                for index in self.path:
                    if isinstance(item, list | tuple) and isinstance(index, int) and index < len(item):
                        item = item[index]
                if isinstance(item, np.ndarray | float | int) and not isinstance(item, bool):
                    found[label] = np.asarray(item, float)
        return found


class ResultPart(Struct, frozen=True, dict=True):
    """One named array of a result, as each case has it. The smallest wrong sample comes first."""

    names: tuple[str, ...]
    samples: list[Sample]
    where: str = ""

    @property
    def subject(self) -> str:
        """The start of a sentence about it."""
        subject = f"Your {self.names[0]}" if len(self.names) == 1 else f"Each of your {listing(self.names)}"
        return f"{subject}, {self.where}," if self.where else subject

    @property
    def lead(self) -> Sample:
        return self.samples[0]

    @cached_property
    def failing(self) -> list[Sample]:
        return [sample for sample in self.samples if sample.wrong]

    @cached_property
    def shaped(self) -> bool:
        return all(sample.agrees is not None for sample in self.samples)

    @cached_property
    def subtle(self) -> bool:
        """So nearly right that any relation which changes little would seem to hold."""
        return self.shaped and all(close(sample.got, sample.expected, 20 * SLACK).all() for sample in self.failing)

    def holds(self, relation: Callable[[Sample], Any]) -> bool:
        """Whether something is true of every sample. It is false of one whose shapes make it meaningless."""
        try:
            return all(map(relation, self.samples))
        except (ValueError, LookupError):
            return False

    def equals(self, predict: Callable[[Sample], Any]) -> bool:
        return self.holds(lambda sample: near(sample.got, predict(sample)))


def listing(words: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def is_sequence(value: Any) -> bool:
    """Whether an expected value has parts, as a list of numbers does not."""
    return isinstance(value, tuple) or (isinstance(value, list) and not all(isinstance(x, int | float) for x in value))


def _samples(trial: Trial, names: str | Sequence[str]) -> Iterator[tuple[str, Sample]]:
    """Raises `Wrong` for a result whose lists and tuples are not those of the right one."""

    def walk(got: Any, expected: Any, name: Any, path: tuple[Any, ...], entry: Any) -> Iterator[tuple[str, Sample]]:
        whole = name if isinstance(name, str) else "result"
        if is_sequence(expected):
            if not (isinstance(got, list | tuple) or np.ndim(got)) or len(got) != len(expected):
                raise Wrong("")
            named = not isinstance(name, str) and len(name) == len(expected)
            for index, pair in enumerate(zip(got, expected)):
                if isinstance(expected, list):
                    yield from walk(*pair, name, (*path, index), (index, len(expected)))
                else:
                    yield from walk(*pair, name[index] if named else f"{whole}[{index}]", (*path, index), entry)
        elif isinstance(expected, dict):
            if not isinstance(got, dict) or got.keys() != expected.keys():
                raise Wrong("")
            for key, target in expected.items():
                yield from walk(got[key], target, f"{whole}[{key!r}]", (*path, key), entry)
        elif expected is not None and not isinstance(expected, str):
            mine, right = as_array(got), np.asarray(expected, float)
            if mine.size > right.size + _SPARE_ELEMENTS or mine.ndim > 6:
                raise Wrong("")
            mine = mine.reshape(()) if right.ndim == 0 and mine.size == 1 else mine
            yield whole, Sample(trial, path, entry, mine, right, np.asarray(got).dtype.kind in "biu")

    return walk(trial.got, trial.case.expected, names, (), None)


def _focused(name: str, samples: list[Sample]) -> ResultPart:
    samples.sort(key=lambda sample: (not sample.wrong, sample.expected.size))
    part = ResultPart((name,), samples)
    if part.failing and all(sample.entry for sample in samples):
        for where, inside in _STRETCHES.items():
            if all(sample.wrong == inside(*sample.entry) for sample in samples if sample.entry):
                return replace(part, samples=part.failing, where=where) if part.failing != samples else part
    return part


def line_up(trials: list[Trial], names: str | Sequence[str]) -> list[ResultPart]:
    """Empty unless every result is arrays of numbers, in the lists and tuples that the right one has."""
    if any(trial.outcome.fault or trial.case.expected is None for trial in trials):
        return []
    groups: dict[str, list[Sample]] = {}
    try:
        for trial in trials:
            for name, sample in _samples(trial, names):
                groups.setdefault(name, []).append(sample)
    except Wrong:
        return []
    return [_focused(name, samples) for name, samples in groups.items()]
