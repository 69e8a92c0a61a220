"""A result of the wrong shape."""

from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np

from chainrule.diagnosis.arrangement import line_name
from chainrule.diagnosis.evidence import Cause
from chainrule.diagnosis.parts import ResultPart, Sample, near
from chainrule.diagnosis.quantities import varying
from chainrule.suite.declare import Exercise

_REDUCTIONS: dict[str, Callable[..., np.ndarray]] = {"sum": np.add.reduce, "mean": np.mean}


def _shapes(part: ResultPart) -> str:
    got, right = part.lead.got.shape, part.lead.expected.shape
    return f"{f'shape {got}' if got else 'a single number'} where {right or 'a single number'} belongs"


def _axes(ndim: int) -> Iterator[tuple[int, ...] | None]:
    yield None
    for count in range(1, min(ndim, 4)):
        yield from combinations(range(ndim), count)


def _over(axes: tuple[int, ...] | None) -> str:
    if axes is None:
        return "all its elements"
    return f"axis {axes[0]}" if len(axes) == 1 else f"the axes {axes}"


def empty(part: ResultPart, exercise: Exercise) -> Cause | None:
    if any(sample.got.size for sample in part.failing):
        return None
    message = f"{part.subject} is empty, with {_shapes(part)}."
    return Cause("empty-result", message, "A slice or a range stops before it starts, as one that ends at -0 does.")


def reshaped(part: ResultPart, exercise: Exercise) -> Cause | None:
    lead = part.lead
    if part.holds(lambda sample: near(sample.got.ravel(), sample.expected.ravel())):
        if lead.got.squeeze().shape != lead.expected.squeeze().shape:
            id, advice = "wrong-layout", "Check the sizes that you reshape to."
        elif lead.got.ndim < lead.expected.ndim:
            id, advice = "axis-lost", "A reduction or an integer index has dropped an axis that should stay."
        else:
            id, advice = "extra-axis", "An axis of length 1 is there that should not be."
        return Cause(id, f"{part.subject} has the right numbers, but {_shapes(part)}.", advice)
    if lead.got.size > lead.expected.size and part.equals(lambda s: np.broadcast_to(s.expected, s.got.shape)):
        return Cause(
            "repeated", f"{part.subject} is the right one repeated, with {_shapes(part)}.", "It was broadcast."
        )
    if lead.got.ndim == 2 and part.holds(
        lambda s: len(set(s.got.shape)) == 1 and near(s.got.diagonal(), s.expected.ravel())
    ):
        message = f"{part.subject} has the right numbers on its diagonal, but {_shapes(part)}."
        return Cause("all-pairs", message, "A row has met a column, which pairs every element with every other.")
    return None


def reduced(part: ResultPart, exercise: Exercise) -> Cause | None:
    """A sum or a mean too few, or one too many."""
    lead = part.lead
    too_large = lead.got.size > lead.expected.size
    if not part.holds(lambda sample: sample.got.size):
        return None

    def large(sample: Sample) -> np.ndarray:
        return sample.got if too_large else sample.expected

    def small(sample: Sample) -> np.ndarray:
        return sample.expected if too_large else sample.got

    def shrinks(how: Callable[[np.ndarray], np.ndarray]) -> bool:
        return part.holds(lambda sample: near(small(sample).squeeze(), np.squeeze(how(large(sample)))))

    shape = large(lead).shape
    for axes in _axes(len(shape)):
        if np.prod([size for axis, size in enumerate(shape) if axes and axis not in axes]) != small(lead).size:
            continue
        for word, reduce in _REDUCTIONS.items():
            if shrinks(lambda array: reduce(array, axis=axes)):
                if too_large:
                    message = f"{part.subject} has {_shapes(part)}."
                    advice = "The terms are right, but they are never combined: which index should disappear?"
                    return Cause("not-reduced", message, advice)
                message = f"{part.subject} is the {word} of the right one over {_over(axes)}, with {_shapes(part)}."
                return Cause("over-reduced", message, "An index is lost that should stay.")
    for axis in range(len(shape)):
        for word, index in (("first", 0), ("last", -1)):
            if not too_large and shrinks(lambda array: array.take(index, axis)):
                message = f"{part.subject} is only the {word} {line_name(len(shape), axis)} of the right one."
                return Cause("one-slice-only", message, "Every pass of a loop has to leave its result somewhere.")
    return None


