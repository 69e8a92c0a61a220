"""Causes that show in how each wrong array relates to the right one."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from chainrule.diagnosis import localise
from chainrule.diagnosis.evidence import Cause, Evidence
from chainrule.diagnosis.parts import ResultPart, listing
from chainrule.suite.declare import Exercise

Relation = Callable[[ResultPart, Exercise], Cause | None]


class Relations(Struct, frozen=True):
    """Those to try on an array, in order, for each way in which it can be wrong."""

    wrong_shape: Sequence[Relation] = ()
    wrong_values: Sequence[Relation] = ()
    nearly_right: Sequence[Relation] = ()

    def first(self, part: ResultPart, exercise: Exercise) -> Cause | None:
        relations = self.nearly_right if part.subtle else self.wrong_values if part.shaped else self.wrong_shape
        return next(filter(None, (relation(part, exercise) for relation in relations)), None)


def _with_the_rest(cause: Cause, evidence: Evidence, unexplained: Sequence[ResultPart] = ()) -> Cause:
    others = [name for part in unexplained for name in part.names]
    also = f"Your {listing(others)} {'are' if len(others) > 1 else 'is'} wrong too." if others else ""
    return cause.followed_by(also, localise.right_parts(evidence))


def of_all_parts(exact: Relations, evidence: Evidence) -> Cause | None:
    """A relation from which every wrong number can be predicted."""
    parts, exercise = evidence.wrong_parts, evidence.exercise
    if not parts or not (cause := exact.first(parts[0], exercise)):
        return None
    if len(parts) == 1:
        return _with_the_rest(cause, evidence)
    if len({part.where for part in parts}) == 1:
        names, samples = (sum((part.names for part in parts), ()), [s for part in parts for s in part.samples])
        if shared := exact.first(ResultPart(names, samples, parts[0].where), exercise):
            return _with_the_rest(shared, evidence)
    for part in parts[1:4]:
        if not (other := exact.first(part, exercise)):
            return None
        cause = cause.followed_by(other.finding)
    return _with_the_rest(cause, evidence, parts[4:])


def of_one_part(exact: Relations, likely: Relations, partial: Relations, evidence: Evidence) -> Cause | None:
    """What is certain of one wrong array, when no simple relation covers the whole result."""
    parts, exercise = evidence.wrong_parts, evidence.exercise
    for part in parts[:4]:
        cause = exact.first(part, exercise) if len(parts) > 1 else None
        cause = cause or likely.first(part, exercise)
        if evidence.has_one_answer or not part.shaped:
            cause = cause or partial.first(part, exercise)
        if cause:
            return _with_the_rest(cause, evidence, [other for other in parts if other is not part])
    return None
