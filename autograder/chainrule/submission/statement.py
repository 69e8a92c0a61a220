"""One top-level statement, and the global names that it binds and reads."""

import ast
import re
import symtable
import warnings
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, wraps
from types import UnionType
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from chainrule.submission.magics import RUN_FILE

CHECKS = ("check", "check_numbers", "check_function")
_FUTURE = "_future_import"
# Functions that make a number or a SymPy expression, neither of which can change.
_CONSTANT_MAKER = re.compile(
    r"float|int|(np|math|sp|sympy)\.(sqrt|log|exp|tanh|cosh|finfo|float32|float64)"
    r"|(sp|sympy)\.(symbols|Symbol|Rational|diff|simplify|expand|factor)|\w+\.(diff|subs)(?<!np\.diff)"
)


Fact = TypeVar("Fact")


@lru_cache(maxsize=4096)
def _facts(code: str) -> dict[Callable[..., Any], Any]:
    return {}


def by_code(find: Callable[["Statement"], Fact]) -> Callable[["Statement"], Fact]:
    """Finds something once for all statements with the same code, of which a class has many.

    What is found must not depend on the cell or line at which the statement stands.
    """

    @wraps(find)
    def remembered(statement: "Statement") -> Fact:
        if find not in (facts := _facts(statement.code)):
            facts[find] = find(statement)
        return facts[find]

    return remembered


