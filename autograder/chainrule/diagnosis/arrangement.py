"""The right numbers in the wrong places, and wrong numbers in some places only."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from chainrule.diagnosis.evidence import Cause
from chainrule.diagnosis.parts import ResultPart, Sample, near
from chainrule.suite.declare import Exercise


def line_name(ndim: int, axis: int) -> str:
    """What one index along an axis picks out."""
    if ndim == 1:
        return "element"
    return ("row", "column")[axis] if ndim == 2 else f"slice along axis {axis}"


def along(axis: int, stretch: slice) -> tuple[slice, ...]:
    return (*[slice(None)] * axis, stretch)


def _varied(part: ResultPart) -> bool:
    """With only a few different values, a rearrangement can fit by chance."""
    return part.lead.expected.ndim > 0 and sum(sample.expected.size for sample in part.failing) >= 6


def transposed(part: ResultPart, exercise: Exercise) -> Cause | None:
    ndim, shape = part.lead.expected.ndim, part.lead.expected.shape
    if not 2 <= ndim <= 4 or sorted(shape) != sorted(part.lead.got.shape):
        return None
    for order in list(permutations(range(ndim)))[1:]:
        if part.equals(lambda sample: sample.expected.transpose(order)):
            if ndim == 2:
                advice = f"Which index belongs on the rows? Here the shape should be {shape}."
                return Cause("transposed", f"{part.subject} is the transpose of the right one.", advice)
            return Cause("axes-swapped", f"{part.subject} has the right numbers, with its axes in the order {order}.")
    return None


def moved(part: ResultPart, exercise: Exercise) -> Cause | None:
    ndim = part.lead.expected.ndim
    if not _varied(part):
        return None
    for axes in [*((axis,) for axis in range(ndim)), *([(ndim - 2, ndim - 1)] if ndim > 1 else [])]:
        if part.equals(lambda sample: np.flip(sample.expected, axes)):
            along_axes = f"along {'axes' if axes[1:] else 'axis'} {' and '.join(map(str, axes))}"
            words = "backwards" if ndim == 1 else f"flipped {along_axes}"
            advice = "Look for a flip, or an index that runs the wrong way."
            return Cause("flipped", f"{part.subject} is the right one {words}.", advice)
    early, late = slice(None, -1), slice(1, None)
    for axis in range(ndim):
        if not any(sample.got.ndim == ndim and sample.got.shape[axis] > 2 for sample in part.failing):
            continue
        for mine, right, way in ((late, early, "late"), (early, late, "early")):
            to, source = along(axis, mine), along(axis, right)
            if part.holds(lambda sample: near(sample.got[to], sample.expected[source])):
                message = f"{part.subject} has the right numbers one {line_name(ndim, axis)} too {way}."
                return Cause("shifted", message, "An index is off by one.")
    if ndim > 1 and (
        part.equals(lambda sample: sample.expected.T.reshape(sample.expected.shape))
        or part.equals(lambda sample: sample.expected.reshape(sample.expected.shape[::-1]).T)
    ):
        message = f"{part.subject} has the right numbers and shape, but in mixed-up places."
        return Cause("reshaped-not-transposed", message, "A reshape keeps the reading order, and a transpose does not.")
    return None


def shuffled(part: ResultPart, exercise: Exercise) -> Cause | None:
    distinct = max(len(set(sample.expected.flat)) for sample in part.failing[-2:])
    if distinct > 3 and part.holds(lambda sample: near(np.sort(sample.got, None), np.sort(sample.expected, None))):
        message = f"{part.subject} has all the right numbers, but not in the right places."
        return Cause("wrong-order", message, "Check the order of the indices, and of the axes before any reshape.")
    return None


def _regions(ndim: int) -> Iterator[tuple[str, tuple[slice, ...]]]:
    for axis in range(ndim):
        yield f"its first {line_name(ndim, axis)}", along(axis, slice(0, 1))
        yield f"its last {line_name(ndim, axis)}", along(axis, slice(-1, None))
    if ndim > 1:
        yield "its top left corner", (*[slice(None)] * (ndim - 2), slice(0, 1), slice(0, 1))
        yield "its interior", (*[slice(None)] * (ndim - 2), slice(1, -1), slice(1, -1))


def region(part: ResultPart, exercise: Exercise) -> Cause | None:
    """Right in one row, column or the like and nowhere else, or the other way round."""
    if not _varied(part):
        return None
    # A zero that is right by accident says nothing about which elements were computed.
    right = {sample: np.asarray(sample.agrees) & (sample.expected != 0) for sample in part.samples}
    if not any(agrees.any() for sample, agrees in right.items() if sample.wrong):
        return None
    blank = all(not sample.got[~np.asarray(sample.agrees)].any() for sample in part.failing)
    for words, where in _regions(part.lead.got.ndim):

        def split(sample: Sample, good_inside: bool) -> bool:
            good = np.full(sample.got.shape, not good_inside)
            good[where] = good_inside
            return bool(np.asarray(sample.agrees)[good].all() and right[sample][~good].sum() <= 0.1 * (~good).sum())

        if part.holds(lambda sample: split(sample, True)):
            rest = "the rest is never filled in" if blank else "wrong elsewhere"
            usual = "a loop that ends early, a line on the wrong side of a loop, or an index that never changes"
            if not blank:
                usual = "a total or a counter that is reset in the wrong place, a missing index, or a value that is"
                usual += " overwritten while later passes still need it"
            advice = f"The usual causes are {usual}."
            return Cause("partly-right", f"{part.subject} is right in {words}, and {rest}.", advice)
        if part.holds(lambda sample: split(sample, False)):
            how = "is never filled in" if blank else "is wrong"
            message = f"{part.subject} is right except that {words} {how}."
            return Cause("partly-right", message, "Check where your ranges start and stop.")
    return None


def by_sign(part: ResultPart, exercise: Exercise) -> Cause | None:
    """Wrong exactly where an argument is negative, or exactly where it is positive."""
    for name, array in part.lead.operands.items() if _varied(part) else ():
        for sign, words, other in ((-1, "negative", "positive"), (1, "positive", "negative")):
            if (
                array.shape == part.lead.got.shape
                and any(np.any(sample.agrees) for sample in part.failing)
                and part.holds(lambda s: np.array_equal(np.asarray(s.agrees), sign * s.operands[name] <= 0))
            ):
                message = f"{part.subject} is right wherever `{name}` is {other}, and wrong wherever it is {words}."
                return Cause("wrong-for-one-sign", message, f"Work one {words} value through by hand.")
    return None
