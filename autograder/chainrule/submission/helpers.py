"""A student's own modules. Like the work itself, they are run statement by statement."""

import re
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from chainrule.errors import Unreadable
from chainrule.submission.cells import Cell, read_cells
from chainrule.submission.magics import RUN_FILE
from chainrule.submission.program import Program
from chainrule.submission.statement import Statement

_WRITEFILE = re.compile(r"\s*%%(?:writefile|file) +(-\S+ +)?(\w+)\.py *(?=\n)")
_WRITTEN_BY_CODE = re.compile(r"""\b(\w+)\.py["'](?:, *(?:mode=)?["'][wa]|\)\.write_)""")


class Helper(Struct, frozen=True):
    program: Program
    statements: list[Statement]


def _module(name: str, program: Program, folder: Path | None) -> Program | None:
    """The module that the notebook writes with %%writefile, or else a file beside it."""
    writes = [(magic, cell) for cell in program.cells if (magic := _WRITEFILE.match(cell.source)) and magic[2] == name]
    has_option = any(magic[1] for magic, _ in writes)  # Such as -a, to append.
    code = (statement.code for statement in program.statements if ".py" in statement.code)
    if len(writes) > 1 or has_option or any(name in _WRITTEN_BY_CODE.findall(text) for text in code):
        return None  # What the file holds depends on the moment, so it is imported as any other.
    if writes:
        magic, cell = writes[0]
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
    """The modules that `statements` import, each cut down to what can affect a name that the code mentions."""
    modules: dict[str, Program | None] = {"numpy": None}
    helpers: dict[str, Helper] = {}
    loaded: set[Statement] = set()
    words, fresh = set(answers), set(statements)
    while fresh:
        loaded |= fresh
        for name in {name for statement in fresh for name in statement.may_import} - modules.keys():
            modules[name] = _module(name, program, folder)
        if any(modules.values()):
            mentioned = {word for statement in fresh for word in re.findall(r"\w+", statement.code)}
            words |= mentioned | {f".{word}" for word in mentioned}
            # What %run runs can also change the notebook's own names.
            run = {statement.star for statement in loaded if RUN_FILE in statement.reads}
            helpers = {
                name: Helper(own, own.statements if name in run else own.needed(words))
                for name, own in modules.items()
                if own
            }
        fresh = {statement for helper in helpers.values() for statement in helper.statements} - loaded
    return helpers
