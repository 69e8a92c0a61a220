"""Finding, in an answer's code, what its exercise is to be written without.

Nothing is run, so every interface gives the same verdict, even on a value that was computed long before its check.
"""

import ast
import re
from collections.abc import Callable, Collection, Iterator
from functools import cached_property, partial
from pathlib import Path

from msgspec import Struct

from chainrule.diagnosis.evidence import Cause
from chainrule.diagnosis.show import place
from chainrule.submission.helpers import helpers_of
from chainrule.submission.origins import code_of, imports_in, looks_up_text, origins, quoted_words, root_of
from chainrule.submission.program import Program
from chainrule.submission.statement import Statement, by_code, global_of
from chainrule.suite.declare import Exercise

FORBIDDEN = "forbidden-means"
_OTHER_SPELLINGS = {
    "sympy.diff": {"Derivative", "jacobian", "hessian", "fdiff", "idiff", "derive_by_array", "_eval_derivative"}
}
_TINY = r"(?:[\d.]+[eE]-\d|0?\.00\d|10\.?0? *\*\* *\(?-)"
_MANY_INDICES = re.compile(r"\b(ndindex|ndenumerate|nditer|product)\(")


class _Code(Struct, frozen=True, dict=True):
    """The part of one file that an answer rests on."""

    statements: dict[Statement, set[str]]

    @cached_property
    def imported(self) -> dict[str, str]:
        """What each name in use stands for. A top-level import may bring others, for scratch work."""
        return {
            name: origin
            for statement, needed in self.statements.items()
            if "import" in statement.source
            for name, origin in imports_in(statement.node)
            if name in needed or name not in statement.binds
        }

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return [node for statement in self.statements for node in statement.nodes]

    def defines_attribute(self, name: str) -> bool:
        stored = (node.attr for node in self.nodes if isinstance(node, ast.Attribute) and type(node.ctx) is ast.Store)
        classes = (node for node in self.nodes if isinstance(node, ast.ClassDef))
        return name in stored or any(getattr(node, "name", "") == name for owner in classes for node in owner.body)


def _mentions(entry: str, statement: Statement, code: _Code) -> Iterator[ast.AST]:
    """The uses of an exercise or a library function. The student's own `diff` is not SymPy's, and nor is NumPy's."""
    package, last = entry.partition(".")[0], entry.rpartition(".")[2]
    words, is_exercise = {last, *_OTHER_SPELLINGS.get(entry, ())}, "." not in entry
    text = code_of(statement)
    if not any(word in text for word in words):
        return

    def is_library(origin: str) -> bool:
        return is_exercise or origin.partition(".")[0] == package

    for node in statement.nodes:
        if isinstance(node, ast.Name) and node.id in words & statement.reads:
            own = any(node.id in other.binds for other in code.statements)
            if is_exercise or (not own and is_library(code.imported.get("*", ""))):
                yield node
        elif isinstance(node, ast.Attribute) and node.attr in words:
            module = code.imported.get(root_of(node), package) if "(" not in ast.unparse(node) else package
            if is_library(module) and not code.defines_attribute(node.attr):
                yield node
        elif isinstance(node, ast.ImportFrom):
            taken = (code.imported.get(name, "") for name, _ in imports_in(node))
            if any(is_library(origin) and origin.rpartition(".")[2] in words for origin in taken):
                yield node
    if words & quoted_words(statement) and looks_up_text(code.statements):
        yield statement.node


def _is_written_out(node: ast.AST) -> bool:
    return isinstance(node, ast.Tuple | ast.List) and not any(isinstance(item, ast.Starred) for item in node.elts)


def _loops(least: int, statement: Statement, code: _Code) -> Iterator[ast.AST]:
    def levels(node: ast.AST) -> int:
        if isinstance(node, ast.While):
            return 1
        loops = [node] if isinstance(node, ast.For) else getattr(node, "generators", [])
        # Going through a written-out (Q, K, V) only saves typing a line three times.
        walked = (ast.unparse(loop.iter) for loop in loops if not _is_written_out(loop.iter))
        return sum(2 if _MANY_INDICES.search(text) else 1 for text in walked)

    def search(node: ast.AST, outer: int) -> Iterator[ast.AST]:
        if (depth := outer + levels(node)) >= least:
            yield node
        for child in ast.iter_child_nodes(node):
            yield from search(child, outer if isinstance(node, ast.For) and child is node.iter else depth)

    if re.search(r"\b(for|while)\b", code_of(statement)):
        yield from search(statement.node, 0)


