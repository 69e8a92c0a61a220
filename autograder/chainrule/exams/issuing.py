"""An exam's definition in source/, and a paper from it for everyone who has none yet."""

import sys
import traceback
from collections import ChainMap, Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from chainrule.course import ENGINE
from chainrule.errors import UserError
from chainrule.exams.markup import as_html
from chainrule.exams.paper import Paper, Problem, Question, answers_of
from chainrule.files import digest, digest_files
from chainrule.lms.people import Person
from chainrule.sandbox.cores import on_all_cores
from chainrule.suite.load import run_module

if TYPE_CHECKING:
    from chainrule.exams.family import Family

_PACKAGE = "chainrule_exam"


@dataclass(frozen=True)
class Heading:
    """What all the papers of one exam or quiz share."""

    name: str
    title: str
    instructions: str
    definition: str = ""


@dataclass(frozen=True, kw_only=True)
class Exam(Heading):
    folder: Path
    families: list["Family"]


@contextmanager
def _blaming(folder: Path, what: str) -> Iterator[None]:
    """An author's error, with its place in their own files."""
    try:
        yield
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename).parent == folder]
        place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
        kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
        raise UserError(f"{folder}, {what}{place}: {kind}{error}") from None


def load_exam(folder: Path) -> Exam:
    for name in [name for name in sys.modules if name.startswith(f"{_PACKAGE}.")]:
        del sys.modules[name]
    package = sys.modules[_PACKAGE] = ModuleType(_PACKAGE)
    package.__path__ = [str(folder)]
    with _blaming(folder, "exam.py"):
        module = run_module(f"{_PACKAGE}.exam", folder / "exam.py")
        if not (families := list(getattr(module, "FAMILIES", []))):
            raise UserError("FAMILIES must list at least one family.")
        for family in families:
            if Path(family.__code__.co_filename).resolve().is_relative_to(ENGINE):
                raise UserError(f"every student has the code of {family.__name__}, since `practice` uses it.")
    title, instructions = getattr(module, "TITLE", folder.name), getattr(module, "INSTRUCTIONS", "")
    return Exam(folder.name, title, instructions, digest_files(folder.glob("*.py")), folder=folder, families=families)


def sittings(issued: list[Paper]) -> Counter[str]:
    """How many papers each student has had, by their id in lower case."""
    return Counter(paper.student.casefold() for paper in issued)


def new_paper(heading: Heading, person: Person, sitting: int, problems: Sequence[Problem | Question]) -> Paper:
    texts = [problem.text + "".join(getattr(problem, "listings", ())) for problem in problems]
    return Paper(
        code=digest([heading.name, person.id, str(sitting), *texts])[:10],
        student=person.id,
        name=person.name,
        title=heading.title,
        instructions=heading.instructions,
        definition=heading.definition,
        problems=list(problems),
    )


def _from_families(papers: list[Paper]) -> Iterator[tuple[int, Problem]]:
    numbered = (pair for paper in papers for pair in enumerate(paper.problems))
    return ((number, problem) for number, problem in numbered if not isinstance(problem, Question))


def new_papers(exam: Exam, people: list[Person], seed: str, issued: list[Paper]) -> list[Paper]:
    """Problems unlike all that were issued, as far as each family has variants to spare."""
    earlier = sittings(issued)

    from chainrule.exams.setting import set_problem  # It brings SymPy, which a quiz does without.

    def problems_of(family: "Family") -> dict[tuple[str, int], Problem]:
        """By student and number, since an exam can list a family twice."""
        taken, problems = {answers_of(problem) for _, problem in _from_families(issued)}, {}
        numbers = [number for number, listed in enumerate(exam.families, 1) if listed is family]
        for person, number in product(people, numbers):
            shared = [seed, exam.name, str(number)]
            own = digest([*shared, person.id, str(earlier[person.id.casefold()])])
            with _blaming(exam.folder, f"family {family.__name__}"):
                problem = problems[person.id, number] = set_problem(family, own, digest(shared), f"q{number}_", taken)
                # Text that cannot be typeset must fail now, before anything is recorded as issued.
                for text in (exam.instructions, problem.text, *(part.about for part in getattr(problem, "parts", []))):
                    as_html(text)
            taken.add(answers_of(problem))
        return problems

    drawn = ChainMap(*on_all_cores(problems_of, list(dict.fromkeys(exam.families))))
    numbers = range(1, len(exam.families) + 1)
    return [
        new_paper(exam, person, earlier[person.id.casefold()], [drawn[person.id, number] for number in numbers])
        for person in people
    ]


def repeats(papers: list[Paper]) -> dict[str, int]:
    """For each family that ran out of variants, how many different ones these papers have."""
    variants: dict[tuple[int, str], list[bytes]] = {}
    for number, problem in _from_families(papers):
        variants.setdefault((number, problem.family), []).append(answers_of(problem))
    return {family: len(set(answers)) for (_, family), answers in variants.items() if len(set(answers)) < len(answers)}
