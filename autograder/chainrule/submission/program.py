"""A student's code as statements, and what it says about each name.

Everything goes by name. Cell metadata decides nothing.
"""

import ast
import builtins
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import Any

from chainrule.submission.cells import Cell
from chainrule.submission.dependencies import ANY_ATTRIBUTE, Dependencies, imports_own_names
from chainrule.submission.parse import Broken, Parsed, names_defined_in, parse_cell
from chainrule.submission.statement import CHECKS, Statement, called_name, global_of


class Program:
    """The notebook from top to end, with its damage repaired. `versions` has the other ways to read it."""

    def __init__(self, cells: list[Cell], origin: str = "") -> None:
        """`origin` names the file in tracebacks, if it is not the work itself."""
        self.cells, self.origin = cells, origin
        self.errors_end_cells = False
        self.faults: dict[Statement, Any] = {}
        """The `Fault` of each statement that has failed in a run of any version."""
        self._parts: dict[str, list[Statement]] = {}

    @cached_property
    def _parsed(self) -> list[tuple[int, Parsed]]:
        """Not before it is needed: an nbgrader notebook is run as it stands."""
        code = (cell for cell in self.cells if cell.kind == "code")
        return [(cell.number, parse_cell(cell.source, cell.number, self.origin)) for cell in code]

    @cached_property
    def broken(self) -> list[tuple[int, Broken]]:
        return [(number, broken) for number, code in self._parsed for broken in code.broken]

    @cached_property
    def as_written(self) -> list[Statement]:
        """What a kernel would run: nothing of a cell with a syntax error, and the rest as it stands."""
        return [statement for _, code in self._parsed if not code.broken for statement in code.statements]

    @cached_property
    def statements(self) -> list[Statement]:
        recovered = [statement for _, code in self._parsed for statement in code.statements]
        return _in_working_order(_without_leftover_stubs(recovered))

    @cached_property
    def binders(self) -> dict[str, list[Statement]]:
        binders: dict[str, list[Statement]] = {}
        for statement in (part for whole in self.statements for part in (whole, *whole.methods.values())):
            for name in statement.binds:
                binders.setdefault(name, []).append(statement)
        return binders

    def version(self, statements: list[Statement], errors_end_cells: bool = False) -> "Program":
        """The same work, as a run of these statements leaves it."""
        other = Program(self.cells, self.origin)
        other._parsed, other.faults = self._parsed, self.faults
        other.statements, other.errors_end_cells = statements, errors_end_cells
        return other

    def definition(self, name: str) -> Statement | None:
        """The statement to show as the student's answer."""
        binders = self.binders.get(name, [])
        real = [binder for binder in binders if binder.is_definition and not binder.is_stub]
        return (real or binders)[-1] if binders else None

    def _is_written(self, name: str) -> bool:
        return any(not statement.is_stub for statement in self.binders.get(name, []))

    def started(self, name: str) -> bool:
        return self._is_written(name) or self.syntax_error(name) is not None or ("." in name and self._is_added(name))

    def _is_added(self, method: str) -> bool:
        """Whether a method may get into its class without a `def` there: by inheritance, assignment or import."""
        match [source.node for source in self._sources.get(global_of(method), [])]:
            case [ast.ClassDef(bases=bases, body=body)]:
                return method not in self.binders and bool(bases or any(type(node) is ast.Assign for node in body))
            case sources:
                return bool(sources)

    def mentions(self, name: str) -> bool:
        return name in self.binders or self.started(name) or self.text_cell_with(name) is not None

    def has_function(self, name: str) -> bool:
        return any(binder.is_definition and not binder.is_stub for binder in self.binders.get(name, []))

    def may_come_from_elsewhere(self, name: str) -> bool:
        """Whether only running the code can tell if `name` gets a value."""
        if self._is_written(name) or self.dependencies.binds_unseen_names:
            return True
        if "." in name:
            return self.started(name) and self.syntax_error(name) is None
        return any(name in statement.rebinds for statement in self.statements)

    def syntax_error(self, name: str) -> tuple[int, Broken] | None:
        return next((found for found in reversed(self.broken) if found[1].names & {name, global_of(name)}), None)

    def text_cell_with(self, name: str) -> Cell | None:
        """A Markdown or raw cell that holds a definition of `name`."""
        name = global_of(name)
        texts = (cell for cell in self.cells if cell.kind != "code" and name in cell.source)
        return next((cell for cell in texts if name in names_defined_in(cell.source)), None)

    def set_in_a_demo(self, name: str) -> bool:
        """Whether a demo, which is never run, binds `name`."""
        for node in (node for _, code in self._parsed for demo in code.demos for node in ast.walk(demo)):
            match node:
                case ast.Name(bound, ast.Store()) | ast.FunctionDef(bound) | ast.ClassDef(bound) if bound == name:
                    return True
                case ast.alias(module, alias) if (alias or module.partition(".")[0]) == name:
                    return True
        return False

    @cached_property
    def dependencies(self) -> Dependencies:
        # The kit's checks leave the notebook as they find it.
        kit = {check for check in CHECKS if not self.has_function(check)}
        return Dependencies([statement for statement in self.statements if not _only_calls(statement, kit)])

    def needed(self, names: Collection[str]) -> list[Statement]:
        """The statements to run, in order, so that `names` are what running them all would make them."""
        # Any statement that sets an attribute may be the one that gives a class its method.
        wanted = {global_of(name) for name in names} | {ANY_ATTRIBUTE for name in names if "." in name}
        return self.dependencies.needed(wanted, self.errors_end_cells)

    @cached_property
    def _sources(self) -> dict[str, list[Statement]]:
        """What visibly makes each name's last value: the binders that none replaces outright, and what fills it."""
        sources: dict[str, list[Statement]] = defaultdict(list)
        for statement in self.statements:
            outright = statement.is_definition or statement.is_import or isinstance(statement.node, ast.Assign)
            for name in statement.binds:
                if outright and (statement.is_definition or name not in statement.reads):
                    sources[name] = []
                sources[name].append(statement)
            if statement in self.dependencies.active:
                functions = [source for name in statement.calls for source in sources[name][:1] if source.is_definition]
                for name in statement.fills.union(*(function.fills for function in functions)) - statement.binds:
                    # np.save(...) and plt.show() put nothing into a module.
                    if not any(source.may_import and not source.is_definition for source in sources[name][:1]):
                        sources[name].append(statement)
        return sources

    def reach(self, name: str) -> list[Statement]:
        """The statements that make up the answer `name`, in order. They are for reading, and `needed` for running."""
        found: set[Statement] = set()
        seen, waiting = {global_of(name)}, [global_of(name)]
        while waiting:
            for statement in self._sources.get(waiting.pop(), ()):
                found.add(statement)
                waiting += statement.reads - seen
                seen |= statement.reads
        return [statement for statement in self.statements if statement in found]

    def parts(self, name: str) -> list[Statement]:
        """As `reach`, but with each class cut down to the methods that the answer may call."""
        if name not in self._parts:
            self._parts[name] = self._find_parts(name)
        return self._parts[name]

    def _find_parts(self, name: str) -> list[Statement]:
        reached = self.reach(name)
        if not any(statement.methods for statement in reached):
            return reached
        owner, _, wanted = name.partition(".")
        names, attributes = {owner}, {wanted}
        found: list[Statement] = []
        while True:
            wholes = [whole for whole in reached if any(whole in self._sources.get(read, ()) for read in names)]
            parts = [whole for whole in wholes if not whole.methods] + [
                method
                for whole in wholes
                for called, method in whole.methods.items()
                if called in attributes or called.startswith("__") or name in whole.binds
            ]
            known = len(names)
            names.update(*(whole.evaluates for whole in wholes), *(part.reads for part in parts))
            attributes.update(*(part.attributes for part in parts))
            if parts == found and len(names) == known:
                return found
            found = parts

    def uses(self, name: str) -> set[str]:
        """The global names that `name` leads to. It holds `name` only if that leads back to itself."""
        return {read for part in self.parts(name) for read in part.reads}


