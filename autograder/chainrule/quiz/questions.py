"""The kinds of question. Each makes one from a sample, or gives None. Every key and every wrong option has been run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from chainrule.authoring.mutants import FAR_FETCHED, mutants_of
from chainrule.exams.formula import number
from chainrule.exams.paper import Question
from chainrule.quiz.bench import Bench, Ran, Sample
from chainrule.quiz.excerpts import Excerpt
from chainrule.quiz.inputs import (
    MAX_NUMBERS,
    arrays_in,
    as_code,
    count_numbers,
    is_given_by_shape,
    mapped,
    redrawn,
    small_parts,
)
from chainrule.quiz.transposing import turned_lines

POINTS = 2.0
_OPTIONS, _DRAWS, _MAX_MUTANTS, _MAX_SHOWN = 4, 8, 14, 400
_MAX_VARIABLES = 8
"""That someone can keep track of while they calculate."""
Change = tuple[int, str]
"""The index of a line, and what takes its place."""


@dataclass(frozen=True)
class Level:
    """How hard a question may be."""

    effort: range
    """Steps of arithmetic that the answer takes."""
    lines: int
    width: int
    operations: int
    """The fewest that the code may have."""

    def allows(self, excerpt: Excerpt) -> bool:
        fits = len(excerpt.lines) <= self.lines and max(map(len, excerpt.lines)) <= self.width
        return fits and excerpt.operations >= self.operations


EVEN, ANY = Level(range(8, 33), 7, 90, 2), Level(range(2, 61), 12, 130, 1)
"""The first keeps papers about equally hard. The second is for code that allows no such question."""


def _question(kind: str, title: str, excerpt: Excerpt, given: str, ask: str, **fields: Any) -> Question:
    whole = f"This is your `{excerpt.origin}`."
    part = f"These lines of your `{excerpt.origin}` have been made into a function."
    code = "\n".join(f"{line_number:>2}  {line}" for line_number, line in enumerate(excerpt.lines, 1))
    fields = {"text": whole if excerpt.is_whole else part, "listings": [code, given], "options": [], **fields}
    return Question(family=kind, title=title, picks=[], solution="", name="", points=POINTS, ask=ask, **fields)


def _shuffled(bench: Bench, options: list[Any]) -> list[Any]:
    return bench.random.sample(options, len(options))


def _choice(options: list[str], right: str) -> dict[str, Any]:
    return {"form": "choice", "options": options, "answer": [options.index(right)]}


def _written(array: Any) -> str:
    return f"[{', '.join(map(_written, array))}]" if np.ndim(array) else number(array)


def _by_hand(bench: Bench, sample: Sample, level: Level) -> Iterator[tuple[str, str, np.ndarray]]:
    """Tiny inputs on which the code can be followed by hand, each with a part of the result that is hard to guess."""
    if count_numbers(sample.variables) > MAX_NUMBERS or not level.allows(sample.excerpt):
        return
    if len(sample.variables) > _MAX_VARIABLES:
        return
    for _ in range(_DRAWS):
        variables = redrawn(sample.variables, bench.random)
        if not (ran := bench.run(sample.excerpt, given := as_code(variables))):
            continue
        total = sum(part.size for _, part in small_parts(ran.value))
        # A part of the result takes its share of the work, and some that all the parts need.
        efforts = {path: round(ran.effort * (3 * part.size / total + 1) / 4) for path, part in small_parts(ran.value)}
        if not any(effort in level.effort for effort in efforts.values()):
            return
        copies = [array.ravel().tolist() for _, array in small_parts(list(variables.values()))]
        parts = [
            (path, part)
            for path, part in small_parts(ran.value)
            if (len(set(part.flat)) > 1 or (part.size == 1 and part.item() not in (0, 1)))
            if part.ravel().tolist() not in copies and efforts[path] in level.effort
        ]
        if parts:
            yield given, *bench.random.choice(parts)


def _how_many(part: np.ndarray) -> str:
    if part.size == 1:
        return "It is one number."
    return f"Give its {part.size} numbers{', row by row' if min(part.shape) > 1 and part.ndim > 1 else ''}."


def trace(bench: Bench, sample: Sample, level: Level) -> Question | None:
    for given, path, part in _by_hand(bench, sample, level):
        ask = f"With these values, what is `{sample.excerpt.call}{path}`? {_how_many(part)}"
        return _question("trace", "Trace it", sample.excerpt, given, ask, form="numbers", answer=part.ravel().tolist())
    return None


def formula(bench: Bench, sample: Sample, level: Level, specification: str) -> Question | None:
    """As `trace`, but with what the lesson asks for in place of the code, which here is the reference."""
    excerpt = sample.excerpt
    for given, path, part in _by_hand(bench, sample, level):
        if excerpt.is_whole:
            text, ask = "The lesson asks for this function.", f"what should `{excerpt.call}{path}` be?"
        else:
            text = f"The lesson asks you to derive `{excerpt.origin}` from the latest equations on this paper."
            ask = "chosen for easy arithmetic even where the network could not have them, what is it?"
        ask, listings = f"With these values, {ask} {_how_many(part)}", list(filter(None, [specification, given]))
        fields = {"text": text, "listings": listings, "form": "numbers", "answer": part.ravel().tolist()}
        return _question("formula", "Use the formula", excerpt, given, ask, **fields)
    return None


def _scaled(scale: float, item: Any) -> Any:
    if not isinstance(item, np.ndarray) or not is_given_by_shape(item):
        return item
    return item * scale if item.dtype.kind == "f" else (item * abs(scale)).astype(item.dtype)


def shape(bench: Bench, sample: Sample, level: Level) -> Question | None:
    excerpt, known = sample.excerpt, [array.shape for array in arrays_in(sample.variables)]
    if not known or count_numbers(sample.variables) > _MAX_SHOWN or not level.allows(excerpt):
        return None
    # The paper gives shapes alone, so the answer has to be the same whatever the arrays hold.
    variables, places = redrawn(sample.variables, bench.random), None
    for scale in (1, -1, 0.3, 0):
        if not (ran := bench.run(excerpt, as_code(mapped(partial(_scaled, scale), variables)), by_hand=False)):
            return None
        places = [place for place in ran.shapes if places is None or place in places]
    known += [value for value in variables.values() if type(value) is tuple and not arrays_in(value)]
    fitting = []
    for line, start, end, sizes in places or ():
        if line - 1 in excerpt.own_lines and all(sizes) and (level is ANY or (sizes not in known and len(sizes) > 1)):
            text = excerpt.lines[line - 1].encode()
            if text.count(piece := text[start:end]) == 1 and not set(piece) & set(b"`$") and len(piece) <= 60:
                fitting.append((line, piece.decode(errors="replace"), sizes))
    if not fitting:
        return None
    line, expression, sizes = bench.random.choice(fitting)
    ask = f"When `{excerpt.call}` runs, what is the shape of `{expression}` in line {line}?"
    given = as_code(variables, shapes_only=True)
    return _question("shape", "Give the shape", excerpt, given, ask, form="shape", answer=list(sizes))


@lru_cache(maxsize=4096)
def _mutated(line: str) -> list[tuple[bool, str]]:
    """Each way to change a line, and whether it only leaves something out."""
    if line.startswith(("else", "elif", "def ", "try", "except", "finally", "match ", "case ", "class ", "@")):
        return []
    mutants = mutants_of("", f"{line} pass" if line.endswith(":") else line, ())
    return [
        (mutant.kind == "omission", mutant.after)
        for mutant in mutants
        if mutant.kind not in FAR_FETCHED and not re.search(r"-0(?![.\d])", mutant.after)  # `-0` reads as a misprint.
    ]


def _outputs(bench: Bench, excerpt: Excerpt, given: str, path: str, usual: np.ndarray) -> dict[Change, np.ndarray]:
    """Up to four changes of one line, whose outputs differ from each other's and from the `usual` one."""
    # In a random order that goes round the lines, and puts off changes that only leave something out.
    changes = [
        (rank / 2 + omits + bench.random.random(), index, text)
        for index in excerpt.own_lines
        for mutants in [_mutated(excerpt.lines[index].strip())]
        for rank, (omits, text) in enumerate(_shuffled(bench, mutants))
    ]
    found: dict[Change, np.ndarray] = {}
    for _, index, text in sorted(changes)[:_MAX_MUTANTS]:
        ran = bench.run(excerpt, given, (index, text))
        part = dict(small_parts(ran.value)).get(path) if ran and ran.effort < 3 * ANY.effort.stop else None
        if part is not None and not any(
            np.array_equal(part.ravel(), seen.ravel()) for seen in (usual, *found.values())
        ):
            found[index, text] = part
            if len(found) == _OPTIONS:
                break
    return found


