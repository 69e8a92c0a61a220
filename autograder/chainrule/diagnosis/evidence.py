"""What a diagnosis may look at, and what it concludes."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse
from typing import Literal

from msgspec import Struct

from chainrule.diagnosis.parts import ResultPart, line_up
from chainrule.sandbox.protocol import Fault
from chainrule.submission.program import Program
from chainrule.submission.statement import Statement
from chainrule.suite.compare import Mismatch, close
from chainrule.suite.declare import Case, Exercise
from chainrule.suite.key import ExerciseKey
from chainrule.trials import Trial, Trials

Basis = Literal["values", "known", "derived", "narrowed"]


@dataclass(frozen=True)
class Cause:
    id: str | None
    finding: str
    """What the evidence shows."""
    advice: str = ""
    """The usual reasons for it. A syntax rule that finds the actual reason takes their place."""
    basis: Basis = "values"
    says_ordinary_cases_pass: bool = False

    @property
    def message(self) -> str:
        return f"{self.finding} {self.advice}".strip()

    def followed_by(self, *sentences: str) -> "Cause":
        return replace(self, advice=" ".join(filter(None, [self.advice, *sentences])))


class Evidence(Struct, frozen=True, dict=True):
    """Public cases only, so that no message can show a hidden one."""

    exercise: Exercise
    entry: ExerciseKey
    trials: Trials
    program: Program
    load_faults: dict[Statement, Fault]

    @cached_property
    def failed(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.wrong]

    @cached_property
    def example(self) -> Trial:
        """The failure to show: by preference an ordinary case, an error, a clear difference, and a small input."""
        return self.trials.once(Evidence._example, self)

    def _example(self) -> Trial:
        sizes = dict(zip(map(id, self.trials), self.entry.sizes))

        def rank(trial: Trial) -> tuple[bool, ...]:
            return trial.minor, bool(trial.case.label), not trial.outcome.fault

        best = min(map(rank, self.failed))
        by_size = sorted((trial for trial in self.failed if rank(trial) == best), key=lambda trial: sizes[id(trial)])
        return next(filterfalse(_faint, by_size), by_size[0])

    @cached_property
    def ordinary(self) -> list[Trial]:
        return [trial for trial in self.trials if not trial.case.label]

    @cached_property
    def scope(self) -> list[Trial]:
        """The trials that a cause must account for, passed or failed.

        While ordinary cases fail, the edges are left out: they often show a second, smaller mistake.
        """
        return self.trials if self.example.case.label else self.ordinary

    @cached_property
    def parts(self) -> list[ResultPart]:
        return line_up(self.scope, self.exercise.returns)

    @cached_property
    def wrong_parts(self) -> list[ResultPart]:
        return [part for part in self.parts if part.failing]

    @property
    def has_one_answer(self) -> bool:
        """Whether differing from the reference is what makes the result wrong. A judge may accept other values."""
        return not self.exercise.judge or isinstance(self.example.wrong, Mismatch)

    def dimensions(self, case: Case) -> dict[str, int]:
        return dimensions(self.exercise, case)


def _faint(trial: Trial) -> bool:
    """Within about 1%, which a student would take for rounding."""
    wrong = trial.wrong
    if not isinstance(wrong, Mismatch) or wrong.got.shape != wrong.expected.shape:
        return False
    return bool(close(wrong.got, wrong.expected, slack=700).all())


def dimensions(exercise: Exercise, case: Case) -> dict[str, int]:
    """The sizes that the exercise has names for, such as {"m": 3}. Names after "..." are those of the last axes."""
    sizes: dict[str, int] = {}
    for argument, text in exercise.shapes.items():
        names, shape = text.removeprefix("...").split(), getattr(case.args.get(argument), "shape", ())
        sizes.update(zip(names, shape[-len(names) :] if text.startswith("...") else shape))
    return {name: size for name, size in sizes.items() if not name.isdecimal()}
