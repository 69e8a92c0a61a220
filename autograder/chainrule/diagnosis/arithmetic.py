"""A result that is the right one with a sign, a factor or a term too many or too few."""

from collections.abc import Callable
from typing import Any

import numpy as np

from chainrule.diagnosis.evidence import Cause
from chainrule.diagnosis.parts import ResultPart, Sample, near
from chainrule.diagnosis.quantities import as_amount, as_factor, number, same
from chainrule.suite.declare import Case, Exercise

_FUNCTIONS: list[tuple[str, str, str, Callable[[np.ndarray], np.ndarray]]] = [
    ("complement", "is 1 minus the right one", "Check which case, or which term, comes first.", lambda x: 1 - x),
    ("absolute-value", "is the absolute value of the right one", "The signs matter here.", np.abs),
    ("negatives-lost", "is the right one with its negative values set to 0", "", lambda x: np.maximum(x, 0)),
    ("reciprocal", "is 1 over the right one", "Check which way up each fraction is.", lambda x: 1 / x),
    ("squared", "is the square of the right one", "Look for a missing root, or a factor that comes twice.", np.square),
    ("square-root", "is the square root of the right one", "Look for an extra root, or a missing square.", np.sqrt),
    ("exponential", "is the exponential of the right one", "Look for an extra exp, or a missing log.", np.exp),
    ("logarithm", "is the logarithm of the right one", "", np.log),
    ("signs-only", "holds only the signs of the right one, and has lost the sizes", "", np.sign),
]


def _enough(part: ResultPart) -> bool:
    """One free number can be fitted to any one or two values."""
    return sum(sample.got.size for sample in part.failing) >= 3


def _multiples(
    part: ResultPart, base: Callable[[Sample], Any], unit: Callable[[Sample], Any]
) -> tuple[list[float], list[Case]] | None:
    """For each sample, the r with which got = base + r·unit, if there always is one."""
    values, cases = [], []

    def fitted(sample: Sample) -> bool:
        start, step = base(sample), unit(sample)
        if np.shape(step) != sample.got.shape:
            step = np.broadcast_to(step, sample.got.shape)
        if not (weight := np.vdot(step, step)) > 1e-9:
            return near(sample.got, start + step)
        values.append(float(np.vdot(sample.got - start, step) / weight))
        cases.append(sample.trial.case)
        return near(sample.got, start + values[-1] * step)

    return (values, cases) if _enough(part) and part.holds(fitted) and values else None


def _arrays(part: ResultPart) -> list[str]:
    """The arguments that can be combined with this array element by element."""
    shape = part.lead.got.shape
    return [
        name
        for name, array in part.lead.operands.items()
        if 0 < array.ndim <= len(shape) and all(size in (1, own) for size, own in zip(array.shape[::-1], shape[::-1]))
    ]


def constant(part: ResultPart, exercise: Exercise) -> Cause | None:
    value = part.lead.got.item(0) if part.lead.got.size else 0.0
    if not _enough(part) or not part.holds(lambda sample: (np.abs(sample.got - value) < 1e-12).all()):
        return None
    advice = "Print each step, to find where the input stops mattering."
    if value == 0:
        advice = "The usual causes are a result that is never stored, terms that cancel, or a factor that stays 0."
    everywhere = " everywhere" if part.lead.got.size > 1 else ""
    return Cause("constant-result", f"{part.subject} is {number(value + 0.0)}{everywhere}, whatever the input.", advice)


def argument_itself(part: ResultPart, exercise: Exercise) -> Cause | None:
    for name in part.lead.operands:
        if part.equals(lambda sample: sample.operands[name]):
            advice = "" if exercise.value else "Either the change is 0, or it is lost before the `return`."
            return Cause("argument-returned", f"{part.subject} is just `{name}`, as it came in.", advice)
    return None


def scaled(part: ResultPart, exercise: Exercise) -> Cause | None:
    fit = _multiples(part, lambda sample: 0.0, lambda sample: sample.expected)
    if not fit or not (factor := as_factor(*fit, exercise)):
        return None
    if factor.is_about(-1):
        return Cause("wrong-sign", f"{part.subject} has the right size but the opposite sign.", "Check each minus.")
    advice = "Look for a factor that is missing, or that is applied once too often."
    if factor.changes_base:
        advice = "That is the mark of a logarithm to another base."
    elif factor.is_sample_count:
        advice = "Should this step take a sum or a mean, and has the 1/m been applied elsewhere already?"
    return Cause("constant-factor", f"{part.subject} is the right one {factor.words}.", advice)


