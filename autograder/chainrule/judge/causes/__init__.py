"""Naming the mistake. Each finder returns a cause only when the evidence bears it out."""

from collections.abc import Callable

from chainrule.judge.causes import code, known
from chainrule.judge.evidence import Cause, Evidence

FINDERS: list[Callable[[Evidence], Cause | None]] = [
    code.unfinished,
    code.missing_name,
    code.exhausted,
    code.notebook_global,
    known.named_by_judge,
    known.by_fingerprint,
    known.on_ordinary_cases,
]


def find_cause(evidence: Evidence) -> Cause | None:
    return next(filter(None, (finder(evidence) for finder in FINDERS)), None)
