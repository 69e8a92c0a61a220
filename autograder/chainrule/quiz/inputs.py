"""Inputs for questions: a suite's cases at other sizes, with tiny numbers in them, and written out as code."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any

import numpy as np

from chainrule.suite.declare import Case, Exercise
from chainrule.suite.fingerprint import leaves
from chainrule.suite.key import size_of
from chainrule.suite.reference import call
from chainrule.values import Opaque

MAX_NUMBERS = 22
"""That one question gives."""
_FEW_NUMBERS = 16
_WHOLE = [1.0, 2.0, 3.0, 4.0, -1.0, -2.0, -3.0]
_MAX_CASES, _MAX_CASE_SIZE, _TRIES = 5, 2000, 16
Variables = dict[str, Any]


def mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """With each thing inside lists, tuples and dicts changed."""
    if isinstance(value, dict):
        return {key: mapped(change, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(mapped(change, item) for item in value)
    return change(value)


def arrays_in(value: Any) -> list[np.ndarray]:
    found: list[Any] = []
    mapped(found.append, value)
    return [item for item in found if isinstance(item, np.ndarray)]


def count_numbers(variables: Variables) -> int:
    sizes: list[int] = []
    mapped(lambda item: sizes.append(getattr(item, "size", 1)), variables)
    return sum(sizes)


def _axis_of_shares(array: np.ndarray) -> int | None:
    """The axis along which these are probabilities or one-hot, if there is one."""
    axes = (0, -1) if array.ndim and array.size > 1 and array.dtype.kind == "f" and array.min() >= 0 else ()
    return next((axis for axis in axes if abs(array.sum(axis) - 1).max() < 1e-9), None)


def _sizes(case: Case) -> list[int]:
    return sorted({size for array in arrays_in(case.args) for size in array.shape if size > 1})


def _resized(case: Case, sizes: Mapping[int, int]) -> Case:
    def resize(value: Any) -> Any:
        for axis, size in enumerate(value.shape if isinstance(value, np.ndarray) else ()):
            value = value.take(range(sizes.get(size, size)), axis, mode="wrap")
        return value

    def argument(value: Any) -> Any:
        is_shape = type(value) is tuple and all(type(size) is int for size in value)
        return tuple(sizes.get(size, size) for size in value) if is_shape else mapped(resize, value)

    return Case(**{name: argument(value) for name, value in case.args.items()})


@dataclass(frozen=True)
class Inputs:
    """Calls of one exercise that its reference accepts."""

    tiny: list[Case]
    wide: list[Case]
    """With dimensions that differ, for questions about shapes."""


def inputs_for(exercise: Exercise, reference: Any, cases: list[Case]) -> Inputs:
    def is_accepted(case: Case) -> bool:
        try:
            return all(part.size and np.isfinite(part).all() for part in leaves(call(exercise, reference, case)))
        except Exception:
            return False

    def shares(case: Case) -> list[bool]:
        return [_axis_of_shares(array) is None for array in arrays_in(case.args)]

    random, tiny, wide = Random(0), [], []
    ordinary = [case for case in cases if not case.label and size_of(case) <= _MAX_CASE_SIZE]
    # Dimensions go by their sizes, so in a square case they could not be told apart.
    enough = min(max((len(_sizes(case)) for case in ordinary), default=0), 3)
    for case in sorted((case for case in ordinary if len(_sizes(case)) >= enough), key=size_of)[:_MAX_CASES]:
        sizes = _sizes(case)
        # A size that follows from others, as that of a convolution's output does, has to stay.
        # Of the others, a `loose` one can grow, and a `free` one can also shrink to 1.
        loose = [size for size in sizes if is_accepted(_resized(case, {size: size + 7}))]
        free = [size for size in loose if is_accepted(_resized(case, {size: 1}))]
        spare = [size for size in range(2, 8 + len(sizes)) if size in free or size not in sizes][: len(free) + 3]
        wide += [_resized(case, dict(zip(free, random.sample(spare, len(free))))) for _ in range(2)]
        choices = [[2] * len(loose), *([random.randint(1, min(size, 4)) for size in loose] for _ in range(_TRIES))]
        smaller = (_resized(case, dict(zip(loose, choice))) for choice in dict.fromkeys(map(tuple, choices)))
        tiny += [small for small in smaller if shares(small) == shares(case)] or [case]

    def awkwardness(case: Case) -> tuple[int, int, int]:
        ones = sum(array.shape.count(1) for array in arrays_in(case.args))
        constant = sum(len(set(array.flat)) == 1 for array in arrays_in(case.args))
        return max(count_numbers(case.args), _FEW_NUMBERS), ones, constant

    tiny = sorted(filter(is_accepted, tiny), key=awkwardness)
    return Inputs([case for case in tiny if awkwardness(case) == awkwardness(tiny[0])], list(filter(is_accepted, wide)))


def _redrawn(random: Random, value: Any) -> Any:
    """Of the same kind: labels, masks, rates and probabilities stay what they are."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        if value in (0, 1) or abs(value) < 1e-3:
            return float(round(value))
        if value < 0:
            return random.choice(_WHOLE[1:])
        return random.choice([0.5, 0.5, 0.25, 0.75] if value < 1 else _WHOLE[1:4])
    if not isinstance(value, np.ndarray) or not value.size:
        return value
    if value.dtype.kind != "f" or ((value == 0) | (value == 1)).all():
        return value[..., random.sample(range(value.shape[-1]), value.shape[-1])] if value.ndim else value
    if (axis := _axis_of_shares(value)) is not None and (count := value.shape[axis]) <= 4:
        generator, lines = np.random.default_rng(random.getrandbits(32)), np.moveaxis(value, axis, -1).shape[:-1]
        return np.moveaxis(1 + generator.multinomial(4 - count, [1 / count] * count, lines), -1, axis) / 4
    options = _WHOLE[:4] if value.min() >= 0 else _WHOLE
    return np.reshape(random.sample(options * -(-value.size // len(options)), value.size), value.shape)


def redrawn(variables: Variables, random: Random) -> Variables:
    return mapped(partial(_redrawn, random), variables)


def _rows(values: Any, indent: int | None) -> str:
    if not isinstance(values, list):
        return repr(values).removesuffix("0") if isinstance(values, float) and values.is_integer() else repr(values)
    stacked = indent is not None and values and isinstance(values[0], list)
    between = f",\n{' ' * (indent + 1)}" if indent is not None and stacked else ", "
    return f"[{between.join(_rows(item, None if indent is None else indent + 1) for item in values)}]"


def is_given_by_shape(array: np.ndarray | np.generic) -> bool:
    """In a question about shapes. A few labels or indices are written out, since a shape can depend on them."""
    return array.dtype.kind == "f" or array.size > 8


def _as_code(value: Any, indent: int, shapes_only: bool) -> str:
    """Raises ValueError for what cannot be written on a paper."""
    if isinstance(value, np.ndarray | np.generic):
        if shapes_only and is_given_by_shape(value):
            kind = {"f": "", "b": " of booleans"}.get(value.dtype.kind, " of integers")
            return f"an array{kind} of shape {value.shape}"
        return f"np.array({_rows(value.tolist(), indent + len('np.array('))})"
    if type(value) in (list, tuple):
        between = f",\n{' ' * (indent + 1)}" if arrays_in(value) else ", "
        items = between.join(_as_code(item, indent + 1, shapes_only) for item in value)
        return f"[{items}]" if type(value) is list else f"({items}{',' if len(value) == 1 else ''})"
    if value == Opaque("function"):
        return "lambda x: 2 * x"
    if value is None or (type(value) in (bool, int, float, str) and len(repr(value)) <= 20):
        return repr(value)
    raise ValueError("not a plain value")


def as_code(variables: Variables, shapes_only: bool = False) -> str:
    """An assignment for each. Raises ValueError if one cannot be written on a paper."""
    return "\n".join(f"{name} = {_as_code(value, len(name) + 3, shapes_only)}" for name, value in variables.items())


def small_parts(value: Any, path: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """The pieces of a result that are at most four numbers, each with the indices that lead to it."""
    if isinstance(value, list | tuple) and all(isinstance(item, int | float | np.number) for item in value):
        value = np.array(value)
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and (value.size > 4 or value.ndim > 2)):
        for index, item in enumerate(value[:MAX_NUMBERS]):
            yield from small_parts(item, f"{path}[{index}]")
    elif (array := np.asarray(value)).dtype.kind in "iuf" and array.size and all(map(_is_in_eighths, array.flat)):
        yield path, array + 0.0


def _is_in_eighths(number: float) -> bool:
    return (float(number) * 8).is_integer()
