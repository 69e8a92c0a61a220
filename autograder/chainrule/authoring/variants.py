"""The right function on the wrong arguments: swapped, ignored, turned round, or cut down to one sample."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import combinations, permutations
from typing import Any

import numpy as np

from chainrule.diagnosis.arrangement import along, line_name
from chainrule.diagnosis.evidence import dimensions
from chainrule.suite.declare import Case, Exercise

Args = dict[str, Any]
_Edit = tuple[str, str, Callable[[Any], Any]]

_OF_NUMBERS: list[_Edit] = [
    ("argument-ignored", "`{}` is left out, as if it were 0", lambda x: 0 * x),
    ("argument-ignored", "`{}` is left out, as if it were 1", lambda x: 0 * x + 1),
    ("argument-negated", "`{}` enters with the opposite sign", lambda x: -x),
    ("argument-complement", "1 − `{0}` stands where `{0}` belongs", lambda x: 1 - x),
    ("argument-doubled", "`{}` counts twice", lambda x: 2 * x),
    ("argument-halved", "only half of `{}` counts", lambda x: x / 2),
    ("argument-inverted", "you divide by `{}` where you should multiply, or the reverse", lambda x: 1 / x),
    ("argument-squared", "`{}` is squared", lambda x: x * x),
    ("argument-unsigned", "the signs of `{}` are dropped", np.abs),
]
_OF_COUNTS: list[_Edit] = [
    ("argument-ignored", "`{}` is left out, as if it were 1", lambda x: 1),
    ("argument-ignored", "`{}` is left out, as if it were 0", lambda x: 0),
    ("argument-off-by-one", "`{}` is taken to be 1 more than it is", lambda x: x + 1),
    ("argument-off-by-one", "`{}` is taken to be 1 less than it is", lambda x: x - 1),
    ("argument-doubled", "`{}` counts twice", lambda x: 2 * x),
]
_OF_ARRAYS: list[_Edit] = [
    ("argument-flipped", "`{}` is read backwards along its last axis", lambda x: x[..., ::-1]),
    ("argument-flipped", "`{}` is read backwards along its first axis", lambda x: x[::-1]),
    ("argument-flipped", "`{}` is turned by half a turn in its last two axes", lambda x: x[..., ::-1, ::-1]),
    ("argument-reshaped", "`{}` is reshaped where it should be transposed", lambda x: x.reshape(x.shape[::-1]).T),
    ("argument-averaged", "`{}` is replaced by its mean", lambda x: 0 * x + x.mean()),
    ("argument-summed", "`{}` is replaced by the sum of its elements", lambda x: 0 * x + x.sum()),
    ("one-element-only", "only the first element of `{}` is used", lambda x: 0 * x + x.flat[0]),
    ("one-element-only", "only the last element of `{}` is used", lambda x: 0 * x + x.flat[-1]),
]
_OF_LISTS: list[_Edit] = [
    ("argument-flipped", "`{}` is read in reverse order", lambda x: x[::-1]),
    ("argument-shifted", "each entry of `{}` is taken from one place too early", lambda x: x[-1:] + x[:-1]),
    ("argument-shifted", "each entry of `{}` is taken from one place too late", lambda x: x[1:] + x[:1]),
]
_OF_FUNCTIONS: list[_Edit] = [
    ("function-not-applied", "`{}` is never applied", lambda f: lambda x: x),
    ("function-ignored", "the factor that `{}` gives is left out", lambda f: np.ones_like),
    ("function-twice", "`{}` is applied twice", lambda f: lambda x: f(f(x))),
    ("function-fixed", "tanh is used, whatever `{}` is", lambda f: np.tanh),
    ("function-fixed", "the slope of tanh is used, whatever `{}` is", lambda f: lambda x: np.cosh(x) ** -2),
    ("function-fixed", "ReLU is used, whatever `{}` is", lambda f: lambda x: np.maximum(x, 0)),
    ("function-fixed", "the slope of ReLU is used, whatever `{}` is", lambda f: lambda x: x > 0),
    ("function-fixed", "the sigmoid is used, whatever `{}` is", lambda f: lambda x: (1 + np.tanh(x / 2)) / 2),
    ("function-fixed", "the sigmoid's slope is used, whatever `{}` is", lambda f: lambda x: np.cosh(x / 2) ** -2 / 4),
]
_STRETCHES = {
    "only the first {} is used": slice(0, 1),
    "only the last {} is used": slice(-1, None),
    "the last {} is skipped": slice(None, -1),
    "the first {} is skipped": slice(1, None),
}


@dataclass(frozen=True)
class Variant:
    id: str
    clause: str
    run: Callable[[Args], Any]


def _edits(value: Any) -> list[_Edit]:
    if isinstance(value, np.ndarray):
        return _OF_NUMBERS + _OF_ARRAYS
    if isinstance(value, bool):
        return [("argument-negated", "the test of `{}` is reversed", lambda x: not x)]
    if isinstance(value, int | float):
        return _OF_COUNTS if isinstance(value, int) else _OF_NUMBERS
    return _OF_LISTS if isinstance(value, list) else _OF_FUNCTIONS if callable(value) else []


def _axes(exercise: Exercise, cases: list[Case]) -> Iterator[tuple[str, list[tuple[str, int]]]]:
    """Each index that the arguments share, in words, with the axes that it runs along."""
    shared: dict[tuple[int, ...], list[tuple[str, int]]] = {}
    for name, value in cases[0].args.items():
        for axis in range(value.ndim) if isinstance(value, np.ndarray) else ():
            if all(np.ndim(case[name]) == value.ndim for case in cases):
                shared.setdefault(tuple(case[name].shape[axis] for case in cases), []).append((name, axis))
    samples = tuple(dimensions(exercise, case).get("m") for case in cases)
    for sizes, places in shared.items():
        name, axis = places[0]
        line = line_name(cases[0][name].ndim, axis)
        if max(sizes) > 1:
            yield "sample" if sizes == samples else f"{line} of `{name}`", places


def variants(exercise: Exercise, cases: list[Case], answers: Mapping[str, Any]) -> Iterator[Variant]:
    """`answers` holds the assignment's reference functions. A variant may well raise an error."""
    first = cases[0].args

    def right(args: Args) -> Any:
        return answers[exercise.name](*args.values())

    def edited(name: str, edit: Callable[[Any], Any], args: Args) -> Any:
        return right(args | {name: edit(args[name])})

    def renamed(sources: dict[str, str], args: Args) -> Any:
        return right({name: args[sources.get(name, name)] for name in args})

    def cut(places: list[tuple[str, int]], stretch: slice, args: Args) -> Any:
        return right(args | {name: args[name][along(axis, stretch)] for name, axis in places})

    def by_rows(args: Args) -> Any:
        result = right({name: value.T if np.ndim(value) == 2 else value for name, value in args.items()})
        return tuple(part.T for part in result) if isinstance(result, tuple) else np.transpose(result)

    def another(name: str, args: Args) -> Any:
        return answers[name](*args.values())

    for name in (other for other in answers if other != exercise.name):
        yield Variant("another-exercise", f"you compute what `{name}` is meant to", partial(another, name))
    for one, other in combinations(first, 2):
        swap = partial(renamed, {one: other, other: one})
        yield Variant("arguments-swapped", f"`{one}` and `{other}` change places", swap)
    for name, value in first.items():
        for id, clause, edit in _edits(value):
            yield Variant(id, clause.format(name), partial(edited, name, edit))
    for one, other in permutations(first, 2):
        yield Variant("wrong-argument", f"`{other}` is used where `{one}` belongs", partial(renamed, {one: other}))
    yield Variant("samples-as-rows", "you work along the wrong axis, as if the samples were rows", by_rows)
    for noun, places in _axes(exercise, cases):
        for clause, stretch in _STRETCHES.items():
            yield Variant("part-of-the-input", clause.format(noun), partial(cut, places, stretch))
    if len(first) == 1:
        twice = partial(edited, next(iter(first)), answers[exercise.name])
        yield Variant("applied-twice", "the function is applied twice", twice)