def _of_the_shape(usual: np.ndarray, outputs: dict[Change, np.ndarray]) -> list[Change]:
    """An output of another shape could be picked out without any arithmetic."""
    return [change for change, part in outputs.items() if part.shape == usual.shape]


def _line(change: Change) -> str:
    return f"line {change[0] + 1}:  {change[1]}"


def changed_output(bench: Bench, sample: Sample, level: Level) -> Question | None:
    excerpt = sample.excerpt
    for given, path, usual in _by_hand(bench, sample, level):
        if len(outputs := _outputs(bench, excerpt, given, path, usual)) < _OPTIONS - 1:
            break
        if not (alike := _of_the_shape(usual, outputs)):
            break
        change, *others = list(dict.fromkeys([*alike, *outputs]))[: _OPTIONS - 1]
        right, wrong = _written(outputs[change]), [_written(part) for part in (usual, *map(outputs.get, others))]
        ask = f"Line {change[0] + 1} is changed as shown. With these values, what is `{excerpt.call}{path}` now?"
        given = f"# line {change[0] + 1} is now\n{change[1]}\n\n{given}"
        fields = _choice(_shuffled(bench, [right, *wrong]), right)
        return _question("output", "One line changes", excerpt, given, ask, **fields)
    return None


def line_at_fault(bench: Bench, sample: Sample, level: Level) -> Question | None:
    excerpt = sample.excerpt
    # Each option has to be traced, and four times through four axes takes too long.
    if any(array.ndim > 3 for array in arrays_in(sample.variables)):
        return None
    for given, path, usual in _by_hand(bench, sample, level):
        if len(outputs := _outputs(bench, excerpt, given, path, usual)) < _OPTIONS:
            break
        if len(alike := _of_the_shape(usual, outputs)) < 2:
            break
        culprit = bench.random.choice(alike)
        ask = (
            f"With these values, `{excerpt.call}{path}` is `{_written(usual)}`. After one line is changed, it is"
            f" `{_written(outputs[culprit])}`. Which change was it?"
        )
        changes = _shuffled(bench, [culprit, *(change for change in outputs if change != culprit)])
        by_line = sorted(changes, key=lambda change: change[0])
        fields = _choice(list(map(_line, by_line)), _line(culprit))
        return _question("fault", "Find the fault", excerpt, given, ask, **fields)
    return None


