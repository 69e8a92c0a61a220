"""Turning a cell into statements, in spite of IPython syntax and syntax errors."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from chainrule.submission import magics
from chainrule.submission.statement import Statement, called_name

_CELL_MAGIC = re.compile(r"\s*%%(\w+)(.*)\n?")
_CONTINUES = re.compile(r"[\s#)\]}]|$|(else|elif|except|finally)\b")
_DEFINES = re.compile(r"^\s*(?:def|class)\s+(\w+)|^(\w+)\s*=(?!=)", re.M)
_MAX_MAGICS_AT_ONCE = 20
_IN_MAIN = 'if __name__ == "__main__":'


class Broken(Struct, frozen=True):
    """Code that is not valid Python, with the names that it seems to define."""

    names: frozenset[str]
    line: int
    reason: str
    source: str


class Parsed(Struct, frozen=True):
    statements: tuple[Statement, ...] = ()
    broken: tuple[Broken, ...] = ()
    demos: tuple[ast.stmt, ...] = ()


def names_defined_in(text: str) -> frozenset[str]:
    """A guess that needs no valid syntax."""
    return frozenset(function or variable for function, variable in _DEFINES.findall(text))


def label_of(cell: int, origin: str = "") -> str:
    """The file name that code from a cell is compiled under, and that tracebacks show."""
    return f"{origin} cell {cell}".strip() if cell else origin or "your file"


def _tree(lines: list[str], first: int, end: int) -> ast.Module:
    """Translates magics in place. Only a line that Python rejects is one, since valid code can also start with %."""
    attempts = 0
    while True:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse("\n".join(lines[first:end]))
        except SyntaxError as error:
            index, attempts = min(first + (error.lineno or 1), end) - 1, attempts + 1
            if attempts > _MAX_MAGICS_AT_ONCE or (python := magics.translated(lines[index])) is None:
                raise
            lines[index] = python
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError("Python cannot read this code") from error


def _blocks(lines: list[str]) -> list[int]:
    """The lines at which a top-level statement seems to start."""
    starts = [
        index
        for index, line in enumerate(lines)
        if index == 0 or not (_CONTINUES.match(line) or lines[index - 1].startswith("@"))
    ]
    return [*starts, len(lines)]


def _without_method(lines: list[str], first: int, end: int, error: SyntaxError) -> Broken | None:
    """If a class's error lies in one of its methods, put a stub in that method's place."""
    owner = re.match(r"class\s+(\w+)", lines[first])
    heads = [(index, head) for index in range(first, end) if (head := re.match(r"(\s+)def\s+(\w+)", lines[index]))]
    heads = [(index, head) for index, head in heads if len(head[1]) <= len(heads[0][1][1])]
    line = min(first + (error.lineno or 1), end)
    for (start, head), stop in zip(heads, [*(index for index, _ in heads[1:]), end]):
        stub = f"{heads[0][1][1]}def {head[2]}(*args): raise NotImplementedError"
        if owner and start < line <= stop and lines[start] != stub and head[2] != "__init__":
            text = "\n".join(lines[start:stop]).rstrip()
            lines[start:stop] = [stub] + [""] * (stop - start - 1)
            return Broken(frozenset([f"{owner[1]}.{head[2]}"]), line, error.msg, text)
    return None


def _recover(lines: list[str]) -> tuple[list[ast.stmt], list[Broken]]:
    """Parse block by block, so that a syntax error costs only the statement or the method that has it."""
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
                tree = _tree(lines, first, starts[end])
            except SyntaxError as error:
                errors.append(error)
                if not re.search("unterminated triple|never closed|unexpected EOF", error.msg):
                    break
            else:
                nodes += ast.increment_lineno(tree, first).body
                block, errors = end - 1, []
                break
        if errors and (method := _without_method(lines, first, starts[block + 1], errors[0])):
            broken.append(method)
            continue
        if errors:
            text = "\n".join(lines[first : starts[block + 1]]).rstrip()
            line = first + min(errors[0].lineno or 1, text.count("\n") + 1)
            broken.append(Broken(names_defined_in(text), line, errors[0].msg, text))
        block += 1
    return nodes, broken


def _is_demo(node: ast.AST) -> bool:
    return isinstance(node, ast.With) and called_name(node.items[0].context_expr) == "demo"


class _WithoutDemos(ast.NodeTransformer):
    def visit_With(self, node: ast.With) -> ast.AST:
        return ast.Pass() if _is_demo(node) else self.generic_visit(node)


def _is_main_block(node: ast.If) -> bool:
    match node.test:
        case ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]):
            return not node.orelse
    return False


def _exported_cell(node: ast.stmt) -> str | None:
    """The code to run for a cell such as %%time, which a notebook saved as a script holds as a string."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(_, "run_cell_magic"), [ast.Constant(name), _, ast.Constant(str(body))])):
            if name in magics.RUN_THEIR_CODE:
                return body
            if name in magics.WITHOUT_EFFECT:
                return ""
    return None


