"""Every rule of the diagnosis, in the order in which they are tried. A rule gives a cause only on evidence."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from chainrule.diagnosis import (
    arithmetic,
    arrangement,
    code,
    containers,
    errors,
    known_mistakes,
    localise,
    precision,
    relations,
    shapes,
    syntax_rules,
)
from chainrule.diagnosis.evidence import Cause, Evidence
from chainrule.diagnosis.relations import Relations
from chainrule.errors import fault_log
from chainrule.submission.program import Program

_EXACT = Relations(
    wrong_shape=[shapes.empty, arrangement.transposed, shapes.reshaped, shapes.reduced, shapes.cropped],
    wrong_values=[
        precision.truncated,
        arithmetic.constant,
        arithmetic.argument_itself,
        arithmetic.scaled,
        arithmetic.offset,
        arithmetic.function_of_it,
        arithmetic.wrong_step,
        arrangement.transposed,
        arrangement.moved,
        precision.rounded,
        precision.clipped,
    ],
    nearly_right=[precision.rounded],
)
# These fit some results whose real cause is another, so a derived mistake with the same values goes before them.
_LIKELY = Relations(wrong_values=[arithmetic.wrong_term, arithmetic.wrong_factor])
_PARTIAL = Relations(
    wrong_shape=[shapes.described],
    wrong_values=[
        arrangement.shuffled,
        arrangement.region,
        arrangement.by_sign,
        arithmetic.by_line,
        precision.slightly_off,
    ],
    nearly_right=[precision.slightly_off],
)
# First these, which say what the mistake is.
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
    partial(relations.of_all_parts, _EXACT),
    known_mistakes.derived,
    known_mistakes.with_a_factor_too,
]
# Then these, which say what in the code makes it.
SYNTAX_RULES: list[syntax_rules.Rule] = [
    syntax_rules.return_in_loop,
    syntax_rules.aliased_rows,
    syntax_rules.shared_object,
    syntax_rules.result_dropped,
    syntax_rules.never_reset,
    syntax_rules.reset_in_loop,
    syntax_rules.left_out_of_loop,
    syntax_rules.loop_variable_misused,
    syntax_rules.overwritten_total,
    syntax_rules.scaled_on_every_pass,
    syntax_rules.record_not_updated,
    syntax_rules.argument_replaced,
    syntax_rules.wrong_name_updated,
]
# Failing both, these say where it lies.
LOCATORS: list[Callable[[Evidence], Cause | None]] = [
    code.unused_argument,
    partial(relations.of_one_part, _EXACT, _LIKELY, _PARTIAL),
    code.overwritten_argument,
    code.outside_variable,
    localise.narrowed,
]
# Right answers break these too, so they are worth a mention only beside a locator, or when there is nothing else.
LOOSE_ENDS: list[syntax_rules.Rule] = [syntax_rules.never_used]


def _first(finders: list[Callable[[Evidence], Cause | None]], evidence: Evidence, results: Evidence) -> Cause | None:
    """Only the rules in `code` see the student's code. What the others find in `results` holds for anyone."""
    causes = (
        finder(evidence) if finder.__module__ == code.__name__ else evidence.trials.once(finder, results)
        for finder in finders
    )
    with np.errstate(all="ignore"):
        return next(filter(None, causes), None)


def diagnose(evidence: Evidence) -> Cause | None:
    name, program, example = evidence.exercise.name, evidence.program, evidence.example
    results = Evidence(evidence.exercise, evidence.entry, evidence.trials, Program([]), {})
    cause = _first(FINDERS, evidence, results)
    in_code = None if example.minor else syntax_rules.first_broken(SYNTAX_RULES, name, program)
    # A list of the wrong length is only a symptom, if the loop that fills it is seen to be wrong.
    if cause and in_code and cause.id != "wrong-number-of-parts":
        return cause.followed_by(in_code.message) if example.outcome.fault else replace(cause, advice=in_code.message)
    if in_code or cause:
        return in_code or cause
    where, loose_end = _first(LOCATORS, evidence, results), syntax_rules.first_broken(LOOSE_ENDS, name, program)
    return where.followed_by(loose_end.message) if where and loose_end else where or loose_end


def find_cause(evidence: Evidence) -> Cause | None:
    """As `diagnose`, but the score is settled by now, and no fault in explaining it may cost a grade."""
    try:
        return diagnose(evidence)
    except Exception:
        fault_log().exception("No cause was found for %s.", evidence.exercise.name)
        return None