class Statement(Struct, frozen=True, eq=False, dict=True):
    node: ast.stmt
    source: str
    """As it was written."""
    code: str
    """As Python runs it: with magics translated, without demos, and under its main block's `if`."""
    label: str
    cell: int
    line: int
    binds: frozenset[str]
    reads: frozenset[str]
    """Now, or when a function in it is called."""
    rebinds: frozenset[str]
    """The names that it deletes, or that a function in it declares `global`."""
    in_main_block: bool
    is_displayed: bool = False
    """It ends its cell, so a kernel keeps its value as `_`."""

    @classmethod
    def of(cls, node: ast.stmt, source: str, code: str, label: str, cell: int, line: int, in_main: bool) -> "Statement":
        if _names not in (facts := _facts(code)):
            facts[_names] = _names(node, code)
        binds, reads, rebinds = facts[_names]
        return cls(node, source, code, label, cell, line, binds, reads, rebinds, in_main)

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, ast.FunctionDef | ast.ClassDef)

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.node))

    @cached_property
    def _at_once(self) -> list[ast.AST]:
        return list(_run_at_once(self.node))

    @cached_property
    def methods(self) -> dict[str, "Statement"]:
        """A class's methods, as statements that bind names such as `Linear.forward`. They are for reading only."""
        if not isinstance(owner := self.node, ast.ClassDef):
            return {}
        lines, methods = self.source.split("\n"), {}
        for node in (node for node in owner.body if isinstance(node, ast.FunctionDef)):
            source = "\n".join(lines[node.lineno - self.line : (node.end_lineno or 0) - self.line + 1])
            # Unparsing is slow, and most methods can be read where they stand.
            stands_alone = self.code == self.source and not (node.decorator_list or re.search(r"\\\n|\r", self.source))
            code = f"if True:\n{source}" if stands_alone else ast.unparse(node)
            method = Statement.of(node, source, code, self.label, self.cell, node.lineno, False)
            methods[node.name] = replace(method, binds=frozenset([f"{owner.name}.{node.name}"]))
        return methods

    @cached_property
    @by_code
    def attributes(self) -> frozenset[str]:
        """The names that may be those of methods which this calls."""
        dotted = (node.attr for node in self.nodes if isinstance(node, ast.Attribute))
        return frozenset([*dotted, *_strings(self.node)])

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @cached_property
    @by_code
    def is_simple(self) -> bool:
        """Whether running this only gives names to functions, modules, constants or the values of other names."""
        return self.is_import or all(map(_is_simple, self._at_once))

    @cached_property
    @by_code
    def evaluates(self) -> frozenset[str]:
        """The global names that this reads at once, rather than from the body of a function."""
        return self.reads.intersection(node.id for node in self._at_once if isinstance(node, ast.Name))

    @cached_property
    @by_code
    def calls(self) -> frozenset[str]:
        """The global names that this calls at once, or whose methods it does."""
        called = [node.func for node in self._at_once if isinstance(node, ast.Call)]
        return self.reads.intersection(map(holder_of, [*called, *getattr(self.node, "decorator_list", [])]))

    @cached_property
    @by_code
    def checks(self) -> frozenset[str]:
        """The names that this may be checking, if it calls `check`."""
        nodes = self._at_once if "check" in self.code else []
        if not any(called_name(node) in CHECKS for node in nodes):
            return frozenset()
        keywords = (node.arg for node in nodes if isinstance(node, ast.keyword) and node.arg)
        return self.evaluates.union(keywords, _strings(self.node))

    @cached_property
    @by_code
    def star(self) -> str | None:
        """The module, if this is `from module import *` or `%run module`, guarded or not."""
        if "*" not in self.code and RUN_FILE not in self.reads:
            return None
        for node in self._at_once:
            if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
                return node.module
            if called_name(node) == RUN_FILE:
                return next(_strings(node), None)
        return None

    @cached_property
    @by_code
    def is_stub(self) -> bool:
        """Whether this is `name = ...`, or a function or class that cannot return an answer yet."""
        if public := [method for name, method in self.methods.items() if not name.startswith("__")]:
            return all(method.is_stub for method in public) and not getattr(self.node, "bases", None)
        if isinstance(self.node, ast.Assign | ast.AnnAssign):
            return isinstance(self.node.value, ast.Constant) and self.node.value.value is ...
        if not isinstance(self.node, ast.FunctionDef):
            return False
        body = [node for node in self.node.body if not _does_nothing(node)]
        for index, node in enumerate(body):
            if isinstance(node, ast.Raise) and "NotImplementedError" in ast.unparse(node):
                before = ast.walk(ast.Module(body[:index], []))
                return not any(isinstance(inner, ast.Return | ast.Yield) for inner in before)
        return not body

    @property
    def has_work_in_it(self) -> bool:
        """Whether a stub holds code besides its `raise`."""
        return sum(not _does_nothing(node) for node in getattr(self.node, "body", [])) > 1

    @cached_property
    @by_code
    def fills(self) -> frozenset[str]:
        """The global names that this visibly puts something into, now or when its function is called."""
        return self.reads.intersection(self._filled) | self.rebinds

    @property
    def changes_an_argument(self) -> bool:
        node = self.node
        return isinstance(node, ast.FunctionDef) and any(parameter.arg in self._filled for parameter in node.args.args)

    @cached_property
    @by_code
    def _filled(self) -> set[str | None]:
        targets = list(getattr(self.node, "decorator_list", []))
        for node in self.nodes:
            if isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
                targets.append(node)
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                targets += node.value.args[:1] if called_name(node.value) == "setattr" else [node.value.func]
        parts = (target for target in targets if not isinstance(target, ast.Name) or "setattr" in self.reads)
        return set(map(holder_of, parts))

    @cached_property
    @by_code
    def imports(self) -> frozenset[str]:
        """The packages that this imports with no fallback."""
        return frozenset(_imports(self.node, ast.Try | ast.expr)) if "import" in self.code else frozenset()

    @cached_property
    @by_code
    def may_import(self) -> frozenset[str]:
        own = {self.star.partition(".")[0]} if self.star else set()
        return frozenset(own.union(_imports(self.node, ast.expr) if "import" in self.code else ()))

    @cached_property
    @by_code
    def unused_parameters(self) -> list[str]:
        if not isinstance(self.node, ast.FunctionDef):
            return []
        used = {node.id for node in self.nodes if isinstance(node, ast.Name)}
        return [parameter.arg for parameter in self.node.args.args if parameter.arg not in used]