def _transposed(value: Any) -> Any:
    return mapped(lambda item: item.T if isinstance(item, np.ndarray) else item, value)


def _numbers(ran: Ran | None, transpose: bool = False) -> np.ndarray | None:
    if not ran or not isinstance(ran.value, np.ndarray | np.number | int | float):
        return None
    return np.asarray(ran.value, float).T if transpose else np.asarray(ran.value, float)


def convention(bench: Bench, sample: Sample, level: Level) -> Question | None:
    excerpt, arrays = sample.excerpt, arrays_in(sample.variables)
    if level is EVEN and len(excerpt.lines[1]) > level.width:
        return None
    if len(excerpt.own_lines) > 1 or excerpt.helpers or max((array.ndim for array in arrays), default=0) != 2:
        return None
    index = excerpt.own_lines[0]
    line = excerpt.lines[index].strip()
    if not (turned := turned_lines(line)) or count_numbers(sample.variables) > _MAX_SHOWN:
        return None
    # The second has no negative number, for the sake of a logarithm or a root.
    drawn = [redrawn(sample.variables, bench.random) for _ in range(3)]
    drawn[1] = mapped(lambda item: abs(item) if isinstance(item, np.ndarray) else item, drawn[1])
    expected = [_numbers(bench.run(excerpt, as_code(variables), by_hand=False), True) for variables in drawn]
    if any(result is None for result in expected) or not np.isfinite(expected[1]).all():  # type: ignore[arg-type]
        return None
    givens = [as_code(_transposed(variables)) for variables in drawn]

    def agrees(text: str, loosely: bool) -> bool:
        """`loosely`, a row passes for a list: an option that is wrong only in that would be unfair."""
        for given, right in zip(givens, expected):
            got = _numbers(bench.run(excerpt, given, (index, text), by_hand=False))
            if got is None or right is None:
                return False
            got, right = (got.squeeze(), right.squeeze()) if loosely else (got, right)
            if got.shape != right.shape or not np.allclose(got, right, equal_nan=True):
                return False
        return True

    if agrees(line, True) or not (right := next((text for text in turned if agrees(text, False)), None)):
        return None
    # Changes of the right line alone would mark it out, as the one that all the others are near.
    near = [mutant for text in (right, line) for mutant in _mutated(text)]
    others = [line, *turned, *(text for _, text in sorted(_shuffled(bench, near), key=lambda pair: pair[0]))]
    wrong: list[str] = []
    for text in list(dict.fromkeys(others))[:_MAX_MUTANTS]:
        if len(wrong) < _OPTIONS - 1 and not agrees(text, True):
            wrong.append(text)
    if len(wrong) < _OPTIONS - 1:
        return None
    ask = (
        "Suppose that every matrix were stored transposed, as when samples change from columns to rows: those that"
        f" come in, as shown, and any that goes out. Which line {index + 1} would then do the same job?"
    )
    before, after = (as_code(variables, shapes_only=True) for variables in (drawn[0], _transposed(drawn[0])))
    given = f"# as you wrote it\n{before}\n\n# from now on\n{after}"
    fields = _choice(_shuffled(bench, [right, *wrong]), right)
    return _question("convention", "Change the convention", excerpt, given, ask, **fields)
