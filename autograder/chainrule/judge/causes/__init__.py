"""Naming the mistake. Each finder returns a cause only when the evidence bears it out."""

from collections.abc import Callable

import numpy as np

from chainrule.judge.causes import code, containers, errors, known, narrowing, precision, relations
from chainrule.judge.evidence import Cause, Evidence

FINDERS: list[Callable[[Evidence], Cause | None]] = [
    code.unfinished,
    code.missing_name,
    code.exhausted,
    code.notebook_global,
    known.by_fingerprint,
    known.named_by_judge,
    known.on_ordinary_cases,
    code.pads_every_axis,
    errors.raised,
    containers.not_numbers,
    containers.misassembled,
    code.returns_too_early,
    precision.not_finite,
    relations.exact,
    known.derived,
    known.with_the_sign_too,
    # From here on, a finder says where the fault lies rather than what it is.
    code.unused_argument,
    relations.partial,
    code.overwritten_argument,
    code.outside_variable,
    narrowing.narrowed,
]


def diagnose(evidence: Evidence) -> Cause | None:
    with np.errstate(all="ignore"):
        return next(filter(None, (finder(evidence) for finder in FINDERS)), None)


def find_cause(evidence: Evidence) -> Cause | None:
    """As `diagnose`, but the score is settled by now, and no fault in explaining it may cost a grade."""
    try:
        return diagnose(evidence)
    except Exception:
        return None
