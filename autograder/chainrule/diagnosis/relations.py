"""Causes that show in how each wrong array relates to the right one."""

from collections.abc import Callable, Sequence

from chainrule.diagnosis import arithmetic, arrangement, localise, precision, shapes
from chainrule.diagnosis.evidence import Cause, Evidence
from chainrule.diagnosis.parts import ResultPart, listing
from chainrule.suite.declare import Exercise

Relation = Callable[[ResultPart, Exercise], Cause | None]

_OF_SHAPES: list[Relation] = [shapes.empty, arrangement.transposed, shapes.reshaped, shapes.reduced, shapes.cropped]
_OF_VALUES: list[Relation] = [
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
]
# These fit some results whose real cause is another, so a slip that gives the same values is the better answer.
_OF_ARGUMENTS: list[Relation] = [arithmetic.wrong_term, arithmetic.wrong_factor]
_PARTIAL: list[Relation] = [
    arrangement.shuffled,
    arrangement.region,
    arrangement.by_sign,
    arithmetic.by_line,
    precision.slightly_off,
]


def _first(relations: Sequence[Relation], part: ResultPart, exercise: Exercise) -> Cause | None:
    return next(filter(None, (relation(part, exercise) for relation in relations)), None)


def _exactly(part: ResultPart, exercise: Exercise) -> Cause | None:
    if part.subtle:
        return precision.rounded(part, exercise)
    return _first(_OF_VALUES if part.shaped else _OF_SHAPES, part, exercise)


def _with_the_rest(cause: Cause, evidence: Evidence, unexplained: Sequence[ResultPart] = ()) -> Cause:
    others = [name for part in unexplained for name in part.names]
    also = f"Your {listing(others)} {'are' if len(others) > 1 else 'is'} wrong too." if others else ""
    return Cause(cause.id, " ".join(filter(None, [cause.message, also, localise.right_parts(evidence)])))


def exact(evidence: Evidence) -> Cause | None:
    """A relation from which every wrong number can be predicted."""
    parts, exercise = evidence.wrong_parts, evidence.exercise
    if not parts or not (cause := _exactly(parts[0], exercise)):
        return None
    if len(parts) == 1:
        return _with_the_rest(cause, evidence)
    if len({part.where for part in parts}) == 1:
        names, samples = (sum((part.names for part in parts), ()), [s for part in parts for s in part.samples])
        if shared := _exactly(ResultPart(names, samples, parts[0].where), exercise):
            return _with_the_rest(shared, evidence)
    messages = [cause.message]
    for part in parts[1:4]:
        if not (other := _exactly(part, exercise)):
            return None
        messages.append(other.message.partition(". ")[0].rstrip(".") + ".")
    return _with_the_rest(Cause(cause.id, " ".join(messages)), evidence, parts[4:])


def partial(evidence: Evidence) -> Cause | None:
    """What is certain of one wrong array, when no simple relation covers the whole result."""
    parts, exercise = evidence.wrong_parts, evidence.exercise
    for part in parts[:4]:
        cause = _exactly(part, exercise) if len(parts) > 1 else None
        if part.shaped and not part.subtle:
            cause = cause or _first(_OF_ARGUMENTS, part, exercise)
        if not part.shaped:
            cause = cause or shapes.described(part, exercise)
        elif evidence.has_one_answer:
            cause = cause or _first(_PARTIAL[-1:] if part.subtle else _PARTIAL, part, exercise)
        if cause:
            return _with_the_rest(cause, evidence, [other for other in parts if other is not part])
    return None
