"""What a class's results add up to: the figures on the class report."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import mean, median

from chainrule.result import ExerciseResult, Result, Results

_BINS = 10


@dataclass(frozen=True)
class Bin:
    label: str
    count: int


@dataclass(frozen=True)
class ExerciseTally:
    name: str
    passed: int
    partly: int
    failed: int
    not_started: int


@dataclass(frozen=True)
class MistakeTally:
    exercise: str
    id: str
    message: str
    students: list[str]


@dataclass(frozen=True)
class Overview:
    graded: list[Result]
    mean: float
    median: float
    distribution: list[Bin]
    exercises: list[ExerciseTally]
    mistakes: list[MistakeTally]
    """The commonest first."""
    unexplained: int
    """Failed answers for which no cause was found."""


def _distribution(graded: list[Result]) -> list[Bin]:
    """Tenths of the full score, which has a bin of its own."""
    counts = Counter(min(int(_BINS * (each.score or 0) / (each.max_score or 1) + 1e-9), _BINS) for each in graded)
    return [Bin(f"{100 * index // _BINS}%", counts[index]) for index in range(_BINS + 1)]


def _exercise(name: str, answers: list[ExerciseResult]) -> ExerciseTally:
    passed = sum(each.status == "passed" for each in answers)
    partly = sum(each.status != "passed" and each.score > 0 for each in answers)
    not_started = sum(each.status == "not_started" for each in answers)
    return ExerciseTally(name, passed, partly, len(answers) - passed - partly - not_started, not_started)


def overview(results: Results) -> Overview:
    graded = [result for result in results.submissions if result.score is not None]
    answers = defaultdict(list)
    slips = defaultdict(list)
    for result in graded:
        for each in result.exercises:
            answers[each.name].append(each)
            if each.status == "failed":
                slips[each.name, each.mistake].append((result.student, each.message.partition("\n")[0]))
    mistakes = [
        MistakeTally(name, id, Counter(text for _, text in made).most_common(1)[0][0], [who for who, _ in made])
        for (name, id), made in slips.items()
        if id
    ]
    scores = [result.score or 0 for result in graded] or [0]
    return Overview(
        graded,
        mean(scores),
        median(scores),
        _distribution(graded),
        [_exercise(name, each) for name, each in answers.items()],
        sorted(mistakes, key=lambda tally: -len(tally.students)),
        sum(len(made) for (_, id), made in slips.items() if not id),
    )
