"""Naming the mistake. Each finder returns a cause only when the evidence bears it out."""

import re
from collections.abc import Callable

import numpy as np

from chainrule.diagnosis import code, containers, errors, known_mistakes, localise, precision, relations, syntax_rules
from chainrule.diagnosis.evidence import Cause, Evidence
from chainrule.errors import FAULTS

FINDERS: list[Callable[[Evidence], Cause | None]] = [
    code.unfinished,
    code.missing_name,
    code.exhausted,
    code.stray_symbol,
    code.notebook_global,
    known_mistakes.by_fingerprint,
    known_mistakes.named_by_judge,
    known_mistakes.on_ordinary_cases,
    code.pads_every_axis,
    errors.raised,
    containers.not_numbers,
    containers.misassembled,
    precision.not_finite,
    relations.exact,
    known_mistakes.derived,
    known_mistakes.with_a_factor_too,
]
# These say where the fault lies rather than what it is.
LOCATORS: list[Callable[[Evidence], Cause | None]] = [
    code.unused_argument,
    relations.partial,
    code.overwritten_argument,
    code.outside_variable,
    localise.narrowed,
]


def _first(finders: list[Callable[[Evidence], Cause | None]], evidence: Evidence) -> Cause | None:
    with np.errstate(all="ignore"):
        return next(filter(None, (finder(evidence) for finder in finders)), None)


def _located(evidence: Evidence) -> Cause | None:
    where, loose = _first(LOCATORS, evidence), syntax_rules.loose_end_in(evidence.exercise.name, evidence.program)
    return Cause(where.id, f"{where.message} {loose.message}") if where and loose else where or loose


def diagnose(evidence: Evidence) -> Cause | None:
    cause, example = _first(FINDERS, evidence), evidence.example
    habit = None if example.minor else syntax_rules.habit_in(evidence.exercise.name, evidence.program)
    if not habit:
        return cause or _located(evidence)
    if not cause or cause.id == "wrong-number-of-parts":
        return habit
    # A message opens with what the values show. The slip in the code replaces the usual reasons that follow.
    shown = cause.message if example.outcome.fault else re.split(r"(?<=\.) (?=[A-Z])", cause.message)[0]
    return Cause(cause.id, f"{shown} {habit.message}")


def find_cause(evidence: Evidence) -> Cause | None:
    """As `diagnose`, but the score is settled by now, and no fault in explaining it may cost a grade."""
    try:
        return diagnose(evidence)
    except Exception:
        FAULTS.exception("No cause was found for %s.", evidence.exercise.name)
        return None
