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
    counts = Counter(min(int(_BINS * (result.score or 0) / (result.max_score or 1) + 1e-9), _BINS) for result in graded)
    return [Bin(f"{100 * index // _BINS}%", counts[index]) for index in range(_BINS + 1)]


def _exercise(name: str, answers: list[ExerciseResult]) -> ExerciseTally:
    passed = sum(answer.status == "passed" for answer in answers)
    partly = sum(answer.status != "passed" and answer.score > 0 for answer in answers)
    not_started = sum(answer.status == "not_started" for answer in answers)
    return ExerciseTally(name, passed, partly, len(answers) - passed - partly - not_started, not_started)


def overview(results: Results) -> Overview:
    graded = [result for result in results.submissions if result.score is not None]
    answers = defaultdict(list)
    slips = defaultdict(list)
    for result in graded:
        for answer in result.exercises:
            answers[answer.name].append(answer)
            if answer.status == "failed":
                slips[answer.name, answer.mistake].append((result.student, answer.message.partition("\n")[0]))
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
        [_exercise(name, given) for name, given in answers.items()],
        sorted(mistakes, key=lambda tally: -len(tally.students)),
        sum(len(made) for (_, id), made in slips.items() if not id),
    )
