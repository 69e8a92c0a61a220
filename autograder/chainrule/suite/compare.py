"""Comparing a result with what it should be. Shapes must match exactly; nothing is broadcast."""

from collections.abc import Sequence
from typing import Any

import numpy as np

# Wide enough for float32 arithmetic, and narrow enough to catch rounding to four decimals.
RELATIVE = 1e-5
ABSOLUTE = 4e-6


class Wrong(Exception):
    """Why a result is not accepted. With `mistake`, the message is a diagnosis as well."""

    def __init__(self, message: str, mistake: str | None = None, *, minor: bool = False) -> None:
        super().__init__(message)
        self.message = message
        self.mistake = mistake
        self.minor = minor
        """Costs half the points, as a failure at an edge does."""


class Mismatch(Wrong):
    """An array of numbers that has the wrong shape or values."""

    def __init__(self, message: str, part: str, got: np.ndarray, expected: np.ndarray) -> None:
        super().__init__(message)
        self.part, self.got, self.expected = part, got, expected


def require(condition: Any, message: str, mistake: str | None = None, *, minor: bool = False) -> None:
    if not condition:
        raise Wrong(message, mistake, minor=minor)


def _kind(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of shape {value.shape}"
    if isinstance(value, list | tuple):
        return f"a {type(value).__name__} of {len(value)}"
    return repr(value)[:60]


def as_array(value: Any, name: str = "result", shape: tuple[int, ...] | None = None) -> np.ndarray:
    """Any array, number or nested list as floats. Anything of size 1 passes for the shape ()."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise Wrong(f"Your {name} should be one array, but it is {_kind(value)} unequal parts.") from None
    if array.dtype.kind == "c" and not np.abs(array.imag).max(initial=0) > ABSOLUTE:
        array = array.real
    if array.dtype.kind not in "biuf":
        raise Wrong(f"Your {name} should be real numbers, but it is {_kind(value)}.")
    array = array.astype(float, copy=False)
    if shape == () and array.size == 1:
        return array.reshape(())
    if shape is not None and array.shape != shape:
        raise Wrong(_shape_message(name, array.shape, shape))
    return array


def _shape_message(name: str, got: tuple[int, ...], expected: tuple[int, ...]) -> str:
    yours = f"has shape {got}" if got else "is a single number"
    return f"Your {name} {yours}, but it should {f'have shape {expected}' if expected else 'be a single number'}."


def as_parts(value: Any, name: str = "result", count: int | None = None) -> list[Any]:
    """A tuple, list or generator as a list of its parts."""
    listed = isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)
    if not listed or count not in (None, len(value)):
        wanted = "be a list" if count is None else f"have {count} {'part' if count == 1 else 'parts'}"
        raise Wrong(f"Your {name} should {wanted}, but it is {_kind(value)}.")
    return list(value)


def close(got: np.ndarray, expected: np.ndarray, slack: float = 1.0) -> np.ndarray:
    """Which elements agree. A NaN agrees with nothing."""
    size = np.abs(expected)
    tolerance = slack * (RELATIVE * size + ABSOLUTE * size.max(initial=1.0))
    with np.errstate(all="ignore"):
        return np.abs(got - expected) <= tolerance


def worst(got: np.ndarray, expected: np.ndarray) -> tuple[int, ...]:
    """The index of the wrong element that is furthest off. A NaN is further than any number."""
    with np.errstate(all="ignore"):
        gaps = np.where(close(got, expected), 0, np.abs(got - expected))
    return tuple(map(int, np.unravel_index(np.argmax(gaps), gaps.shape)))


def require_close(got: Any, expected: Any, name: str | Sequence[str] = "result", slack: float = 1.0) -> None:
    """Compare nested lists and tuples of arrays. `name` names the whole, or each part of a tuple."""
    whole = name if isinstance(name, str) else "result"
    if isinstance(expected, list | tuple):
        parts = as_parts(got, whole, len(expected))
        named = not isinstance(name, str) and isinstance(expected, tuple) and len(name) == len(expected)
        for index, (part, target) in enumerate(zip(parts, expected)):
            if named:
                require_close(part, target, name[index], slack)
            elif isinstance(name, str):
                require_close(part, target, f"{name}[{index}]", slack)
            else:
                require_close(part, target, [f"{label} of entry {index}" for label in name], slack)
    elif isinstance(expected, dict):
        same_keys = isinstance(got, dict) and got.keys() == expected.keys()
        require(same_keys, f"Your {whole} should be a dict with the keys {list(expected)}.")
        for key, target in expected.items():
            require_close(got[key], target, f"{whole}[{key!r}]", slack)
    elif expected is None or isinstance(expected, str):
        same = type(got) is type(expected) and got == expected
        require(same, f"Your {whole} is {_kind(got)}, but it should be {expected!r}.")
    else:
        widening = 5 if getattr(got, "dtype", None) == np.float32 else 1
        _require_close_array(as_array(got, whole), np.asarray(expected, float), whole, slack * widening)


def _require_close_array(got: np.ndarray, expected: np.ndarray, name: str, slack: float) -> None:
    if expected.ndim == 0 and got.size == 1:
        got = got.reshape(())
    if got.shape != expected.shape:
        raise Mismatch(_shape_message(name, got.shape, expected.shape), name, got, expected)
    agree = close(got, expected, slack)
    if not agree.all():
        index = worst(got, expected)
        array, of, entry = name.partition(" of entry ")
        element = f"{array}[{', '.join(map(str, index))}]{of}{entry}" if index else name
        message = f"Your {element} is {got[index]:.6g}, but it should be {expected[index]:.6g}."
        raise Mismatch(message, name, got, expected)
