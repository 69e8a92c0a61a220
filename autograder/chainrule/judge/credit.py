"""The share of an exercise's points that a set of trials earns."""

from typing import Any

import numpy as np

from chainrule.diagnosis.evidence import dimensions
from chainrule.suite.compare import Wrong
from chainrule.suite.declare import Case, Exercise
from chainrule.trials import Trial, assess, share_earned


def _scaled(value: Any, factor: float) -> Any:
    if isinstance(value, list | tuple):
        return [_scaled(part, factor) for part in value]
    return value * factor if isinstance(value, float | np.ndarray | np.floating) else value


def _counts(exercise: Exercise, case: Case) -> dict[str, int]:
    """What a mean may run over: a named size, or all the positions of a batch of sequences."""
    sizes = dimensions(exercise, case)
    if "m" in sizes and "T" in sizes:
        sizes["m·T"] = sizes["m"] * sizes["T"]
    return sizes


def _right_when_scaled(exercise: Exercise, trial: Trial, dimension: str, power: int) -> bool:
    if trial.outcome.fault or not (size := _counts(exercise, trial.case).get(dimension)):
        return False
    try:
        assess(exercise, _scaled(trial.got, float(size) ** power), trial.case)
    except Wrong:
        return False
    return True


def credit(exercise: Exercise, trials: list[Trial]) -> float:
    """As `share_earned`, but a mean in place of a sum, or the reverse, also keeps half the points."""
    if (share := share_earned(trials)) or any(trial.case.random for trial in trials):
        return share
    ordinary = [trial for trial in trials if not trial.case.label]
    scalings = ((dimension, power) for dimension in _counts(exercise, ordinary[0].case) for power in (1, -1))
    fits = (all(_right_when_scaled(exercise, trial, *scaling) for trial in ordinary) for scaling in scalings)
    return 0.5 if any(fits) else 0.0
