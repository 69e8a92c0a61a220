"""Turning a cell into statements, in spite of IPython syntax and syntax errors."""

import ast
import re
import textwrap
import warnings
from dataclasses import dataclass
from functools import lru_cache

from chainrule.submission.statement import Statement

_PYTHON_CELL_MAGICS = ("time", "timeit", "capture", "prun")
_TIMED = re.compile(r"^([ \t]*)%time[ \t]+", re.M)
_RUN = re.compile(r"^([ \t]*)%run[ \t]+(?:-i[ \t]+)?[\"']?(?:\./)?(\w+)(?:\.py|\.ipynb)?[\"']?[ \t]*$", re.M)
_PYLAB = re.compile(r"^%pylab\b.*", re.M)
_MAGIC = re.compile(r"^([ \t]*)(?:(?:[\w, ]+=[ \t]*)?(?:!(?!=)|%[a-zA-Z]).*|\?+[\w.]+|[\w.]+\?+)[ \t]*$", re.M)
_CONTINUES = re.compile(r"[\s#)\]}]|$|(else|elif|except|finally)\b")
_DEFINES = re.compile(r"^\s*(?:def|class)\s+(\w+)|^(\w+)\s*=(?!=)", re.M)


@dataclass(frozen=True)
class Broken:
    """Code that is not valid Python, with the names that it seems to define."""

    names: frozenset[str]
    line: int
    reason: str
    source: str


@dataclass(frozen=True)
class Parsed:
    statements: tuple[Statement, ...] = ()
    broken: tuple[Broken, ...] = ()


def names_defined_in(text: str) -> frozenset[str]:
    """A guess that needs no valid syntax."""
    return frozenset(function or variable for function, variable in _DEFINES.findall(text))


def label_of(cell: int, origin: str = "") -> str:
    """The file name that code from a cell is compiled under, and that tracebacks show."""
    return f"{origin} cell {cell}".strip() if cell else origin or "your file"


def _without_magics(source: str) -> str:
    source = _RUN.sub(r"\1from \2 import *", _TIMED.sub(r"\1", source))
    return _MAGIC.sub(r"\1pass", _PYLAB.sub("import numpy as np; from numpy import *", source))


def _tree(source: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source)
        except SyntaxError:
            # Only now, because a continuation line of valid Python can also start with %.
            return ast.parse(_without_magics(source))
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError("Python cannot read this code") from error


def _is_demo(node: ast.stmt) -> bool:
    call = node.items[0].context_expr if isinstance(node, ast.With) else None
    return isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and call.func.id == "demo"


def _is_main_block(node: ast.If) -> bool:
    match node.test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
            return True
    return False


def _exported_cell(node: ast.stmt) -> list[ast.stmt] | None:
    """The body of a cell such as %%time, which a notebook saved as a script holds as a string."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(_, "run_cell_magic"), [ast.Constant(magic), _, ast.Constant(str(body))])):
            nodes = _recover(body.split("\n"))[0] if magic in _PYTHON_CELL_MAGICS else []
            for inner in (inner for each in nodes for inner in ast.walk(each)):
                ast.copy_location(inner, node)
                vars(inner).update(col_offset=1, end_col_offset=1)
            return nodes
    return None


def _separate(node: ast.stmt) -> list[ast.stmt]:
    """One statement per imported name, a main block as its statements, and of a demo only its definitions."""
    if (body := node.body if isinstance(node, ast.If) and _is_main_block(node) else _exported_cell(node)) is not None:
        return [part for inner in body for part in _separate(inner)]
    if isinstance(node, ast.Import):
        return [ast.copy_location(ast.Import([alias]), node) for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        aliases = [] if node.module == "__future__" else node.names
        return [ast.copy_location(ast.ImportFrom(node.module, [a], node.level), node) for a in aliases]
    if isinstance(node, ast.With) and _is_demo(node):
        kept = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
        return [part for inner in node.body if isinstance(inner, kept) for part in _separate(inner)]
    return [] if isinstance(node, ast.Delete | ast.Pass | ast.Assert) else [node]


def _blocks(lines: list[str]) -> list[int]:
    """The lines at which a top-level statement seems to start."""
    starts = [
        index
        for index, line in enumerate(lines)
        if index == 0 or not (_CONTINUES.match(line) or lines[index - 1].startswith("@"))
    ]
    return [*starts, len(lines)]


def _recover(lines: list[str]) -> tuple[list[ast.stmt], list[Broken]]:
    """Parse block by block, so that a syntax error costs only the statement that has it."""
    nodes: list[ast.stmt] = []
    broken = []
    starts = _blocks(lines)
    block = 0
    while block < len(starts) - 1:
        first = starts[block]
        errors = []
        # A string or bracket can run on over lines that look like new blocks.
        for end in range(block + 1, min(block + 40, len(starts))):
            try:
                tree = _tree("\n".join(lines[first : starts[end]]))
            except SyntaxError as error:
                errors.append(error)
                if not re.search("unterminated triple|never closed|unexpected EOF", error.msg):
                    break
            else:
                nodes += ast.increment_lineno(tree, first).body
                block, errors = end - 1, []
                break
        if errors:
            text = "\n".join(lines[first : starts[block + 1]]).rstrip()
            line = first + min(errors[0].lineno or 1, text.count("\n") + 1)
            broken.append(Broken(names_defined_in(text), line, errors[0].msg, text))
        block += 1
    return nodes, broken


@lru_cache(maxsize=1024)
def parse_cell(source: str, cell: int, origin: str = "") -> Parsed:
    """Cached, because most of a class's cells are the lesson's own."""
    # IPython runs a cell that is indented as a whole.
    lines = (textwrap.dedent(source) if source.lstrip("\n")[:1].isspace() else source).split("\n")
    if magic := re.match(r"\s*%%(\w+)", source):
        if magic[1] not in _PYTHON_CELL_MAGICS:
            return Parsed()
        lines[magic[0].count("\n")] = ""
    broken: list[Broken] = []
    try:
        nodes = _tree("\n".join(lines)).body
    except SyntaxError:
        nodes, broken = _recover(lines)
    statements = []
    for node in (part for whole in nodes for part in _separate(whole)):
        first = min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", []))])
        text = "\n".join(lines[first - 1 : node.end_lineno])
        try:
            statements.append(Statement.of(node, text, label_of(cell, origin), cell, first))
        except (SyntaxError, RecursionError, MemoryError) as error:
            line, reason = getattr(error, "lineno", first), getattr(error, "msg", "it is nested too deeply")
            broken.append(Broken(names_defined_in(text), line, reason, text))
    return Parsed(tuple(statements), tuple(broken))
