"""A student's own modules. As of the work itself, only what the exercises need of them is loaded."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from chainrule.errors import Unreadable
from chainrule.submission.cells import Cell, read_cells
from chainrule.submission.program import Program
from chainrule.submission.statement import Statement

_WRITEFILE = re.compile(r"\s*%%(?:writefile|file) +(\w+)\.py *(?=\n)")
_IMPORTED = re.compile(r"\b(?:import|from) +(\w+)")


@dataclass(frozen=True)
class Helper:
    program: Program
    statements: list[Statement]


def _module(name: str, program: Program, folder: Path | None) -> Program | None:
    """The module that the notebook writes with %%writefile, or else a file beside it."""
    for cell in reversed(program.cells):
        if (magic := _WRITEFILE.match(cell.source)) and magic[1] == name:
            return Program([Cell("code", cell.source[magic.end() :], 0)], f"{name}.py")
    for path in (folder / f"{name[:200]}{suffix}" for suffix in (".py", ".ipynb") if folder):
        if path.is_file() and not path.is_symlink():
            try:
                return Program(read_cells(path), path.name)
            except Unreadable:
                return None
    return None


def helpers_of(
    program: Program, statements: list[Statement], folder: Path | None, answers: Collection[str]
) -> dict[str, Helper]:
    """The modules that `statements` import, each cut down to the names that the code mentions anywhere."""
    modules: dict[str, Program | None] = {"numpy": None}
    helpers: dict[str, Helper] = {}
    loaded: set[Statement] = set()
    words, fresh = set(answers), set(statements)
    while fresh:
        loaded |= fresh
        for each in (each for each in fresh if "import" in each.source or each.star):
            for name in {each.star or "numpy", *each.imports, *_IMPORTED.findall(each.source)} - modules.keys():
                modules[name] = _module(name, program, folder)
        if any(modules.values()):
            words.update(word for each in fresh for word in re.findall(r"\w+", each.source))
            helpers = {name: Helper(own, own.needed(words)) for name, own in modules.items() if own}
        fresh = {each for helper in helpers.values() for each in helper.statements} - loaded
    return helpers
