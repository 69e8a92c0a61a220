"""Choosing the part of a wrong array that is worth a picture."""

import numpy as np

from chainrule.result import Comparison
from chainrule.suite.compare import Mismatch, close, worst

_ROWS, _COLUMNS = 6, 7


def _text(array: np.ndarray) -> list[list[str]]:
    return [[f"{number + 0.0:.6g}" for number in row] for row in np.atleast_2d(array).tolist()]


def side_by_side(mismatch: Mismatch) -> Comparison | None:
    """The matrix that holds the worst element, if it is small. Two single numbers need no picture."""
    got, expected, title, wrong = mismatch.got, mismatch.expected, mismatch.part, []
    if got.shape == expected.shape and got.size > 1:
        agree = close(got, expected)
        if lead := worst(got, expected)[:-2]:
            got, expected, title = got[lead], expected[lead], f"{title}[{', '.join(map(str, lead))}]"
        wrong = np.atleast_2d(~agree[lead]).tolist()
    shapes = [np.atleast_2d(array).shape for array in (got, expected)]
    small = all(len(shape) == 2 and 0 < shape[0] <= _ROWS and 0 < shape[1] <= _COLUMNS for shape in shapes)
    return Comparison(title, _text(got), _text(expected), wrong) if small and expected.size > 1 else None
