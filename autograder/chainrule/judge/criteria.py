"""Everything that one assignment is judged against."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct, field

from chainrule.course import Limits
from chainrule.result import ExerciseResult
from chainrule.sandbox.cache import Cache
from chainrule.sandbox.process import TICK
from chainrule.sandbox.protocol import Loop, Run
from chainrule.sandbox.session import Session, Stopped
from chainrule.submission.program import Program
from chainrule.submission.statement import global_of
from chainrule.suite.declare import Exercise
from chainrule.suite.key import ExerciseKey, Key
from chainrule.suite.load import Suite
from chainrule.suite.reference import Reference
from chainrule.trials import Trials, judge_outcomes, read_outcomes
from chainrule.values import name_function

if TYPE_CHECKING:
    from chainrule.judge.scoring import Scorer


class Item(Struct, frozen=True):
    """Anything that carries points: an exercise, a pytest function, an nbgrader test cell or a part of an exam."""

    name: str
    points: float
    score: Callable[["Scorer", list[str]], list[ExerciseResult]]
    """Scores the named items. Those that share this function are scored in one call, and so can share a worker."""


class Criteria(Struct, dict=True):
    suite: Suite
    public: Key
    limits: Limits = Limits()
    hidden: Key | None = None
    reference: Reference | None = None
    items: list[Item] = field(default_factory=list)
    """The one list from which every interface takes names and points."""
    _judged: Cache[Trials] = field(default_factory=lambda: Cache(megabytes=64))

    @property
    def points(self) -> float:
        return round(sum(item.points for item in self.items), 6)

    @cached_property
    def names(self) -> list[str]:
        """The names that a student's code is asked to define."""
        return [name for name, exercise in self.suite.exercises.items() if not exercise.file]

    @cached_property
    def _suite_text(self) -> str:
        has_pytest_functions = len(self.suite.tests) > len(self.suite.exercises)
        return self.suite.path.read_text(encoding="utf-8") if has_pytest_functions else ""

    def wanted(self, program: Program, tests: Collection[str]) -> set[str]:
        """The names to load for these tests. A pytest function can ask for any that the suite mentions."""
        wanted = set(tests).intersection(self.names)
        if not set(tests) <= self.suite.exercises.keys():
            wanted.update(re.findall(r"\bstudent\.(\w+)", self._suite_text))
            wanted.update(filter(program.has_function, re.findall(r"\w+", self._suite_text)))
        return wanted

    def _entry(self, exercise: Exercise, hidden: bool) -> ExerciseKey:
        return (self.hidden if hidden and self.hidden else self.public)[exercise.name]

    def _request(self, exercise: Exercise, hidden: bool, file: str | None = None, watched: Sequence[Loop] = ()) -> Run:
        calls, probe = self._entry(exercise, hidden).calls, name_function(exercise.probe) if exercise.probe else None
        # The public cases have shown by then whether an answer draws from the generator that it is given.
        return Run(global_of(exercise.name), calls, probe, file, repeats=not hidden, watched=list(watched))

    def examine(
        self,
        exercise: Exercise,
        session: Session,
        hidden: bool,
        file: str | None = None,
        watched: Sequence[Loop] = (),
        following: Iterable[Exercise] = (),
    ) -> tuple[Trials, str]:
        """Run one set of cases. Returns the trials and what was printed, or raises `Stopped`.

        While loops are `watched`, the time limit is a brief one. The `following` exercises are the ones to be examined
        next, and the worker runs them while this one is judged.
        """
        entry = self._entry(exercise, hidden)
        session.begin(TICK / session.seconds if watched else exercise.slack)
        ahead = (self._request(other, hidden) for other in following)
        reply = session.run(self._request(exercise, hidden, file, watched), ahead)
        # Most right answers agree to the last bit, and so do many wrong ones.
        seen = (exercise.name, hidden, reply.outcomes)
        if (trials := self._judged.get(seen)) is None:
            try:
                outcomes = read_outcomes(reply.outcomes, len(entry.cases))
            except ValueError:
                session.close()
                raise Stopped("crash") from None
            examiners = self.reference.examiners if self.reference else {}
            trials = judge_outcomes(exercise, entry.cases, outcomes, examiners.get(exercise.name, exercise.estimate))
            self._judged.put(seen, trials, len(reply.outcomes))
        if any(trial.outcome.fault and trial.outcome.fault.kind == "MemoryError" for trial in trials):
            session.close()  # The memory may still be held, and the next exercise would go short.
        return trials, reply.printed
