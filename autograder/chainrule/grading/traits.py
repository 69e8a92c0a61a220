"""What is left of an answer when it is renamed, reformatted and reordered. Equal traits may be copies."""

import builtins
import keyword
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from chainrule.files import digest
from chainrule.gradebook.cells.restore import Restored, RestoredCell
from chainrule.gradebook.cells.source import SourceNotebook
from chainrule.result import Result

TraitKind = Literal["structure", "names", "comment", "mistake", "writing"]
_MIN_COMMENT_WORDS, _MIN_WRITTEN_WORDS, _MAX_COMMENTS = 3, 8, 20
# Patterns rather than a syntax tree, which would cost a third of the time that it takes to grade.
_STRING_OR_COMMENT = re.compile(r"""[rf]?(?:'''.*?'''|\"\"\".*?\"\"\"|'[^'\n]*'|"[^"\n]*")|#([^\n]*)""", re.S)
_NO_PART_OF_IT = re.compile(r"(?m)^[ \t]*(?:def \w+\((?s:.*?)\)[^:\n]*:|(?:print\(|assert |import |from |pass$).*)")
_TOKEN = re.compile(r"(\.[^\W\d]\w*|\d+\.?\d*(?:e-?\d+)?|[-+*/@%<>=!&|~\[]+)|([^\W\d]\w*)")
_RESERVED = {*keyword.kwlist, *dir(builtins), "axis", "keepdims"}


class Trait(Struct, frozen=True, array_like=True):
    kind: TraitKind
    item: str
    """The exercise or question."""
    value: str
    size: int
    """In tokens or words."""


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _trait(kind: TraitKind, item: str, parts: list[str]) -> Trait:
    return Trait(kind, item, digest([" ".join(parts)])[:12], len(parts))


@lru_cache(maxsize=4096)
def _code_traits(item: str, code: str, handed_out: frozenset[str]) -> list[Trait]:
    comments = [_words(text) for text in _STRING_OR_COMMENT.findall(code) if f"#{text}".strip() not in handed_out]
    traits = [_trait("comment", item, words) for words in comments if len(words) >= _MIN_COMMENT_WORDS]
    tokens, names = [], Counter[str]()
    for fixed, name in _TOKEN.findall(_NO_PART_OF_IT.sub("", _STRING_OR_COMMENT.sub("", code))):
        if fixed or name in _RESERVED:
            tokens.append(fixed or name)
        else:
            names[name] += 1
    # How often each name is used survives its renaming.
    uses = [f"_{count}" for count in names.values() for _ in range(count)]
    structure = _trait("structure", item, sorted(tokens + uses))
    return [structure, _trait("names", item, [structure.value, *sorted(names)]), *traits[:_MAX_COMMENTS]]


@lru_cache(maxsize=16)
def _handed_out(notebooks: tuple[SourceNotebook, ...]) -> frozenset[str]:
    """Each line that students were given, and each comment by itself."""
    lines = [line.strip() for notebook in notebooks for cell in notebook.cells for line in cell.given.split("\n")]
    markers = ["### BEGIN SOLUTION", "### END SOLUTION", "# YOUR CODE HERE"]
    return frozenset([*lines, *(line[line.index("#") :] for line in lines if "#" in line), *markers])


def _cell_traits(notebook: SourceNotebook, cells: list[RestoredCell], given: frozenset[str]) -> Iterator[Trait]:
    for cell in cells:
        if cell.original and cell.original.solution and cell.own:
            item = notebook.name_of(cell.original)
            own = "\n".join(line for line in cell.source.split("\n") if line.strip() not in given)
            if cell.kind != "code" and len(words := _words(own)) >= _MIN_WRITTEN_WORDS:
                yield _trait("writing", item, words)
            elif cell.kind == "code" and not notebook.is_lesson and own.strip():
                yield from _code_traits(item, own, given)


def traits_of(code: Mapping[str, str], restored: Restored) -> list[Trait]:
    """`code` holds a lesson's answers by name. Any other answer is a cell."""
    given = _handed_out(tuple(restored))
    traits = [trait for item, text in code.items() for trait in _code_traits(item, text, given)]
    return traits + [trait for notebook, cells in restored.items() for trait in _cell_traits(notebook, cells, given)]


def student_traits(result: Result, restored: Restored) -> list[Trait]:
    started = [test for test in result.exercises if test.code and test.status != "not_started"]
    mistakes = [Trait("mistake", test.name, test.mistake, 0) for test in started if test.mistake]
    return (traits_of({test.name: test.code for test in started}, restored) + mistakes) if restored else []
