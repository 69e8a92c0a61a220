"""Short summaries of outputs, by which a known mistake is recognised without shipping its code."""

import re
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from chainrule.suite.compare import Wrong, as_array

Fingerprint = tuple[int, float, float, float]
"""A checksum of the shapes, the size of the values (or -1 after an error), and two weighted sums of them."""


def leaves(value: Any) -> Iterator[np.ndarray]:
    """The arrays in a result, in order. A nested list of plain numbers counts as one array."""
    if isinstance(value, dict):
        value = tuple(value.values())
    holds_arrays = isinstance(value, list) and any(isinstance(part, np.ndarray | tuple) for part in value)
    if not isinstance(value, tuple) and not holds_arrays:
        try:
            yield as_array(value)
            return
        except Wrong:
            pass
    if isinstance(value, list | tuple):
        for part in value:
            yield from leaves(part)


def sizes_in(error: str) -> list[str]:
    """The sizes that an error names. Its words change between versions, and so do the 0 and 1 among them."""
    return re.findall(r"\b(?:[2-9]|[1-9]\d+)\b", error)


def fingerprint(value: Any, error: str = "", changed: Sequence[int] = ()) -> Fingerprint:
    """`error` is an exception's type, a space and its text."""
    arrays = list(leaves(value))
    flat = np.concatenate([np.zeros(0), *(array.ravel() for array in arrays)])
    usable = np.abs(flat) < 1e100
    shapes = [array.shape if array.size > 1 else () for array in arrays]
    form = repr((shapes, error and (error.split()[0], sizes_in(error)), list(changed))).encode() + usable.tobytes()
    flat = np.where(usable, flat, 0)
    angles = np.arange(1, flat.size + 1) ** 1.5
    size, first, second = (
        float(f"{number:.7g}") for number in (np.linalg.norm(flat), flat @ np.sin(angles), flat @ np.cos(angles))
    )
    return zlib.crc32(form), -1.0 if error else size, first, second


def raised(summary: Fingerprint) -> bool:
    return summary[1] < 0


def alike(one: Fingerprint, other: Fingerprint) -> bool:
    tolerance = 2e-5 * abs(one[1]) + 1e-6
    return (
        one[0] == other[0] and max(abs(one[1] - other[1]), abs(one[2] - other[2]), abs(one[3] - other[3])) <= tolerance
    )
