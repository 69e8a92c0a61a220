"""What a class's results add up to: the figures on the class report."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import mean, median

from chainrule.result import ExerciseResult, Result, Results

_BINS = 10


@dataclass(frozen=True)
class ClassRow:
    student: str
    name: str
    grade: str
    """The final grade, or why there is none."""
    final: bool
    unmarked: list[str]
    held_back: str
    """Any reason but marking why it is not final."""
    dealt_with: bool
    homework: str = ""
    """Beside a quiz, the grade of the assignment that it is on."""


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
    count: int
    messages: list[tuple[str, list[str]]]
    """Each thing that students were told, and who was. The commonest first."""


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
    unmarked: dict[str, list[str]]
    """The students who wait for a mark, by question."""
    doubts: dict[str, str]
    """What else needs a human, by student."""


def distribution(shares: Iterable[float]) -> list[Bin]:
    """Tenths of the full score, which has a bin of its own."""
    counts = Counter(max(0, min(int(_BINS * share + 1e-9), _BINS)) for share in shares)
    return [Bin(f"{100 * index // _BINS}%", counts[index]) for index in range(_BINS + 1)]


def _exercise(name: str, answers: list[ExerciseResult]) -> ExerciseTally:
    passed = sum(answer.status == "passed" for answer in answers)
    partly = sum(answer.status != "passed" and answer.score > 0 for answer in answers)
    not_started = sum(answer.status == "not_started" for answer in answers)
    return ExerciseTally(name, passed, partly, len(answers) - passed - partly - not_started, not_started)


def _doubts(results: Results, rows: list[ClassRow]) -> dict[str, str]:
    flagged = {result.student: " ".join(result.needs_human) for result in results.submissions}
    doubts = {}
    for row in rows:
        flags = "" if row.dealt_with else flagged.get(row.student, "")
        doubt = flags if row.held_back in flags else f"{row.held_back} {flags}"  # Neither is said twice.
        if doubt:
            doubts[row.student] = doubt
    return doubts


def overview(results: Results, rows: list[ClassRow]) -> Overview:
    graded = [result for result in results.submissions if result.score is not None]
    answers, unmarked, unexplained = defaultdict(list), defaultdict(list), 0
    made: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for result in graded:
        for answer in result.exercises:
            answers[answer.name].append(answer)
            if answer.status == "failed" and answer.mistake:
                made[answer.name, answer.mistake][answer.message.partition("\n")[0]].append(result.student)
            unexplained += answer.status == "failed" and not answer.mistake
    mistakes = [
        MistakeTally(name, id, sum(map(len, told.values())), sorted(told.items(), key=lambda pair: -len(pair[1])))
        for (name, id), told in made.items()
    ]
    for row in rows:
        for question in row.unmarked:
            unmarked[question].append(row.student)
    scores = [result.score or 0 for result in graded] or [0]
    return Overview(
        graded,
        mean(scores),
        median(scores),
        distribution((result.score or 0) / (result.max_score or 1) for result in graded),
        [_exercise(name, given) for name, given in answers.items()],
        sorted(mistakes, key=lambda tally: -tally.count),
        unexplained,
        unmarked,
        _doubts(results, rows),
    )
