"""Mistakes that the exercise's author foresaw."""

from chainrule.judge.evidence import Cause, Evidence
from chainrule.suite.fingerprint import alike


def by_fingerprint(evidence: Evidence) -> Cause | None:
    """A known wrong answer that behaves as this one does on every public case."""
    if not evidence.entry.mistakes:
        return None
    observed = [trial.fingerprint for trial in evidence.trials]
    matches = (each for each in evidence.entry.mistakes if all(map(alike, each.fingerprints, observed)))
    return next((Cause(each.id, each.message) for each in matches), None)


def named_by_judge(evidence: Evidence) -> Cause | None:
    """A broken property, which the judge has a name for."""
    wrong = evidence.example.wrong
    return Cause(wrong.mistake, wrong.message) if wrong and wrong.mistake else None