def _only_calls(statement: Statement, functions: Collection[str]) -> bool:
    return isinstance(statement.node, ast.Expr) and called_name(statement.node.value) in functions


def _without_leftover_stubs(statements: list[Statement]) -> list[Statement]:
    """A stub never replaces what was written before it."""
    if any(map(imports_own_names, statements)):
        statements = sorted(statements, key=lambda statement: not statement.is_stub)
    kept: list[Statement] = []
    bound: set[str] = set()
    for statement in statements:
        if statement.binds.isdisjoint(bound) or not statement.is_stub:
            kept.append(statement)
            bound |= statement.binds
    return kept


def _in_working_order(statements: list[Statement]) -> list[Statement]:
    """In a reordered notebook, a statement that comes before a name that it needs is held back until that is bound."""
    first = {name: statement for statement in reversed(statements) for name in statement.binds}
    unbound = first.keys() - vars(builtins).keys()
    ordered: list[Statement] = []
    held: dict[str, list[Statement]] = defaultdict(list)

    def missing(statement: Statement) -> str | None:
        if statement.reads.isdisjoint(unbound) and not statement.calls:
            return None
        # A loop or a `try` can do its work without a name that it mentions.
        if not (statement.is_definition or isinstance(statement.node, ast.Assign | ast.AnnAssign | ast.Expr)):
            return None
        called = (first[name].reads for name in statement.calls if name in first and first[name].is_definition)
        lacking = statement.evaluates.union(*called) & unbound
        return min((name for name in lacking if first[name] is not statement), default=None)

    for written in statements:
        ready = [written]
        while ready:
            if name := missing(statement := ready.pop()):
                held[name].append(statement)
            elif statement is written or statement.binds <= unbound:
                ordered.append(statement)
                unbound -= statement.binds
                ready += reversed([waiting for name in sorted(statement.binds) for waiting in held.pop(name, ())])
    return ordered + [statement for waiting in held.values() for statement in waiting]
