"""One top-level statement, and the global names that it binds, reads and changes."""

import __future__

import ast
import marshal
import re
import symtable
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

_FUTURE = "_future_import"
_ALTERING = {"append", "extend", "insert", "update", "setdefault", "pop", "register"}


@dataclass(frozen=True, eq=False)
class Statement:
    node: ast.stmt
    source: str
    cell: int
    line: int
    code: bytes
    binds: frozenset[str]
    reads: frozenset[str]

    @classmethod
    def of(cls, node: ast.stmt, source: str, label: str, cell: int, line: int) -> "Statement":
        # Annotations are never evaluated, so one that names a missing import costs nothing.
        flags = __future__.annotations.compiler_flag
        with warnings.catch_warnings(action="ignore"):
            code = compile(ast.Module([node], []), label, "exec", flags, dont_inherit=True)
            try:
                whole_lines = isinstance(node, ast.FunctionDef) and node.col_offset == 0
                table = _symbols(source if whole_lines else ast.unparse(node))
            except SyntaxError:
                table = _symbols(ast.unparse(node))
        symbols = table.get_symbols()
        binds = {each.get_name() for each in symbols if each.is_assigned() or each.is_imported()}
        if ":=" in source and not isinstance(node, ast.FunctionDef | ast.ClassDef):
            binds.update(each.target.id for each in ast.walk(node) if isinstance(each, ast.NamedExpr))
        reads = {each.get_name() for each in symbols if each.is_referenced()} | set(_inner_globals(table))
        if isinstance(node, ast.AugAssign):
            reads |= binds
        return cls(node, source, cell, line, marshal.dumps(code), frozenset(binds - {_FUTURE}), frozenset(reads))

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, ast.FunctionDef | ast.ClassDef)

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @cached_property
    def is_risky(self) -> bool:
        """Whether running this can take long or end the process, which a plain `def` cannot."""
        if not isinstance(self.node, ast.FunctionDef):
            return self.source != "import numpy as np"
        defaults = [*self.node.args.defaults, *self.node.args.kw_defaults]
        return bool(self.node.decorator_list) or not all(isinstance(each, ast.Constant) for each in defaults)

    @cached_property
    def star(self) -> str | None:
        """The module, if this is `from module import *`, guarded or not."""
        nodes = self.node.body if isinstance(self.node, ast.Try | ast.If) else [self.node]
        stars = (n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.names[0].name == "*")
        return next(stars, None)

    @cached_property
    def is_unpredictable(self) -> bool:
        """Whether this can bind names that its text does not show."""
        if self.star or self.is_definition or self.reads.isdisjoint(("exec", "globals", "vars")):
            return bool(self.star)
        return bool(re.search(r"\bexec\(|(globals|vars)\(\)(\[.*\] *=(?!=)|\.update)", self.source))

    @cached_property
    def extends_path(self) -> bool:
        return not self.is_definition and "sys" in self.changes and "sys.path" in self.source

    @cached_property
    def handed_over(self) -> dict[str | None, frozenset[str]]:
        """The global names that this passes to each function whose result it drops, as in fill(TABLE)."""
        calls = [n.value for n in ast.walk(self.node) if isinstance(n, ast.Expr) and isinstance(n.value, ast.Call)]
        return {_root(call.func): self.reads.intersection(map(_root, call.args)) for call in calls}

    @property
    def alias_of(self) -> str | None:
        """The name whose value, or a part of it, this gives another name."""
        return _root(self.node.value) if isinstance(self.node, ast.Assign) else None

    @property
    def changes_an_argument(self) -> bool:
        node = self.node
        return isinstance(node, ast.FunctionDef) and any(each.arg in self._altered for each in node.args.args)

    @cached_property
    def is_stub(self) -> bool:
        """Whether this is `name = ...`, or a function that cannot return an answer yet."""
        if isinstance(self.node, ast.Assign | ast.AnnAssign):
            return isinstance(self.node.value, ast.Constant) and self.node.value.value is ...
        if not isinstance(self.node, ast.FunctionDef):
            return False
        body = [node for node in self.node.body if not _does_nothing(node)]
        for index, node in enumerate(body):
            if isinstance(node, ast.Raise) and "NotImplementedError" in ast.unparse(node):
                before = ast.walk(ast.Module(body[:index], []))
                return not any(isinstance(each, ast.Return | ast.Yield) for each in before)
        return not body

    @property
    def has_work_in_it(self) -> bool:
        """Whether a stub holds code besides its `raise`."""
        return sum(not _does_nothing(node) for node in getattr(self.node, "body", [])) > 1

    @cached_property
    def changes(self) -> frozenset[str]:
        """Global names whose values this may alter in place, now or when its function is called."""
        return self.reads.intersection(self._altered)

    @cached_property
    def _altered(self) -> set[str | None]:
        names: set[str | None] = set()
        for node in ast.walk(self.node):
            if isinstance(node, ast.Global):
                names.update(node.names)
            elif isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
                names.add(_root(node))
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                function = node.value.func
                names.add(_root(function) if isinstance(function, ast.Attribute) else None)
            elif isinstance(node, ast.Attribute) and node.attr in _ALTERING:
                names.add(_root(node))
        return names

    @cached_property
    def calls(self) -> frozenset[str]:
        """Global names that this calls at once, rather than from the body of a function."""
        if isinstance(self.node, ast.FunctionDef | ast.ClassDef):
            called = [each.func if isinstance(each, ast.Call) else each for each in self.node.decorator_list]
        else:
            called = [node.func for node in ast.walk(self.node) if isinstance(node, ast.Call)]
        return self.reads.intersection(map(_root, called))

    @cached_property
    def imports(self) -> frozenset[str]:
        """The packages that this imports with no fallback."""
        return frozenset(_imports(self.node)) if "import" in self.source else frozenset()

    @cached_property
    def unused_parameters(self) -> list[str]:
        if not isinstance(self.node, ast.FunctionDef):
            return []
        used = {node.id for node in ast.walk(self.node) if isinstance(node, ast.Name)}
        return [each.arg for each in self.node.args.args if each.arg not in used]


def _symbols(source: str) -> symtable.SymbolTable:
    return symtable.symtable(f"from __future__ import annotations as {_FUTURE}\n{source}", "statement", "exec")


def _inner_globals(table: symtable.SymbolTable) -> Iterator[str]:
    for child in table.get_children():
        if isinstance(child, symtable.Function):
            yield from child.get_globals()
        else:
            yield from (each.get_name() for each in child.get_symbols() if each.is_referenced())
        yield from _inner_globals(child)


def _does_nothing(node: ast.stmt) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _root(node: ast.expr) -> str | None:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def _imports(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name.partition(".")[0] for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield (node.module or "").partition(".")[0]
    elif not isinstance(node, ast.Try | ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from _imports(child)