def _separate(node: ast.stmt, in_main: bool = False) -> Iterator[tuple[ast.stmt, bool]]:
    """One statement for each imported name, and a main block as its statements. With each, whether it was in one."""
    if isinstance(node, ast.If) and _is_main_block(node):
        for inner in node.body:
            yield from _separate(inner, True)
    elif isinstance(node, ast.Import):
        yield from ((ast.copy_location(ast.Import([alias]), node), in_main) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        for alias in [] if node.module == "__future__" else node.names:
            yield ast.copy_location(ast.ImportFrom(node.module, [alias], node.level), node), in_main
    elif not isinstance(node, ast.Pass):
        yield node, in_main


def _runnable(node: ast.stmt, lines: list[str], in_main: bool) -> str:
    """A statement's text as Python. It is the student's own where possible, so that tracebacks show the right lines."""
    text = "\n".join(lines)
    before, after = lines[0].encode()[: node.col_offset], lines[-1].encode()[node.end_col_offset :].strip()
    as_written = not before.strip() and after[:1] in (b"", b"#") and not isinstance(node, ast.Import | ast.ImportFrom)
    if "demo" in text and any(map(_is_demo, ast.walk(node))):
        node, as_written = _WithoutDemos().visit(node), False
    if not as_written:
        text = ast.unparse(node)
    if in_main:
        return f"{_IN_MAIN}\n{text if as_written else textwrap.indent(text, ' ')}"
    return text


def _without_cell_magics(source: str) -> str:
    skipped = 0
    while True:
        # IPython runs a cell that is indented as a whole.
        source = textwrap.dedent(source) if source.lstrip("\n")[:1].isspace() else source
        if not (magic := _CELL_MAGIC.match(source)):
            return "\n" * skipped + source
        if magic[1] not in magics.RUN_THEIR_CODE:
            return magics.cell_magic(magic[1], magic[2].strip(), source[magic.end() :] + "\n")
        skipped, source = skipped + magic[0].count("\n"), source[magic.end() :]


@lru_cache(maxsize=512)
def _parse(source: str, transformed: bool = False) -> Parsed:
    """Cached, because most of a class's cells are the lesson's own, wherever they have moved to."""
    written = (source := _without_cell_magics(source)).split("\n")
    lines = list(map(magics.unexported, written) if "get_ipython" in source else written)
    broken: list[Broken] = []
    try:
        nodes = _tree(lines, 0, len(lines)).body
    except SyntaxError:
        nodes, broken = _recover(lines)
    # Python itself would read `In [1]: x = 2` as an annotation.
    if not transformed and (broken or "In [" in source) and (python := magics.transformed_by_ipython(source)):
        return _parse(python, True)
    statements: list[Statement] = []
    demos: list[ast.stmt] = []
    for node, in_main in (part for whole in nodes for part in _separate(whole)):
        first = min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", []))])
        span = slice(first - 1, node.end_lineno)
        text = "\n".join(written[span])
        try:
            if _is_demo(node):
                demos.append(node)
            elif (body := _exported_cell(node)) is not None:
                inner = _parse("\n" * (first - 1) + body)
                statements, broken = statements + list(inner.statements), broken + list(inner.broken)
                demos += inner.demos
            else:
                code = _runnable(node, lines[span], in_main)
                statements.append(Statement.of(node, text, code, "", 0, first, in_main))
        except (SyntaxError, RecursionError, MemoryError) as error:
            reason = getattr(error, "msg", "it is nested too deeply")
            broken.append(Broken(names_defined_in(text), first, reason, text))
    if statements and statements[-1].node is nodes[-1] and isinstance(nodes[-1], ast.Expr):
        statements[-1] = replace(statements[-1], is_displayed=not source.rstrip().endswith(";"))
    return Parsed(tuple(statements), tuple(broken), tuple(demos))


@lru_cache(maxsize=1024)
def parse_cell(source: str, cell: int, origin: str = "") -> Parsed:
    parsed, label = _parse(source), label_of(cell, origin)
    placed = (replace(statement, label=label, cell=cell) for statement in parsed.statements)
    return Parsed(tuple(placed), parsed.broken, parsed.demos)
