"""Numbers that floating point, an integer type, rounding or clipping has spoilt."""

import numpy as np

from chainrule.diagnosis.evidence import Cause, Evidence
from chainrule.diagnosis.parts import ResultPart, near
from chainrule.diagnosis.quantities import number
from chainrule.suite.declare import Exercise
from chainrule.suite.fingerprint import leaves
from chainrule.trials import Trial

OVERFLOW = (
    "An exponential overflows: beyond about 709 it is inf, and inf/inf is nan. "
    "Rearrange the formula so that no large positive number reaches exp."
)
# By the start and the end of NumPy's warning.
_WARNINGS = [
    ("overflow", "exp", "overflow", OVERFLOW),
    ("overflow", "", "overflow", "A number along the way grows past the largest float, about 1e308."),
    ("divide by zero", "log", "log-of-zero", "You take the logarithm of 0, or of a number so small that it became 0."),
    ("invalid value", "log", "log-of-negative", "You take the logarithm of a negative number. Print what goes in."),
    (
        "invalid value",
        "sqrt",
        "root-of-negative",
        "You take the root of a negative number. Print each factor under it.",
    ),
    ("divide by zero", "", "division-by-zero", "You divide by zero. Which denominator can vanish on this input?"),
    ("invalid value", "divide", "division-by-zero", "You divide 0 by 0. Which denominator can vanish on this input?"),
    ("Mean of empty slice", "", "empty-slice", "You take the mean of an empty slice."),
]


def _finite(value: object) -> bool:
    return all(np.isfinite(array).all() for array in leaves(value))


def not_finite(evidence: Evidence) -> Cause | None:
    example = evidence.example
    if example.outcome.fault or _finite(example.got) or not _finite(example.case.expected):
        return None

    def spoilt(trial: Trial) -> bool:
        return bool(trial.outcome.warning) and not _finite(trial.got)

    # Python shows a warning once for each line, so it may have come with an earlier case.
    warned = [trial for trial in evidence.failed if spoilt(trial)] or [t for t in evidence.trials if t.outcome.warning]
    warning = example.outcome.warning or "".join(trial.outcome.warning for trial in warned[:1])
    for start, end, id, message in _WARNINGS:
        if warning.startswith(start) and end in warning.rpartition(" ")[2]:
            return Cause(id, "Your result holds inf or nan.", message)
    return Cause("not-finite", "Your result holds inf or nan.", "Print the steps to find the first one that does.")


def truncated(part: ResultPart, exercise: Exercise) -> Cause | None:
    failing = ResultPart(part.names, part.failing)
    if not failing.holds(lambda s: (s.got == np.round(s.got)).all() and (s.expected != np.round(s.expected)).any()):
        return None
    if failing.holds(lambda sample: sample.whole_numbers) and part.lead.trial.case.label:
        advice = "An array that is copied or shaped from an integer one holds integers, and cuts off what you store."
    elif sum(s.got.size for s in part.failing) < 3 or not any(sample.got.any() for sample in part.failing):
        return None
    elif failing.equals(lambda sample: np.trunc(sample.expected)):
        advice = "It has passed through int, or through an array of integers."
    elif failing.equals(lambda sample: np.floor(sample.expected)):
        advice = "It is rounded down, as by // or floor."
    else:
        return None
    return Cause("integer-truncation", f"{part.subject} has lost its fractions.", advice)


def rounded(part: ResultPart, exercise: Exercise) -> Cause | None:
    for digits in range(6):
        if not part.holds(lambda sample: (np.abs(sample.got - sample.got.round(digits)) < 1e-9).all()):
            continue
        gap = 0.51 * 10.0**-digits
        if part.holds(lambda sample: (np.abs(sample.got - sample.expected) <= gap).all()):
            places = f"{digits} decimal place{'s' if digits > 1 else ''}" if digits else "whole numbers"
            return Cause("rounded", f"{part.subject} is the right one rounded to {places}.", "Keep every digit.")
        break
    return None


def clipped(part: ResultPart, exercise: Exercise) -> Cause | None:
    got = np.concatenate([sample.got.ravel() for sample in part.samples])
    right = np.concatenate([sample.expected.ravel() for sample in part.samples])
    low, high = got.min(), got.max()
    if not (low < high and near(got, right.clip(low, high)) and ((right > low) & (right < high)).sum() > 2):
        return None
    limits = [f"below {number(low)}"] if right.min() < low - 1e-4 else []
    if right.max() > high + 1e-4:
        limits.append(f"above {number(high)}")
    return Cause("clipped", f"{part.subject} is right, except that it is cut off: it never goes {' or '.join(limits)}.")


def slightly_off(part: ResultPart, exercise: Exercise) -> Cause | None:
    def error(got: np.ndarray, right: np.ndarray) -> float:
        return float(np.abs(got - right).max() / np.abs(right).max())

    errors = [error(sample.got, sample.expected) for sample in part.failing]
    if not all(size < 5e-3 for size in errors):
        return None
    message = f"{part.subject} is close, but off by up to {100 * max(errors):.1g}%, which is more than rounding error."
    usual = "an approximated constant, a small number added in the wrong place, or a value used after its update"
    return Cause("slightly-off", message, f"The usual causes are {usual}.")
