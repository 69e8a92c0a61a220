"""The numerical derivative against which every derived one is checked."""

from collections.abc import Callable
from typing import Any

import numpy as np


def central_differences(nudged: Callable[[tuple[int, ...], Any], Any], shape: tuple[int, ...], step: Any) -> np.ndarray:
    """`nudged(index, step)` is the function's value with `step` added to that element of its argument."""
    slopes = [float((nudged(index, step) - nudged(index, -step)) / (2 * step)) for index in np.ndindex(shape)]
    return np.reshape(slopes, shape)
