"""An exam's definition in source/, and a paper from it for everyone who has none yet."""

import sys
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from chainrule.course import ENGINE
from chainrule.errors import UserError
from chainrule.exams.family import Family
from chainrule.exams.markup import as_text
from chainrule.exams.paper import Paper
from chainrule.exams.setting import answers_of, set_problem
from chainrule.files import digest, digest_files
from chainrule.lms.people import Person
from chainrule.suite.load import run_module

_PACKAGE = "chainrule_exam"


@dataclass(frozen=True)
class Exam:
    folder: Path
    title: str
    instructions: str
    families: list[Family]
    definition: str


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
    return Exam(folder, title, instructions, families, digest_files(folder.glob("*.py")))


def current(papers: list[Paper]) -> dict[str, Paper]:
    """Each student's latest paper, by their id in lower case."""
    return {paper.student.casefold(): paper for paper in papers}


def new_papers(exam: Exam, people: list[Person], seed: str, issued: list[Paper]) -> list[Paper]:
    """Problems unlike all that were issued, as far as each family has variants to spare."""
    taken = {answers_of(problem) for paper in issued for problem in paper.problems}
    earlier = Counter(paper.student.casefold() for paper in issued)
    papers = []
    for person in people:
        problems, sitting = [], str(earlier[person.id.casefold()])
        for number, family in enumerate(exam.families, 1):
            shared = [seed, exam.folder.name, str(number)]
            own = digest([*shared, person.id, sitting])
            with _blaming(exam.folder, f"family {family.__name__}"):
                problem = set_problem(family, own, digest(shared), f"q{number}_", taken)
                # Text that cannot be typeset must fail now, before anything is recorded as issued.
                as_text(
                    "\n\n".join([exam.instructions, problem.text, *(p.about for p in getattr(problem, "parts", []))])
                )
            taken.add(answers_of(problem))
            problems.append(problem)
        texts = [exam.folder.name, person.id, sitting, *(problem.text for problem in problems)]
        papers.append(
            Paper(
                code=digest(texts)[:10],
                student=person.id,
                name=person.name,
                title=exam.title,
                instructions=exam.instructions,
                definition=exam.definition,
                problems=problems,
            )
        )
    return papers


def repeats(papers: list[Paper]) -> dict[str, int]:
    """For each family that ran out of variants, how many different ones these papers have."""
    variants: dict[tuple[int, str], list[bytes]] = {}
    for paper in papers:
        for number, problem in enumerate(paper.problems):
            variants.setdefault((number, problem.family), []).append(answers_of(problem))
    return {family: len(set(answers)) for (_, family), answers in variants.items() if len(set(answers)) < len(answers)}
