"""The cases that every exercise gets unasked: its own small ones, made large or laid out otherwise in memory.

An author's inputs obey rules that only the docstring states. So a case is added only where the reference shows
that it is the same problem as before. They are public only, since fresh numbers would expose nothing more.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from chainrule.suite.cases import BATCH
from chainrule.suite.compare import close, require_close
from chainrule.suite.declare import Case, Exercise
from chainrule.suite.draw import MANY
from chainrule.suite.fingerprint import leaves
from chainrule.suite.key import size_of
from chainrule.suite.reference import call
from chainrule.trials import assess
from chainrule.values import Layout, laid_out

_LAYOUTS: dict[Layout, str] = {
    "transposed": "arrays that are transposed views, such as A.T",
    "strided": "arrays that are strided views, such as A[:, ::2]",
}
Axis = tuple[str, int]
"""An argument, and one axis of the arrays in it."""


def _arrays(value: Any) -> list[np.ndarray]:
    if isinstance(value, list | tuple):
        return [array for part in value for array in _arrays(part)]
    return [value] if isinstance(value, np.ndarray) else []


def _mapped(value: Any, change: Callable[[np.ndarray], Any]) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(_mapped(part, change) for part in value)
    return change(value) if isinstance(value, np.ndarray) else value


def _length(case: Case, axis: Axis) -> int:
    """0 unless all the arrays of that argument agree on it."""
    argument, index = axis
    lengths = {array.shape[index] if index < array.ndim else 0 for array in _arrays(case.args.get(argument))}
    return lengths.pop() if len(lengths) == 1 else 0


def _stated(case: Case) -> set[int]:
    """The whole numbers among the arguments, any of which may state a size."""
    parts = (value if isinstance(value, list | tuple) else [value] for value in case.args.values())
    return {number for part in parts for number in part if isinstance(number, int)}


def _dimensions(cases: list[Case]) -> Iterator[list[Axis]]:
    """The groups of axes whose lengths vary together from case to case, and that no other argument states."""
    groups: dict[tuple[int, ...], list[Axis]] = {}
    for argument in cases[0].args:
        ranks = {array.ndim for case in cases for array in _arrays(case.args.get(argument))}
        for index in range(ranks.pop() if len(ranks) == 1 else 0):
            groups.setdefault(tuple(_length(case, (argument, index)) for case in cases), []).append((argument, index))
    for lengths, axes in groups.items():
        if all(lengths) and len(set(lengths)) > 1 and not all(n in _stated(case) for n, case in zip(lengths, cases)):
            yield axes


def _along(case: Case, axes: list[Axis], positions: np.ndarray) -> Case:
    args = dict(case.args)
    for argument, index in axes:
        args[argument] = _mapped(args[argument], lambda array, index=index: array.take(positions, index))  # type: ignore[misc]
    return Case(**args)


def _sums_to_one(case: Case, axes: list[Axis]) -> bool:
    """Probabilities and one-hot targets would no longer do so with more rows."""
    return any(np.allclose(array.sum(index), 1) for name, index in axes for array in _arrays(case[name]))


@dataclass(frozen=True)
class _Deriver:
    exercise: Exercise
    answer: Any

    def accepted(self, case: Case, label: str) -> list[Case]:
        """The case, if the reference passes it, and its result does not hang on a tie."""
        noise = np.random.default_rng(0)

        def nudge(array: np.ndarray) -> np.ndarray:
            return np.asarray(array * noise.normal(1, 1e-11, array.shape)) if array.dtype.kind == "f" else array

        # An input that the author never meant can make the reference or the judge raise anything.
        with suppress(Exception):
            nudged = call(self.exercise, self.answer, Case(**{k: _mapped(v, nudge) for k, v in case.args.items()}))
            result = call(self.exercise, self.answer, case)
            require_close(result, nudged)
            case.expected = None if case.random else result
            assess(self.exercise, result, case.edge(label))
            return [case]
        return []

    def repeated(self, case: Case, axes: list[Axis], times: int) -> Case:
        return _along(case, axes, np.arange(_length(case, axes[0])).repeat(times))

    def scales_simply(self, case: Case, axes: list[Axis], times: int) -> bool:
        """Whether repeating only repeats, adds up or shares out the result. If not, it may reach new extremes."""
        with suppress(Exception):
            results = (leaves(call(self.exercise, self.answer, self.repeated(case, axes, n))) for n in (1, 2, times))
            for once, *grown in zip(*results, strict=True):
                twice, often = (
                    array[tuple(np.s_[:: long // short] for long, short in zip(array.shape, once.shape))]
                    for array in grown
                )
                if not any(close(often, due).all() for due in (once + (times - 1) * (twice - once), once / times)):
                    return False
            return True
        return False

    def resized(self, cases: list[Case], ordinary: list[Case], axes: list[Axis]) -> Iterator[Case]:
        named = (self.exercise.shapes.get(argument, "").split()[index:] for argument, index in axes)
        name = next((names[0] for names in named if names), f"{axes[0][0]}.shape[{axes[0][1]}]")
        lengths = [_length(case, axes[0]) for case in cases]
        base = next(case for case in ordinary if _length(case, axes[0]) > 1)
        length = _length(base, axes[0])
        times = -(-MANY // length)
        # A judge may assume more of its inputs than the reference does.
        if name == BATCH and 1 not in lengths and not self.exercise.judge:
            yield from self.accepted(_along(base, axes, np.arange(1)), "a single sample")
        if max(lengths) >= MANY or _sums_to_one(base, axes):
            return
        if name == BATCH:
            yield from self.accepted(self.repeated(base, axes, times), f"a batch of {length * times} samples")
        elif self.scales_simply(base, axes, times):
            yield from self.accepted(self.repeated(base, axes, times), f"a large size, {name} = {length * times}")

    def viewed(self, ordinary: list[Case], layout: Layout) -> Iterator[Case]:
        def affected(case: Case) -> int:
            return sum(
                any(not laid_out(array, layout).flags.c_contiguous for array in _arrays(value))
                for value in case.args.values()
            )

        if affected(base := max(ordinary, key=affected)):
            case = Case(**base.args)
            case.layout = layout
            yield from self.accepted(case, _LAYOUTS[layout])


def derive_cases(exercise: Exercise, answer: Any, cases: list[Case]) -> list[Case]:
    """More cases for an exercise whose own are `cases`, and whose reference is `answer`."""
    if exercise.value or exercise.file:
        return []
    deriver = _Deriver(exercise, answer)
    ordinary = sorted((case for case in cases if not case.label), key=size_of)
    resized = [case for axes in _dimensions(ordinary) for case in deriver.resized(cases, ordinary, axes)]
    return resized + [case for layout in _LAYOUTS for case in deriver.viewed(ordinary, layout)]