def _names(node: ast.stmt, code: str) -> tuple[frozenset[str], frozenset[str], frozenset[str]]:
    """Those that it binds, reads and rebinds."""
    with warnings.catch_warnings(action="ignore"):
        # Annotations are never evaluated, so one that names a missing import costs nothing.
        table = symtable.symtable(f"from __future__ import annotations as {_FUTURE}\n{code}", "", "exec")
    symbols = table.get_symbols()
    binds = {symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()} - {_FUTURE}
    declared = {symbol.get_name() for symbol in symbols if symbol.is_declared_global()}
    reads = {symbol.get_name() for symbol in symbols if symbol.is_referenced()} | set(_inner_globals(table))
    if ":=" in code and not isinstance(node, ast.FunctionDef | ast.ClassDef):
        binds.update(inner.target.id for inner in ast.walk(node) if isinstance(inner, ast.NamedExpr))
    if isinstance(node, ast.AugAssign | ast.Delete):
        reads |= binds
    if "get_ipython" in reads and "'timeit'" in code:
        reads.update(word for text in _strings(node) for word in re.findall(r"\w+", text))
    if isinstance(node, ast.Delete):
        binds, declared = set(), binds
    return frozenset(binds), frozenset(reads), frozenset(declared)


def global_of(name: str) -> str:
    """The global name that holds an answer: for a method its class, and otherwise its own."""
    return name.partition(".")[0]


def called_name(node: ast.AST) -> str | None:
    """`f`, if this is a call such as `f(x)` or `module.f(x)`."""
    match node:
        case ast.Call(ast.Name(name) | ast.Attribute(_, name)):
            return name
    return None


def _defaults(node: ast.FunctionDef | ast.Lambda) -> list[ast.expr]:
    return [*node.args.defaults, *filter(None, node.args.kw_defaults)]


def _run_at_once(top: ast.AST) -> Iterator[ast.AST]:
    """As `ast.walk`, less the bodies of functions."""
    waiting = [top]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            waiting += [*_defaults(node), *getattr(node, "decorator_list", [])]
        else:
            waiting += ast.iter_child_nodes(node)


def _is_simple(node: ast.AST) -> bool:
    match node:
        case ast.FunctionDef():
            return not node.decorator_list
        case ast.ClassDef():
            return not (node.decorator_list or node.bases or node.keywords)
        case ast.Attribute():
            return isinstance(node.ctx, ast.Load)
        case ast.Call():
            return bool(_CONSTANT_MAKER.fullmatch(ast.unparse(node.func)))
        case ast.stmt():
            return isinstance(node, ast.Assign | ast.AnnAssign | ast.Expr | ast.Pass)
        case ast.expr():
            return isinstance(node, ast.Constant | ast.Name | ast.Tuple | ast.UnaryOp | ast.BinOp | ast.Lambda)
        case _:
            return True


def _strings(top: ast.AST) -> Iterator[str]:
    return (node.value for node in ast.walk(top) if isinstance(node, ast.Constant) and isinstance(node.value, str))


def _inner_globals(table: symtable.SymbolTable) -> Iterator[str]:
    for child in table.get_children():
        if isinstance(child, symtable.Function):
            yield from child.get_globals()
        else:
            yield from (symbol.get_name() for symbol in child.get_symbols() if symbol.is_referenced())
        yield from _inner_globals(child)


def _does_nothing(node: ast.stmt) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def holder_of(node: ast.AST) -> str | None:
    """The variable of which `a.b[c]` is a part."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def _imports(top: ast.AST, skipped: type | UnionType) -> Iterator[str]:
    waiting = [top]
    while waiting:
        if isinstance(node := waiting.pop(), ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield (node.module or "").partition(".")[0]
        elif not isinstance(node, skipped):
            waiting += ast.iter_child_nodes(node)
