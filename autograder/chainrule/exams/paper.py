"""A paper as it was issued, with all that it takes to grade it: plain data, and no seed."""

from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import Struct

from chainrule.errors import UserError
from chainrule.exams.formula import number, run
from chainrule.files import write_whole
from chainrule.suite.key import KnownMistake

ISSUED_VERSION = 2
"""Version 2 only adds `Question`."""
LETTERS = "ABCD"


class Slip(Struct, frozen=True):
    """A known mistake: the formulas that a student uses in place of the right ones."""

    id: str
    message: str
    formulas: dict[str, str]


class Part(Struct, frozen=True, kw_only=True):
    name: str
    about: str
    steps: list[str]
    shape: tuple[int, ...]
    points: float
    slips: list[Slip]


class _Problem(Struct, frozen=True, kw_only=True, tag=True):
    family: str
    picks: list[str]
    title: str
    text: str
    solution: str


class Numbers(_Problem, frozen=True, kw_only=True):
    given: dict[str, float]
    steps: dict[str, list[str]]
    """Each step's formula, in every form that a student might use."""
    values: dict[str, float]
    parts: list[Part]
    decimals: int | None

    @property
    def points(self) -> float:
        return sum(part.points for part in self.parts)

    @property
    def names(self) -> list[str]:
        return [part.name for part in self.parts]

    def answer(self, part: Part) -> np.ndarray:
        return np.reshape([self.values[step] for step in part.steps], part.shape)

    def flat(self) -> np.ndarray:
        return np.array([self.values[step] for part in self.parts for step in part.steps])


class Function(_Problem, frozen=True, kw_only=True):
    name: str
    points: float
    shapes: dict[str, str]
    steps: dict[str, str]
    returns: dict[str, str]
    """The name of each result, and its step."""
    inputs: list[dict[str, Any]]
    expected: list[list[Any]]
    mistakes: list[KnownMistake]

    @property
    def names(self) -> list[str]:
        return [self.name]

    @property
    def arguments(self) -> list[str]:
        return list(self.inputs[0])

    def solve(self, *args: Any) -> Any:
        values = run(self.steps, with_sizes(dict(zip(self.arguments, args)), self.shapes))
        return result_of([values[step] for step in self.returns.values()])

    def flat(self) -> np.ndarray:
        return np.concatenate([np.ravel(part) for results in self.expected for part in results])


class Question(_Problem, frozen=True, kw_only=True):
    """One short answer, whose key came from running code. Only the `listings` and `options` hold any of that code."""

    name: str
    points: float
    listings: list[str]
    ask: str
    form: Literal["numbers", "shape", "choice"]
    options: list[str]
    answer: list[float]
    """For a choice, the index of the right option."""
    equations: list[str] = []
    """The lesson's own, in Markdown."""

    @property
    def names(self) -> list[str]:
        return [self.name]

    @property
    def key(self) -> str:
        """The answer, as Python."""
        if self.form == "choice":
            return f'"{LETTERS[int(self.answer[0])]}"'
        if self.form == "shape":
            return str(tuple(map(int, self.answer)))
        numbers = ", ".join(map(number, self.answer))
        return f"[{numbers}]" if self.answer[1:] else numbers


Problem = Numbers | Function
"""What a family of an exam gives."""


def answers_of(problem: Problem) -> bytes:
    return (problem.flat().round(8) + 0.0).tobytes()


def with_sizes(args: dict[str, Any], shapes: dict[str, str]) -> dict[str, Any]:
    arrays: dict[str, Any] = {name: np.asarray(value, float) for name, value in args.items()}
    return arrays | {size: n for name, sizes in shapes.items() for size, n in zip(sizes.split(), arrays[name].shape)}


def result_of(parts: list[Any]) -> Any:
    return np.asarray(parts[0]) if len(parts) == 1 else tuple(map(np.asarray, parts))


class Paper(Struct, frozen=True, kw_only=True):
    code: str
    """Printed on the paper. It is a digest of the paper's own text, and so gives nothing away."""
    student: str
    name: str
    title: str
    instructions: str
    definition: str
    """A digest of the files that it was set from."""
    problems: list[Problem | Question]

    @property
    def points(self) -> float:
        return round(sum(problem.points for problem in self.problems), 6)

    @property
    def is_quiz(self) -> bool:
        return all(isinstance(problem, Question) for problem in self.problems)

    @property
    def names(self) -> list[str]:
        return [name for problem in self.problems for name in problem.names]


class _Issued(Struct):
    version: int
    papers: msgspec.Raw


def by_student(papers: list[Paper]) -> dict[str, list[Paper]]:
    """Each student's, oldest first, by their id in lower case."""
    found: dict[str, list[Paper]] = {}
    for paper in papers:
        found.setdefault(paper.student.casefold(), []).append(paper)
    return found


def latest_papers(papers: list[Paper]) -> dict[str, Paper]:
    """Each student's, by their id in lower case."""
    return {paper.student.casefold(): paper for paper in papers}


def load_papers(path: Path) -> list[Paper]:
    """Every paper that was ever issued, oldest first."""
    if not path.exists():
        return []
    try:
        issued = msgspec.json.decode(path.read_bytes(), type=_Issued)
        if issued.version > ISSUED_VERSION:
            raise UserError(f"{path} has format {issued.version}, which needs a newer chainrule.")
        return msgspec.json.decode(issued.papers, type=list[Paper])
    except msgspec.DecodeError as error:
        raise UserError(f"{path} is damaged ({error}). Restore it from a backup: it holds the issued papers.") from None


def save_papers(path: Path, papers: list[Paper]) -> None:
    write_whole(path, msgspec.json.encode({"version": ISSUED_VERSION, "papers": papers}))
