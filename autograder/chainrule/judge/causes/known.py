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


def on_ordinary_cases(evidence: Evidence) -> Cause | None:
    """The one known wrong answer that behaves as this one does on every ordinary case, and fails there.

    Two answers with the same slip can still differ at an edge, by their guard against ln 0 for example.
    """
    if not evidence.entry.mistakes or evidence.example.minor:
        return None
    observed = {index: trial.fingerprint for index, trial in enumerate(evidence.trials) if not trial.case.label}
    causes = {
        each.id: Cause(each.id, each.message)
        for each in evidence.entry.mistakes
        if all(alike(each.fingerprints[index], seen) for index, seen in observed.items())
    }
    return causes.popitem()[1] if len(causes) == 1 else None


def named_by_judge(evidence: Evidence) -> Cause | None:
    """A broken property, which the judge has a name for."""
    wrong = evidence.example.wrong
    return Cause(wrong.mistake, wrong.message) if wrong and wrong.mistake else None