def cropped(part: ResultPart, exercise: Exercise) -> Cause | None:
    """Right as far as it goes, but too short or too long."""
    lead = part.lead
    if not part.holds(lambda sample: sample.got.ndim == sample.expected.ndim > 0):
        return None
    short = lead.got.size < lead.expected.size

    def overlaps(sample: Sample, share: float) -> bool:
        large, small = (sample.expected, sample.got) if short else (sample.got, sample.expected)
        starts = [int(share * (outer - inner)) for outer, inner in zip(large.shape, small.shape)]
        return near(small, large[tuple(slice(start, start + size) for start, size in zip(starts, small.shape))])

    for share, where in ((0, "at the end"), (1, "at the start"), (0.5, "on both sides")):
        if any(sample.got.size for sample in part.failing) and part.holds(lambda s: overlaps(s, share)):
            what = f"{'lacks' if short else 'has extra'} entries {where}"
            advice = "Check the padding." if share == 0.5 else "Check the size that you compute, and your ranges."
            message = f"{part.subject} has the right numbers but {what}: {_shapes(part)}."
            return Cause("too-short" if short else "too-long", message, advice)
    return None


def described(part: ResultPart, exercise: Exercise) -> Cause | None:
    """Both shapes in the exercise's own terms, which often shows the axis that was mistaken."""
    lead = part.lead
    if not part.holds(lambda s: (s.got.ndim, s.expected.ndim) == (lead.got.ndim, lead.expected.ndim)):
        return None
    names = {values: name for name, values in varying(exercise, [s.trial.case for s in part.samples]).items()}
    mine, right = (list(zip(*(getattr(s, side).shape for s in part.samples))) for side in ("got", "expected"))

    def in_words(sizes: list[tuple[int, ...]]) -> str | None:
        words = [str(axis_sizes[0]) if len(set(axis_sizes)) == 1 else names.get(axis_sizes) for axis_sizes in sizes]
        if None in words:
            return None
        inside = ", ".join(map(str, words)).replace("`", "")
        return f"({inside}{',' if len(words) == 1 else ''})" if words else "a single number"

    if len(mine) == len(right):
        gaps = {
            axis: {a - b for a, b in zip(*pair)} for axis, pair in enumerate(zip(mine, right)) if pair[0] != pair[1]
        }
        if all(gap <= {0, 1} or gap <= {0, -1} for gap in gaps.values()) and not in_words(mine):
            message = f"{part.subject} has {_shapes(part)}: a size is off by one."
            return Cause("size-off-by-one", message, "Check how you round it, and whether you count both ends.")
    if not (yours := in_words(mine)) or not (wanted := in_words(right)):
        advice = "Work out each size from those of the arguments."
        return Cause("wrong-shape", f"{part.subject} has {_shapes(part)}.", advice)
    # An axis that always has length 1 stands for no index.
    my_indices, right_indices = ({sizes for sizes in axes if set(sizes) != {1}} for axes in (mine, right))
    id = "wrong-shape"
    if my_indices > right_indices:
        advice = "An index is left that should have been summed over, or one was added by broadcasting."
    elif my_indices < right_indices:
        advice = "An index is gone that should stay. Check each sum, product and subscript."
    elif my_indices == right_indices:
        advice = "The sizes are the right ones, but they are not on the right axes."
    else:
        id, advice = "wrong-axis", "The wrong index survives: check which axis you sum, multiply or reduce along."
    return Cause(id, f"{part.subject} comes out as {yours}, but it should be {wanted}.", advice)
