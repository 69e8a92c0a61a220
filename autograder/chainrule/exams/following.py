"""Marking a hand calculation. Each number may be right outright, or right given the student's own earlier numbers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from chainrule.diagnosis.evidence import Cause
from chainrule.exams.formula import Bounded, bounded, names_in, number, substitute
from chainrule.exams.markup import equation_text
from chainrule.exams.paper import Numbers, Part

Written = Mapping[str, np.ndarray]
"""The student's numbers by part, without the parts that are blank."""


@dataclass(frozen=True)
class Mark:
    share: float
    cause: Cause | None = None
    evidence: str = ""
    advice: str = ""


def tolerance(problem: Numbers, error: float = 0) -> float:
    """At least one unit in the last place, so that cutting a number off passes as rounding does."""
    return 1e-9 + (0 if problem.decimals is None else max(error, 10**-problem.decimals))


def worked(formula: str, values: Mapping[str, float], value: float, decimals: int | None) -> str:
    """The formula, then with its numbers put in, then its value. One more decimal is carried than is asked for."""
    digits = None if decimals is None else decimals + 1
    filled = substitute(formula, {name: number(values[name], digits) for name in names_in(formula)})
    shown = number(value, digits)
    sign = "=" if shown == number(value) else "≈"
    return f"{formula} {sign} {shown}" if filled == shown else f"{formula} = {filled} {sign} {shown}"


class FollowThrough:
    """The calculation as it goes on from what a student wrote."""

    def __init__(self, problem: Numbers, written: Written) -> None:
        self.problem = problem
        parts = [part for part in problem.parts if part.name in written]
        self.wrote = {step: float(x) for part in parts for step, x in zip(part.steps, written[part.name].flat)}
        self.values: dict[str, Bounded] = {name: (value, 0.0) for name, value in problem.given.items()}
        self.follows: dict[str, list[Bounded]] = {}
        # A student may have carried more digits than they wrote down.
        unwritten = 0 if problem.decimals is None else tolerance(problem) / 2
        for step, formulas in problem.steps.items():
            self.follows[step] = [self.evaluate(formula) for formula in formulas]
            self.values[step] = (self.wrote[step], unwritten) if step in self.wrote else self.follows[step][0]

    def evaluate(self, formula: str) -> Bounded:
        return bounded(formula, self.values, self.problem.decimals)

    def is_trivial(self, part: Part) -> bool:
        """Whether a wrong zero has turned the whole part into zeros, which leaves nothing to work out."""
        used = {name for step in part.steps for name in names_in(self.problem.steps[step][0])}
        zeroed = any(self.values[name][0] == 0 != self.problem.values.get(name, 0) for name in used)
        return zeroed and all(self.follows[step][0][0] == 0 for step in part.steps)

    def near(self, got: float, target: Bounded, slack: float = 0) -> bool:
        return math.isfinite(sum(target)) and abs(got - target[0]) <= tolerance(self.problem, target[1]) + slack


def mark_numbers(problem: Numbers, written: Written, follow: bool = True) -> dict[str, Mark]:
    own = FollowThrough(problem, written)
    right = FollowThrough(problem, {part.name: problem.answer(part) for part in problem.parts})
    # One number written everywhere would follow from itself.
    follow = follow and len(set(own.wrote.values())) > 1
    marks: dict[str, Mark] = {}

    def targets(part: Part, step: str) -> list[Bounded]:
        return right.follows[step][:1] + (own.follows[step] if follow and not own.is_trivial(part) else [])

    def misses(part: Part, slack: float = 0) -> list[str]:
        return [s for s in part.steps if not any(own.near(own.wrote[s], target, slack) for target in targets(part, s))]

    def too_rough(part: Part) -> bool:
        if not problem.decimals:
            return False
        digits = problem.decimals - 1
        is_a_decimal_short = all(round(own.wrote[step], digits) == own.wrote[step] for step in part.steps)
        return is_a_decimal_short and not misses(part, slack=10**-digits / 2)

    for part in (part for part in problem.parts if part.name in written):
        slipped = any(mark.share < 1 for mark in marks.values())
        if not (missed := misses(part)):
            carried = slipped and not all(own.near(own.wrote[s], right.follows[s][0]) for s in part.steps)
            marks[part.name] = Mark(1, advice="Right, given your own earlier numbers." if carried else "")
        elif not too_rough(part):
            working = own if follow and slipped else right
            marks[part.name] = Mark(0, _cause(part, own, right), _evidence(missed[0], own, working))
        elif any(mark.share == 0.5 for mark in marks.values()):
            marks[part.name] = Mark(1, advice="Rounded too far, which has cost you once already.")
        else:
            cause = Cause(
                "too-few-decimals", f"Right as far as it goes, but {problem.decimals} decimals are asked for."
            )
            marks[part.name] = Mark(0.5, cause, _evidence(missed[0], own, right))
    return marks


def _cause(part: Part, own: FollowThrough, right: FollowThrough) -> Cause | None:
    for slip in part.slips:
        for working in (right, own):
            formulas = {step: slip.formulas.get(step, own.problem.steps[step][0]) for step in part.steps}
            if all(own.near(own.wrote[step], working.evaluate(formula)) for step, formula in formulas.items()):
                return Cause(slip.id, slip.message)
    return None


def _evidence(step: str, own: FollowThrough, working: FollowThrough) -> str:
    problem = own.problem
    formula, value = problem.steps[step][0], problem.values[step]
    lines = [
        f"Your {equation_text(step)} is {own.wrote[step]:.6g}, but it should be {number(value, problem.decimals)}.",
        equation_text(f"{step} = {worked(formula, problem.given | problem.values, value, problem.decimals)}"),
    ]
    followed = working.follows[step][0][0]
    if math.isfinite(followed) and not own.near(value, working.follows[step][0]):
        lines.append(f"Your own earlier numbers would give {number(followed, problem.decimals)}.")
    return "\n".join(lines)