@by_code
def _divides(statement: Statement) -> bool:
    return {ast.Div, ast.Sub} <= set(map(type, statement.nodes))


def _difference_quotients(statement: Statement, code: _Code) -> Iterator[ast.AST]:
    """A difference, divided by a tiny constant or by the step between two calls of one function."""
    nodes = statement.nodes if _divides(statement) else []
    assigned = {root_of(node.targets[0]): node.value for node in nodes if isinstance(node, ast.Assign)}
    for node in nodes:
        if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div)):
            continue
        top = node.left
        while isinstance(top, ast.BinOp) and isinstance(top.op, ast.Div):
            top = top.left
        if isinstance(top, ast.Name):
            top = assigned.get(top.id, top)
        if not (isinstance(top, ast.BinOp) and isinstance(top.op, ast.Sub)):
            continue
        step = re.sub(r"^2(\.0)? \* | \* 2(\.0)?$", "", ast.unparse(node.right))
        if step.isidentifier():
            set_tiny = re.compile(rf"\b{step} *(?:: *\w+ *)?= *{_TINY}")
            called = {ast.unparse(side.func) if isinstance(side, ast.Call) else "" for side in (top.left, top.right)}
            stepped = len(called) == 1 and "" not in called and re.search(rf"\+ {step}\b", ast.unparse(top))
            if stepped or any(set_tiny.search(other.source) for other in code.statements):
                yield node
        elif re.match(_TINY, step):
            yield node


WAYS: dict[str, Callable[[Statement, _Code], Iterator[ast.AST]]] = {
    "loops": partial(_loops, 1),
    "nested loops": partial(_loops, 2),
    "finite differences": _difference_quotients,
}
"""The entries of `without` that are not names."""


def _files(name: str, program: Program, folder: Path | None, given: Collection[str]) -> Iterator[tuple[Program, _Code]]:
    """The answer's code in the work itself, and then in the student's own modules."""
    given = {*given, *map(global_of, given)}
    own = [part for part in program.parts(name) if global_of(min(part.binds, default="")) == global_of(name) != name]
    methods: dict[Statement, set[str]] = {method: set() for method in own if given.isdisjoint(method.binds)}
    roots = {read for method in methods for read in method.reads - given} if "." in name else [name]
    code = _Code(methods | origins(program, roots, given))
    yield program, code
    helpers = helpers_of(program, list(code.statements), folder, [name]).values()
    wanted: set[str] = set()
    codes = [code]
    while helpers:
        more = {origin.rpartition(".")[2] for part in codes for origin in part.imported.values()}
        more |= {node.attr for part in codes for node in part.nodes if isinstance(node, ast.Attribute)}
        more |= {word for part in codes for line, names in part.statements.items() if line.star for word in names}
        if more <= wanted:
            break
        wanted |= more
        codes = [_Code(origins(helper.program, wanted.difference(given), given)) for helper in helpers]
        yield from zip((helper.program for helper in helpers), codes)


def forbidden_use(exercise: Exercise, program: Program, folder: Path | None, earlier: Collection[str]) -> Cause | None:
    """The `earlier` answers are not searched: each answers for its own code, so that one shortcut costs once."""
    for file, code in _files(exercise.name, program, folder, earlier) if exercise.without else ():
        for entry in exercise.without:
            find = WAYS.get(entry) or partial(_mentions, entry)
            for statement in code.statements:
                for node in find(statement, code):
                    what = entry if entry in WAYS else f"`{entry}`"
                    where = ", ".join(filter(None, [file.origin, place(statement.cell, getattr(node, "lineno", 1))]))
                    shown = ast.unparse(node).partition("\n")[0][:100]
                    return Cause(
                        FORBIDDEN,
                        f"This exercise is to be written without {what}. You may use that in a separate cell, "
                        f"to test your answer.\n  {where}:  {shown}",
                    )
    return None
