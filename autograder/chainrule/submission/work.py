"""The file that counts, out of all that a student handed in. Neither its date nor a number in its name has a say."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from chainrule.errors import Unreadable
from chainrule.result import Flag, Result
from chainrule.submission.contents import Contents
from chainrule.submission.find import Submission, imports, printable
from chainrule.submission.program import Program

MAX_TRIED = 8
_UNANSWERED = re.compile(r"^(YOUR ANSWER HERE)?$|raise NotImplementedError")

Elsewhere = Callable[[], Mapping[str, Collection[str]]]
"""The names that each other assignment asks for."""


class Work(Struct, frozen=True):
    file: str
    """The name to show, within the submission."""
    program: Program
    folder: Path | None = None
    """Holds the student's helper modules and data, if the work came with any."""
    flags: tuple[Flag, ...] = ()
    answers: Mapping[str, str] = field(default_factory=dict)
    """The text of each answer that is started, by its question."""
    questions: int = 0
    """How many of the assignment's questions it holds, started or not."""
    others: tuple["Work", ...] = ()
    """The other files that hold work on the same questions, in order of preference."""


def _uses(work: Work, module: Work) -> bool:
    if module.file == work.file or not (module.file.endswith(".py") and work.folder and module.folder):
        return False
    code = (cell.source for cell in work.program.cells if cell.kind == "code")
    return module.folder.is_relative_to(work.folder) and any(imports(text, Path(module.file).stem) for text in code)


def most_complete(works: list[Work], stem: str = "") -> Work:
    """The file with the most answers, counting those in modules that it imports. `stem` is the name it was given."""

    def ranked(work: Work) -> tuple[tuple[int | str, ...], Work]:
        modules = [module for module in works if _uses(work, module)]
        answers = {name: text for source in (*modules, work) for name, text in source.answers.items()}
        adds_nothing = any(len(module.answers) == len(answers) for module in modules)
        path = Path(work.file)
        looks = path.stem != stem, path.suffix != ".ipynb", len(work.file), work.file
        return (-len(answers), adds_nothing, -work.questions, *looks), replace(work, answers=answers)

    first, *others = (work for _, work in sorted(map(ranked, works), key=lambda pair: pair[0]))
    return replace(first, others=tuple(work for work in others if work.answers or work.questions))


def _equally_complete(work: Work) -> list[Work]:
    """The copies that might each get another result, the work itself first."""
    distinct: dict[object, Work] = {}
    for copy in (work, *work.others):
        if len(copy.answers) == len(work.answers) and (copy.answers or copy.questions == work.questions):
            distinct.setdefault((copy.folder, *((cell.kind, cell.source) for cell in copy.program.cells)), copy)
    return list(distinct.values())


def _has_other_answers(copy: Work, graded: Work) -> bool:
    if _uses(graded, copy) or _uses(copy, graded) or copy.answers.items() <= graded.answers.items():
        return False
    # Scratch work that tries out a few of the answers in another way is no copy.
    is_copy = 2 * copy.questions > graded.questions or len(copy.answers) == len(graded.answers)
    return is_copy or not copy.answers.keys() <= graded.answers.keys()


def best_copy(work: Work, grade: Callable[[Work], Result]) -> tuple[Work, Result]:
    """Of the most complete copies, the one that earns most. Its result has a flag that names those that differ."""
    tried = [(copy, grade(replace(copy, flags=work.flags))) for copy in _equally_complete(work)[:MAX_TRIED]]

    def merit(result: Result) -> tuple[float, bool]:
        """A copy that could not be graded might have earned anything, so only full marks beat it."""
        return (result.max_score, False) if result.score is None else (result.score, True)

    best, result = max(tried, key=lambda pair: merit(pair[1]))
    scores = {copy.file: earned.score for copy, earned in tried}
    rivals = []
    for copy in (work, *work.others):
        earns_otherwise = scores.get(copy.file, result.score) != result.score and not _uses(best, copy)
        if earns_otherwise or _has_other_answers(copy, best):
            if (score := scores.get(copy.file)) is not None:
                remark = f"earns {score:g}"
            else:
                remark = "less complete" if len(copy.answers) < len(best.answers) else "not graded"
            rivals.append(f"{copy.file} ({remark})")
    if rivals:
        named = rivals if len(rivals) <= MAX_TRIED else [*rivals[:MAX_TRIED], f"and {len(rivals) - MAX_TRIED} more"]
        text = f"{best.file} counts, but there are other answers in {', '.join(named)}."
        result.flags.insert(0, Flag("rival-copy", text))
    return best, result


def _belongs_to(work: Work, names: Collection[str], elsewhere: Elsewhere) -> str | None:
    """Another assignment that this work fits far better."""
    here = sum(map(work.program.mentions, names))
    if 2 * here >= len(names):
        return None
    fits = {id: sum(map(work.program.mentions, other)) for id, other in elsewhere().items()}
    best = max(fits, key=fits.__getitem__, default=None)
    return best if best and fits[best] > 2 * here and 2 * fits[best] > len(elsewhere()[best]) else None


def _with_answers(work: Work, names: Collection[str]) -> Work:
    program, answers = work.program, {}
    for name in filter(program.started, names):
        answers[name] = definition.source if (definition := program.definition(name)) else ""
    for cell in program.cells:
        role, text = cell.metadata.get("nbgrader"), cell.source.strip()
        if isinstance(role, dict) and role.get("solution") and role.get("grade") and not _UNANSWERED.search(text):
            answers[f"cell {role.get('grade_id')}"] = text
    return replace(work, answers=answers, questions=sum(map(program.mentions, names)))


def unreadable_flags(problems: list[str]) -> tuple[Flag, ...]:
    return tuple(Flag("unreadable-file", f"Also handed in: {problem}") for problem in problems[:3])


def open_all_work(handed_in: Path | Submission, stack: ExitStack) -> tuple[list[Work], list[str]]:
    """Every readable notebook and Python file, and what is wrong with the others."""
    if isinstance(handed_in, Submission) and (links := [root for root in handed_in.roots if root.is_symlink()]):
        raise Unreadable(f"{printable(links[0].name)} is a link, and links are not followed.")
    contents = Contents([handed_in] if isinstance(handed_in, Path) else handed_in.roots, stack)
    return [Work(name, Program(cells), folder) for name, cells, folder in contents.code()], contents.problems


@contextmanager
def open_work(handed_in: Path | Submission, names: Collection[str], elsewhere: Elsewhere = dict) -> Iterator[Work]:
    """The most complete work among a submission's files, for `best_copy`. Raises `Unreadable` if there is none."""
    with ExitStack() as stack:
        found, problems = open_all_work(handed_in, stack)
        works, strays = [], []
        for work in found:
            if other := _belongs_to(work, names, elsewhere):
                strays.append(f"{work.file} is work on another assignment, {other}.")
            else:
                works.append(_with_answers(work, names))
        chosen = most_complete(works) if any(work.questions for work in works) else None
        # A blank copy beside a file that cannot be read says nothing about what the student did.
        if chosen is None or (problems and not chosen.answers):
            place = handed_in if isinstance(handed_in, Path) else handed_in.path
            empty = [f"{work.file} defines nothing that this assignment asks for." for work in works[:1]]
            reasons = problems or strays or empty or [f"{printable(place.name)} holds no notebook or Python file."]
            raise Unreadable(" ".join(reasons[:3]))
        yield replace(chosen, flags=unreadable_flags(problems))