def offset(part: ResultPart, exercise: Exercise) -> Cause | None:
    fit = _multiples(part, lambda sample: sample.expected, lambda sample: 1.0)
    if not fit or not (words := as_amount(*fit, exercise)):
        return None
    counts = part.holds(lambda sample: sample.whole_numbers) and all(
        same(abs(fit[0][0]), 1) and same(gap, fit[0][0]) for gap in fit[0]
    )
    advice = "Count from 0, and count both ends." if counts else "Look for a missing, extra or misplaced term."
    return Cause("constant-offset", f"{part.subject} is always {words}.", advice)


def function_of_it(part: ResultPart, exercise: Exercise) -> Cause | None:
    for id, words, advice, function in _FUNCTIONS if _enough(part) else ():
        if part.equals(lambda sample: function(sample.expected)):
            return Cause(id, f"{part.subject} {words}.", advice)
    return None


def wrong_step(part: ResultPart, exercise: Exercise) -> Cause | None:
    """The result is an argument plus a change, and only the size of the change is wrong."""
    for name, array in part.lead.operands.items():
        # Any single number is any other plus a change, so that needs the same name to mean anything.
        if array.shape != part.lead.got.shape or (array.ndim == 0 and name not in part.names):
            continue
        fit = _multiples(part, lambda s: s.operands[name], lambda s: s.expected - s.operands[name])
        if fit and (factor := as_factor(*fit, exercise)):
            if factor.is_about(-1):
                return Cause("wrong-direction", f"{part.subject} moves from `{name}` the right distance the wrong way.")
            return Cause("wrong-step-size", f"{part.subject} differs from `{name}` by the right change {factor.words}.")
    return None


def wrong_term(part: ResultPart, exercise: Exercise) -> Cause | None:
    for name in _arrays(part):
        fit = _multiples(part, lambda sample: sample.expected, lambda sample: sample.operands[name])
        if fit and (factor := as_factor([abs(value) for value in fit[0]], fit[1], exercise)):
            if min(fit[0]) < 0 < max(fit[0]):
                continue
            term = f"`{name}`" if factor.is_about(1) else f"`{name}` {factor.words}"
            message = f"{part.subject} is the right one {'plus' if fit[0][0] > 0 else 'minus'} {term}."
            return Cause("wrong-term", message, f"Check the term with `{name}`: its sign, and how often it counts.")
    return None


def wrong_factor(part: ResultPart, exercise: Exercise) -> Cause | None:
    for name in _arrays(part) if _enough(part) else ():
        if part.equals(lambda sample: sample.expected * sample.operands[name]):
            return Cause("extra-factor", f"{part.subject} is the right one times `{name}`: one factor too many.")
        if part.holds(lambda sample: near(sample.expected, sample.got * sample.operands[name])):
            return Cause("missing-factor", f"{part.subject} would be right if it were multiplied by `{name}`.")
    return None


def by_line(part: ResultPart, exercise: Exercise) -> Cause | None:
    """One unrecognised factor or offset for the whole array, or one for each column or row."""
    if not any(sample.got.size > 2 and np.ptp(sample.expected) > 0 for sample in part.failing):
        return None
    lines: list[tuple[int | None, str]] = [(None, "one number, which changes with the input")]
    if part.lead.got.ndim == 2 and any(min(sample.got.shape, default=0) > 2 for sample in part.failing):
        lines += [(0, "a different number in each column"), (1, "a different number in each row")]
    for axis, words in lines:

        def rescaled(sample: Sample) -> np.ndarray:
            got, right = sample.got, sample.expected
            factors = (got * right).sum(axis, keepdims=True) / (right * right).sum(axis, keepdims=True)
            return right * np.where(np.abs(factors) > 1e-3, factors, np.nan)

        # A line with a single non-zero element would fit any factor.
        if np.count_nonzero(part.lead.expected) > max(part.lead.got.shape, default=1) / 2 + 1 and part.equals(rescaled):
            advice = "The proportions are right, so look at what you divide or multiply by."
            return Cause("wrong-scale", f"{part.subject} is the right one times {words}.", advice)
        if part.equals(lambda s: s.expected + (s.got - s.expected).mean(axis, keepdims=True)):
            advice = "The differences are right, so look at what you add or subtract."
            return Cause("wrong-shift", f"{part.subject} is the right one plus {words}.", advice)
    return None
