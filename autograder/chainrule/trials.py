"""Judging what a worker returned for each case of one exercise."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import Struct

from chainrule.errors import UserError
from chainrule.sandbox.protocol import Outcome, decode
from chainrule.suite.compare import Wrong, require, require_close
from chainrule.suite.declare import Case, Examiner, Exercise
from chainrule.suite.fingerprint import Fingerprint, fingerprint
from chainrule.suite.load import place_of
from chainrule.values import unpack

_DECODER = msgspec.msgpack.Decoder(list[Outcome])
IGNORED_RNG = "Your random numbers do not come from `rng`: {}. Draw all of them from the generator that is passed in."
Finding = TypeVar("Finding")


class Trial(Struct, frozen=True, dict=True):
    case: Case
    outcome: Outcome
    got: Any
    wrong: Wrong | None
    """None for a pass."""
    remark: str | None = None
    """What an examiner said of a pass."""

    @property
    def minor(self) -> bool:
        """Whether this failure leaves half the points."""
        return bool(self.case.label or (self.wrong and self.wrong.minor))

    @cached_property
    def fingerprint(self) -> Fingerprint:
        fault = self.outcome.fault
        return fingerprint(self.got, f"{fault.kind} {fault.text}" if fault else "", self.outcome.changed)


class Trials(list[Trial]):
    """Those of one exercise. All students whose results agree to the last bit share them."""

    @cached_property
    def _findings(self) -> dict[Callable[..., Any], Any]:
        return {}

    def once(self, find: Callable[..., Finding], *args: Any) -> Finding:
        """`find(*args)`, which must follow from these trials and their exercise alone, and not from anyone's code."""
        if find not in self._findings:
            self._findings[find] = find(*args)
        return self._findings[find]


def assess(exercise: Exercise, got: Any, case: Case) -> None:
    """Raises `Wrong` unless `got` is an acceptable result."""
    with np.errstate(all="ignore"):
        if not exercise.judge:
            return require_close(got, case.expected, exercise.returns)
        try:
            exercise.judge(got, case)
        except Wrong:
            raise
        except Exception as error:
            # Without the error's text, which could quote a hidden case.
            result = f"an array of shape {got.shape}" if isinstance(got, np.ndarray) else f"a {type(got).__name__}"
            raise UserError(
                f"{exercise.name}: its judge raised {type(error).__name__}{place_of(error, exercise.judge)}, for "
                f"{result}. A judge meets wrong results of every kind, and must raise nothing but Wrong: "
                "begin with as_array(result, shape=...) or as_parts(result, count=...)."
            ) from error


def _trial(exercise: Exercise, case: Case, outcome: Outcome, varies: bool, examiner: Examiner | None) -> Trial:
    got = unpack(outcome.value)
    try:
        if outcome.fault:
            raise Wrong(f"{outcome.fault.kind}: {outcome.fault.text}")
        require(got is not None, "Your function returns nothing. Is its `return` missing?", "no-return")
        require(outcome.repeatable, IGNORED_RNG.format("the same seed gave two results"), "rng-ignored")
        assess(exercise, got, case)
        require(varies or not case.random, IGNORED_RNG.format("every seed gives the same result"), "rng-ignored")
        with np.errstate(all="ignore"):
            remark = examiner(got, case) if examiner else None
        changed = " and ".join(f"`{name}`" for index, name in enumerate(case.args) if index in outcome.changed)
        message = f"Your result is right, but your function changes its argument {changed}, which the caller still"
        require(not changed, f"{message} needs. Build a new value instead.", "changed-argument", minor=True)
    except Wrong as wrong:
        return Trial(case, outcome, got, wrong.with_traceback(None))
    return Trial(case, outcome, got, None, remark)


def judge_outcomes(
    exercise: Exercise, cases: list[Case], outcomes: list[Outcome], examiner: Examiner | None = None
) -> Trials:
    varies = any(outcome.varies for outcome in outcomes)
    return Trials(_trial(exercise, case, outcome, varies, examiner) for case, outcome in zip(cases, outcomes))


def read_outcomes(reply: bytes, count: int) -> list[Outcome]:
    """Raises ValueError for a reply that the worker's own code cannot have made."""
    outcomes: list[Outcome] = decode(reply, _DECODER)
    if len(outcomes) != count:
        raise ValueError("the reply has the wrong number of outcomes")
    for outcome in outcomes:
        unpack(outcome.value)
    return outcomes


def share_earned(trials: list[Trial]) -> float:
    """All the points for no failure, half for minor ones alone, and otherwise none."""
    failed = [trial for trial in trials if trial.wrong]
    return 1.0 if not failed else 0.5 if all(trial.minor for trial in failed) else 0.0
