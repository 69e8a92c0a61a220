"""Wrong answers that the key can recognise: those that the author foresaw, and those that `build` derived."""

from collections.abc import Sequence

import numpy as np

from chainrule.judge.evidence import Cause, Evidence
from chainrule.judge.trial import Trial
from chainrule.suite.declare import Case
from chainrule.suite.fingerprint import Fingerprint, alike, fingerprint, leaves, raised


def by_fingerprint(evidence: Evidence) -> Cause | None:
    """A known wrong answer that behaves as this one does on every public case."""
    trials = evidence.trials
    for each in evidence.entry.mistakes:
        if all(alike(known, trial.fingerprint) for known, trial in zip(each.fingerprints, trials)):
            return Cause(each.id, each.message)
    return None


def _only_match(evidence: Evidence, sign: int) -> Cause | None:
    """Two ways of writing one mistake can raise different errors, so an error matches any other."""
    if not any(trial.wrong and not trial.outcome.fault and not trial.minor for trial in evidence.ordinary):
        return None

    def matches(known: Fingerprint, trial: Trial) -> bool:
        form, size, first, second = known
        return (
            raised(known)
            if trial.outcome.fault
            else alike((form, size, sign * first, sign * second), trial.fingerprint)
        )

    found = {
        each.id: Cause(each.id, each.message)
        for each in evidence.entry.mistakes
        if all(trial.case.label or matches(known, trial) for known, trial in zip(each.fingerprints, evidence.trials))
    }
    return found.popitem()[1] if len(found) == 1 else None


def on_ordinary_cases(evidence: Evidence) -> Cause | None:
    """The one known mistake that gives these very values on the ordinary cases, whatever happens at the edges."""
    return _only_match(evidence, 1)


def with_the_sign_too(evidence: Evidence) -> Cause | None:
    """A known mistake, and a lost minus on top of it."""
    cause = _only_match(evidence, -1)
    return cause and Cause(cause.id, f"Your sign is reversed, and there is a second mistake. {cause.message}")


def named_by_judge(evidence: Evidence) -> Cause | None:
    """A broken property, which the judge has a name for."""
    wrong = evidence.example.wrong
    return Cause(wrong.mistake, wrong.message) if wrong and wrong.mistake else None


def signature(results: Sequence[object], cases: Sequence[Case]) -> Fingerprint:
    """One fingerprint for how the results differ from the right ones, so that a small slip is matched as sharply."""
    mine, right = list(leaves(tuple(results))), list(leaves(tuple(case.expected for case in cases)))
    if len(mine) == len(right):
        # The arcsinh keeps one case with huge values from drowning the others.
        mine = [np.arcsinh(a - b if a.shape == b.shape or a.size == b.size == 1 else a) for a, b in zip(mine, right)]
    return fingerprint(tuple(mine))


def derived(evidence: Evidence) -> Cause | None:
    """A single slip, in the reference or in its arguments, that gives these very values."""
    if not evidence.entry.slips or evidence.example.minor or any(each.outcome.fault for each in evidence.ordinary):
        return None
    observed = signature([trial.got for trial in evidence.ordinary], [trial.case for trial in evidence.ordinary])
    slip = next((each for each in evidence.entry.slips if alike(each.signature, observed)), None)
    return Cause(slip.id, f"Your result is exactly what comes out when {slip.clause}.") if slip else None
