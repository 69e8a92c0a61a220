"""A student's code as statements, and which of them an exercise needs.

Everything goes by name. Cell metadata, order and scratch work decide nothing.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property

from chainrule.submission.cells import Cell
from chainrule.submission.parse import Broken, names_defined_in, parse_cell
from chainrule.submission.statement import Statement


class Program:
    def __init__(self, cells: list[Cell], origin: str = "") -> None:
        """`origin` names the file in tracebacks, if it is not the work itself."""
        self.cells, self.origin = cells, origin
        parsed = [(cell, parse_cell(cell.source, cell.number, origin)) for cell in cells if cell.kind == "code"]
        self.broken: list[tuple[int, Broken]] = [(cell.number, b) for cell, p in parsed for b in p.broken]
        # Stubs go first, so that a leftover one never hides a real definition.
        everything = (statement for _, each in parsed for statement in each.statements)
        self.statements = sorted(everything, key=lambda statement: not statement.is_stub)
        self.binders: dict[str, list[Statement]] = {}
        for statement in self.statements:
            for name in statement.binds:
                if not self._shadows(statement, name):
                    self.binders.setdefault(name, []).append(statement)

    def _shadows(self, statement: Statement, name: str) -> bool:
        """Scratch work such as `accuracy = accuracy(p, y)`, which reuses a function's name for data."""
        if statement.is_definition or not self.has_function(name):
            return False
        if isinstance(statement.node, ast.Assign):
            return name in statement.calls or isinstance(statement.node.value, ast.BinOp | ast.Constant)
        return isinstance(statement.node, ast.For | ast.While | ast.AugAssign)

    def definition(self, name: str) -> Statement | None:
        """The statement to show as the student's answer."""
        binders = self.binders.get(name, [])
        real = [each for each in binders if each.is_definition and not each.is_stub]
        return (real or binders)[-1] if binders else None

    def started(self, name: str) -> bool:
        written = any(not statement.is_stub for statement in self.binders.get(name, []))
        return written or self.syntax_error(name) is not None

    def mentions(self, name: str) -> bool:
        return name in self.binders or self.started(name) or self.text_cell_with(name) is not None

    def has_function(self, name: str) -> bool:
        return any(each.is_definition and not each.is_stub for each in self.binders.get(name, []))

    def may_come_from_elsewhere(self, name: str) -> bool:
        """Whether only running the code can tell if `name` gets a value."""
        written = any(not statement.is_stub for statement in self.binders.get(name, []))
        return written or name in self._changers or any(each.is_unpredictable for each in self.statements)

    def syntax_error(self, name: str) -> tuple[int, Broken] | None:
        return next((each for each in reversed(self.broken) if name in each[1].names), None)

    def text_cell_with(self, name: str) -> Cell | None:
        """A Markdown or raw cell that holds a definition of `name`."""
        texts = (cell for cell in self.cells if cell.kind != "code" and name in cell.source)
        return next((cell for cell in texts if name in names_defined_in(cell.source)), None)

    def set_in_a_demo(self, name: str) -> bool:
        """Whether code that is never loaded assigns to `name`."""
        assigned = re.compile(rf"^[ \t]*(?:\w+, *)*{re.escape(name)}(?:, *\w+)* *=(?!=)", re.M)
        return any("demo(" in cell.source and assigned.search(cell.source) for cell in self.cells)

    @cached_property
    def _changers(self) -> dict[str, list[Statement]]:
        """Statements that alter a name's value in place, directly or through the functions they call."""
        changers = defaultdict(list)
        for statement in self.statements:
            changed = set() if statement.is_definition else set(statement.changes)
            if statement.calls:
                called = self._closure(statement.calls, self.binders)
                changed.update(*(each.changes for each in called if each.is_definition))
                for function, given in () if statement.is_definition else statement.handed_over.items():
                    own = self.binders.get(function or "", [])
                    if function == "setattr" or any(each.changes_an_argument for each in own):
                        changed |= given
            for name in changed:
                # np.save(...) and plt.show() look like changes to a module, but only np.int = int is one.
                is_module = any(each.imports and not each.is_definition for each in self.binders.get(name, []))
                if not is_module or re.search(rf"\b{name}\.\w+ *=(?!=)", statement.source):
                    changers[name].append(statement)
        for statement in reversed(self.statements) if changers else ():
            if (root := statement.alias_of) and not any(each.is_import for each in self.binders.get(root, [])):
                for alias in changers.keys() & statement.binds - {root}:
                    changers[root] = list(dict.fromkeys(changers[root] + changers[alias]))
        return changers

    @staticmethod
    def _closure(names: Iterable[str], *tables: dict[str, list[Statement]]) -> set[Statement]:
        found: set[Statement] = set()
        seen = set(names)
        waiting = list(seen)
        while waiting:
            name = waiting.pop()
            for statement in (each for table in tables for each in table.get(name, ())):
                found.add(statement)
                waiting += statement.reads - seen
                seen |= statement.reads
        return found

    def needed(self, names: Collection[str]) -> list[Statement]:
        """The statements to run, in order, so that `names` are what the whole notebook would make them."""
        found = {each for each in self.statements if each.is_unpredictable or each.extends_path}
        wanted = {*names, *(name for each in found for name in each.reads)}
        found |= self._closure(wanted, self.binders, self._changers)
        if any(not each.reads.isdisjoint(("globals", "eval")) for each in found):
            # Such code can look up any function by its name.
            found |= self._closure(filter(self.has_function, self.binders), self.binders, self._changers)
        return [statement for statement in self.statements if statement in found]

    @cached_property
    def _current(self) -> dict[str, list[Statement]]:
        """Each name's binders, less those that a later one replaces outright."""
        current: dict[str, list[Statement]] = {}
        for name, binders in self.binders.items():
            for each in binders:
                outright = each.is_definition or each.is_import or isinstance(each.node, ast.Assign)
                if outright and (each.is_definition or name not in each.reads):
                    current[name] = []
                current.setdefault(name, []).append(each)
        return current

    def reach(self, name: str) -> list[Statement]:
        """The statements that the final value of `name` rests on, in the order that they were written."""
        found = self._closure([name], self._current, self._changers)
        return sorted(found, key=lambda statement: (statement.cell, statement.line))

    def uses(self, name: str) -> set[str]:
        """The global names that `name` leads to. It holds `name` only if that leads back to itself."""
        return {read for statement in self.reach(name) for read in statement.reads}
