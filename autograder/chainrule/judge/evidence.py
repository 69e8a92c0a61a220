"""What a diagnosis may look at, and what it concludes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from chainrule.judge.trial import Trial
from chainrule.sandbox.protocol import Fault
from chainrule.submission.program import Program
from chainrule.submission.statement import Statement
from chainrule.suite.declare import Case, Exercise
from chainrule.suite.fingerprint import leaves
from chainrule.suite.key import Entry


@dataclass(frozen=True)
class Cause:
    id: str | None
    message: str


@dataclass(frozen=True)
class Evidence:
    """Public cases only, so that no message can show a hidden one."""

    exercise: Exercise
    entry: Entry
    trials: list[Trial]
    program: Program
    load_faults: dict[Statement, Fault]

    @cached_property
    def failed(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.wrong]

    @cached_property
    def example(self) -> Trial:
        """The failure to show: an ordinary case if there is one, and the smallest."""
        return min(self.failed, key=lambda trial: (trial.minor, size_of(trial.case)))

    def dimensions(self, case: Case) -> dict[str, int]:
        """The sizes that the exercise has names for, such as {"m": 3}."""
        return {
            dimension: size
            for argument, names in self.exercise.shapes.items()
            for dimension, size in zip(names.split(), np.shape(case[argument]))
        }


def size_of(case: Case) -> int:
    return sum(array.size for array in leaves(tuple(case.args.values())))
