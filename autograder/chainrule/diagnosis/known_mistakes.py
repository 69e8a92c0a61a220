"""Wrong answers that the key can recognise: those that the author foresaw, and those that `build` derived."""

import re
from collections.abc import Sequence

import numpy as np

from chainrule.diagnosis.evidence import Basis, Cause, Evidence
from chainrule.suite.declare import Case
from chainrule.suite.fingerprint import Fingerprint, alike, fingerprint, leaves, raised, sizes_in
from chainrule.trials import Trial


def _authored_cause(id: str, text: str, basis: Basis = "values") -> Cause:
    """An author writes one text, whose first sentence is the finding."""
    finding, *advice = re.split(r"(?<=\.) (?=[A-Z])", text)
    return Cause(id, finding, " ".join(advice), basis)


def by_fingerprint(evidence: Evidence) -> Cause | None:
    """A known wrong answer that behaves as this one does on every public case."""
    trials = evidence.trials
    # An error that names no sizes is known only by its type, which too many mistakes share.
    if all((fault := trial.outcome.fault) and not sizes_in(fault.text) for trial in evidence.failed):
        return None
    for mistake in evidence.entry.mistakes:
        if all(alike(known, trial.fingerprint) for known, trial in zip(mistake.fingerprints, trials)):
            return _authored_cause(mistake.id, mistake.message, "known")
    return None


def _only_match(evidence: Evidence, factors: Sequence[float]) -> Cause | None:
    """The one known mistake that fits the ordinary cases, once its result on each is multiplied by that case's factor.

    Two ways of writing one mistake can raise different errors, so any two errors match.
    """
    if not any(trial.wrong and not trial.outcome.fault and not trial.minor for trial in evidence.ordinary):
        return None

    def matches(known: Fingerprint, trial: Trial, factor: float) -> bool:
        if trial.case.label:  # An edge case.
            return True
        if trial.outcome.fault:
            return raised(known)
        form, size, first, second = known
        mine = trial.fingerprint
        return form == mine[0] and alike((form, abs(factor) * size, factor * first, factor * second), mine)

    found = {
        mistake.id: _authored_cause(mistake.id, mistake.message, "known")
        for mistake in evidence.entry.mistakes
        if all(map(matches, mistake.fingerprints, evidence.trials, factors))
    }
    return found.popitem()[1] if len(found) == 1 else None


def on_ordinary_cases(evidence: Evidence) -> Cause | None:
    """The one known mistake that gives these very values on the ordinary cases, whatever happens at the edges."""
    return _only_match(evidence, [1] * len(evidence.trials))


def with_a_factor_too(evidence: Evidence) -> Cause | None:
    """A known mistake, and on top of it a lost minus, a 2 or the number of samples."""
    count = len(evidence.trials)
    factors: dict[str, Sequence[float]] = {
        "Your sign is reversed": [-1] * count,
        "Your result has a factor of 2 too many": [2] * count,
        "Your result lacks a factor of 2": [0.5] * count,
    }
    if all(samples := [evidence.dimensions(trial.case).get("m", 0) for trial in evidence.trials]):
        factors["Your result lacks a division by m, the number of samples"] = samples
        factors["Your result is divided by m, the number of samples, once too often"] = [1 / m for m in samples]
    for words, per_case in factors.items():
        if cause := _only_match(evidence, per_case):
            return Cause(cause.id, f"{words}, and there is a second mistake.", cause.message)
    return None


def named_by_judge(evidence: Evidence) -> Cause | None:
    """A broken property, which the judge has a name for."""
    wrong = evidence.example.wrong
    return _authored_cause(wrong.mistake, wrong.message) if wrong and wrong.mistake else None


def signature(results: Sequence[object], cases: Sequence[Case]) -> Fingerprint:
    """One fingerprint for how the results differ from the right ones, so that a small mistake is matched as sharply."""
    mine, right = list(leaves(tuple(results))), list(leaves(tuple(case.expected for case in cases)))
    if len(mine) == len(right):
        # The arcsinh keeps one case with huge values from drowning the others.
        mine = [np.arcsinh(a - b if a.shape == b.shape or a.size == b.size == 1 else a) for a, b in zip(mine, right)]
    return fingerprint(tuple(mine))


def derived(evidence: Evidence) -> Cause | None:
    """A single change, in the reference or in its arguments, that gives these very values."""
    if not evidence.entry.slips or evidence.example.minor or any(trial.outcome.fault for trial in evidence.ordinary):
        return None
    observed = signature([trial.got for trial in evidence.ordinary], [trial.case for trial in evidence.ordinary])
    for mistake in evidence.entry.slips:
        if alike(mistake.signature, observed):
            return Cause(mistake.id, f"Your result is exactly what comes out when {mistake.clause}.", basis="derived")
    return None
