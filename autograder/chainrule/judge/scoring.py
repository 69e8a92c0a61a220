"""Scoring one student's work, item by item. Every interface comes through `Scorer`."""

from collections.abc import Callable, Collection, Hashable
from typing import Any, TypeVar

from msgspec import Struct, field

from chainrule.judge import verdict
from chainrule.judge.answer_file import rival_files
from chainrule.judge.criteria import Criteria
from chainrule.result import ExerciseResult, Flag, Result
from chainrule.sandbox.process import Launcher
from chainrule.submission.work import Work, best_copy

Shared = TypeVar("Shared")


class Scorer(Struct):
    criteria: Criteria
    work: Work
    launcher: Launcher
    live: bool = False
    """The worker already holds the definitions, and `work` is only what they were made from."""
    _shared: dict[Hashable, Any] = field(default_factory=dict)

    def once(self, make: Callable[..., Shared], *args: Hashable) -> Shared:
        """`make(self, *args)`, kept for all the items that need it, as a run of the whole notebook is."""
        if (make, args) not in self._shared:
            self._shared[make, args] = make(self, *args)
        return self._shared[make, args]

    def results(self, only: Collection[str] | None = None) -> list[ExerciseResult]:
        items = [item for item in self.criteria.items if only is None or item.name in only]
        results = {
            (score, result.name): result
            for score in dict.fromkeys(item.score for item in items)
            for result in score(self, [item.name for item in items if item.score is score])
        }
        return [results[item.score, item.name] for item in items]


def summarise(student: str, work: Work, exercises: list[ExerciseResult]) -> Result:
    ungraded = [f"{item.name}: {item.message}" for item in exercises if item.status == "not_graded"]
    doubts = [
        Flag(item.mistake, f"{item.name}: {item.message}".partition("\n")[0])
        for item in exercises
        if item.mistake in verdict.NEEDS_A_HUMAN
    ]
    return Result(
        student=student,
        file=work.file,
        status="not_graded" if ungraded else "graded",
        score=None if ungraded else round(sum(item.score for item in exercises), 6),
        max_score=round(sum(item.max_score for item in exercises), 6),
        message="\n".join(ungraded),
        flags=[*work.flags, *doubts],
        exercises=exercises,
    )


def score_copies(criteria: Criteria, work: Work, launcher: Launcher, student: str = "") -> tuple[Scorer, Result]:
    """The result of the copy that counts, and the scorer that made it."""
    scorers = {}

    def grade(copy: Work) -> Result:
        scorer = scorers[copy.file] = Scorer(criteria, copy, launcher)
        return summarise(student, copy, scorer.results())

    best, result = best_copy(work, grade)
    result.flags += rival_files(criteria, best)
    return scorers[best.file], result


def score_work(criteria: Criteria, work: Work, launcher: Launcher, student: str = "") -> Result:
    return score_copies(criteria, work, launcher, student)[1]
