"""Everything that one assignment is judged against."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

from chainrule.course import Assignment, Limits
from chainrule.errors import UserError
from chainrule.gradebook.cells.lesson import public_source
from chainrule.gradebook.cells.source import SourceNotebook
from chainrule.sandbox.protocol import Run
from chainrule.sandbox.session import Session, Stopped
from chainrule.submission.program import Program
from chainrule.suite.declare import Exercise
from chainrule.suite.key import Key, load_key
from chainrule.suite.load import Suite, load_suite
from chainrule.suite.reference import Reference
from chainrule.trials import Trial, judge_outcomes, read_outcomes
from chainrule.values import name_function

_REMEMBERED_BYTES = 8 << 20


@dataclass
class Criteria:
    suite: Suite
    public: Key
    limits: Limits = Limits()
    hidden: Key | None = None
    reference: Reference | None = None
    template: SourceNotebook | None = None
    """The lesson's notebook, if its cells matter."""
    _judged: dict[tuple[str, bool, bytes], list[Trial]] = field(default_factory=dict)
    _remembered: int = 0

    @classmethod
    def public_only(cls, assignment: Assignment, limits: Limits | None = None) -> "Criteria":
        suite = load_suite(assignment.suite)
        key = load_key(assignment.key)
        if key.keys() != suite.exercises.keys():
            raise UserError(f"{assignment.suite} and its key.json do not match. Rebuild them, or get fresh copies.")
        return cls(suite, key, limits or Limits(), template=public_source(assignment, suite))

    @property
    def points(self) -> float:
        return self.suite.points + sum(slot.points for slot in (self.template.tests if self.template else ()))

    @cached_property
    def names(self) -> list[str]:
        """The names that a student's code is asked to define."""
        return [name for name, exercise in self.suite.exercises.items() if not exercise.file]

    @cached_property
    def _suite_text(self) -> str:
        has_pytest_functions = len(self.suite.tests) > len(self.suite.exercises)
        return self.suite.path.read_text(encoding="utf-8") if has_pytest_functions else ""

    def wanted(self, program: Program, tests: Collection[str]) -> set[str]:
        """The names to load for these tests. A plain test can ask for any that the suite mentions."""
        wanted = set(tests).intersection(self.names)
        if not set(tests) <= self.suite.exercises.keys():
            wanted.update(re.findall(r"\bstudent\.(\w+)", self._suite_text))
            wanted.update(filter(program.has_function, re.findall(r"\w+", self._suite_text)))
        return wanted

    def examine(
        self, exercise: Exercise, session: Session, hidden: bool, file: str | None = None
    ) -> tuple[list[Trial], str]:
        """Run one set of cases. Returns the trials and what was printed, or raises `Stopped`."""
        entry = (self.hidden if hidden and self.hidden else self.public)[exercise.name]
        probe = name_function(exercise.probe) if exercise.probe else None
        session.begin(exercise.slack)
        reply = session.run(Run(exercise.name, entry.calls, probe, file))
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
            self._remembered += len(reply.outcomes)
            if self._remembered > _REMEMBERED_BYTES:
                self._judged, self._remembered = {}, 0
            else:
                self._judged[seen] = trials
        if any(trial.outcome.fault and trial.outcome.fault.kind == "MemoryError" for trial in trials):
            session.close()  # The memory may still be held, and the next exercise would go short.
        return trials, reply.printed
