"""The statements that an answer is made by, as opposed to those that only look at it afterwards."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator

from chainrule.submission.program import Program
from chainrule.submission.statement import Statement, by_code

_LOOKUPS = {
    *("getattr", "__getattribute__", "__dict__", "attrgetter", "methodcaller", "globals", "vars", "eval", "exec"),
    *("sympify", "S", "parse_expr"),
}
"""These find a name that is given as text."""
_NAMESPACES = frozenset({"globals", "locals", "vars", "exec"})
_ALTERING = {"append", "extend", "insert", "update", "setdefault"}


def root_of(node: ast.AST) -> str:
    """The name that `a.b[c](d)` starts from."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def imports_in(node: ast.AST) -> Iterator[tuple[str, str]]:
    """Each name that is imported, and the dotted name of what it stands for."""
    for part in ast.walk(node):
        if isinstance(part, ast.Import | ast.ImportFrom):
            prefix = f"{part.module}." if isinstance(part, ast.ImportFrom) else ""
            for alias in part.names:
                yield alias.asname or alias.name.partition(".")[0], prefix + alias.name


def code_of(statement: Statement) -> str:
    """The source without its docstring, which names the very things that are searched for."""
    docstring = isinstance(statement.node, ast.FunctionDef) and ast.get_docstring(statement.node, clean=False)
    return statement.source.replace(f'"""{docstring}"""', "", 1) if docstring else statement.source


@by_code
def quoted_words(statement: Statement) -> frozenset[str]:
    """The words in a statement's strings, docstrings aside."""
    nodes = statement.nodes
    remarks = {node.value for node in nodes if isinstance(node, ast.Expr)}
    strings = [
        node.value
        for node in nodes
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in remarks
    ]
    return frozenset(re.findall(r"\w+", " ".join(strings)))


def looks_up_text(statements: Iterable[Statement]) -> bool:
    return any(not _LOOKUPS.isdisjoint(re.findall(r"\w+", code_of(statement))) for statement in statements)


@by_code
def _altered(statement: Statement) -> frozenset[str]:
    """The names to which this may give another value, or into which it may put one, without binding them."""
    nodes = statement.nodes
    if statement.is_definition:
        return frozenset(name for node in nodes if isinstance(node, ast.Global) for name in node.names)
    return frozenset(
        root_of(node)
        for node in nodes
        if (isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store))
        or (isinstance(node, ast.Attribute) and node.attr in _ALTERING)
        or (isinstance(node, ast.Name) and node.id == "exec")
    )


def _may_alter(statement: Statement, name: str) -> bool:
    if statement.is_definition:
        return "global" in statement.code and name in _altered(statement)
    if name not in statement.reads and _NAMESPACES.isdisjoint(statement.reads):
        return False
    return name in _altered(statement) or not _NAMESPACES.isdisjoint(_altered(statement))


def _makes_something(statement: Statement) -> bool:
    return not statement.is_stub and bool(statement.binds or statement.star or _altered(statement))


def _makers(statements: list[Statement], name: str, time: int) -> Iterator[int]:
    """The positions of the statements that gave `name` the value it has at position `time`, latest first."""
    for index in reversed(range(time)):
        statement = statements[index]
        if name in statement.binds or statement.star or _may_alter(statement, name):
            yield index
            outright = ast.Assign | ast.AnnAssign | ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom
            if name in statement.binds and isinstance(statement.node, outright):
                return


def origins(program: Program, names: Iterable[str], given: Collection[str]) -> dict[Statement, set[str]]:
    """What the final values of `names` rest on, with the names that each statement is needed for.

    The names in `given` are not followed.
    """
    statements = list(filter(_makes_something, program.statements))
    found: dict[Statement, set[str]] = {}
    waiting = [(name, len(statements)) for name in names]
    seen = set(waiting)
    while waiting:
        name, time = waiting.pop()
        # A cell can have been run before one that stands above it.
        for index in list(_makers(statements, name, time)) or _makers(statements, name, len(statements)):
            statement = statements[index]
            found.setdefault(statement, set()).add(name)
            reads = statement.reads
            if not _LOOKUPS.isdisjoint(reads):
                reads |= quoted_words(statement)
            # The body of a function looks its names up when it is called.
            times = {time} if isinstance(statement.node, ast.FunctionDef | ast.ClassDef) else {index}
            if "lambda" in statement.source:
                times.add(time)
            fresh = {(read, moment) for read in reads if read not in given for moment in times} - seen
            seen |= fresh
            waiting += sorted(fresh)
    return found
