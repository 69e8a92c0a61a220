"""Which tests a refusal by the sandbox has touched: those that fail at a statement which depends on a refused one."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from chainrule.gradebook.cells.restore import RestoredCell
from chainrule.gradebook.cells.running import label
from chainrule.submission.parse import parse_cell
from chainrule.submission.statement import Statement

# A refused download or installation leaves no name behind, and shows later as one of these.
_MISSING = {"FileNotFoundError", "OSError", "ImportError", "ModuleNotFoundError"}


def failing_line(cell: RestoredCell) -> int | None:
    """Of the cell's own top level. A cell magic compiles its body under another label, with other line numbers."""
    frames = cell.executed.fault.frames if cell.executed and cell.executed.fault else []
    return next((frame.line for frame in frames if frame.file == label(cell)), None)


def _altered(statement: Statement) -> Iterator[str]:
    """The variables in `data["a"] = ...` and `model.fit(...)`."""
    for node in () if statement.is_definition else ast.walk(statement.node):
        part: ast.expr | None = None
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            part = node.value.func
        elif isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
            part = node
        while isinstance(part, ast.Attribute | ast.Subscript):
            if isinstance(part := part.value, ast.Name):
                yield part.id


class _Trace:
    def __init__(self) -> None:
        self.spoilt: dict[str, str] = {}
        """The refusal behind each name's value."""
        self.definitions: dict[str, Statement] = {}
        self.modules: set[str] = set()
        self.explains: dict[str, str] = defaultdict(str)
        """The refusal that may be behind each kind of error."""

    def reached(self, statement: Statement) -> set[str]:
        names, waiting = set(), list(statement.reads)
        while waiting:
            if (name := waiting.pop()) not in names:
                names.add(name)
                waiting += self.definitions[name].reads if name in self.definitions else ()
        return names

    def cause(self, statement: Statement) -> str:
        return next((self.spoilt[name] for name in sorted(self.reached(statement)) if name in self.spoilt), "")

    def note(self, statement: Statement, cause: str) -> None:
        for name in statement.binds:
            self.definitions.pop(name, None)
            if isinstance(statement.node, ast.Assign | ast.FunctionDef | ast.ClassDef):
                self.spoilt.pop(name, None)
        if isinstance(statement.node, ast.FunctionDef | ast.ClassDef | ast.AsyncFunctionDef):
            self.definitions[statement.node.name] = statement
        if statement.is_import:
            self.modules |= statement.binds
        if cause:
            called = (self.definitions[name] for name in self.reached(statement) if name in self.definitions)
            changed = {*_altered(statement), *(name for function in called for name in function.rebinds)}
            self.spoilt |= dict.fromkeys(statement.binds | (changed - self.modules), cause)
            if statement.star:
                self.explains["NameError"] = cause

    def follow(self, cell: RestoredCell) -> str:
        """The refusal that may be why this cell failed."""
        assert cell.executed
        refused, fault, line = cell.executed.refused, cell.executed.fault, failing_line(cell)
        has_lines = not cell.source.lstrip().startswith("%%")
        statements = parse_cell(cell.source, 0).statements
        spans = [range(statement.line, (statement.node.end_lineno or 0) + 1) for statement in statements]
        is_test, ended = cell.original and cell.original.is_test, ""
        # A shell command is no statement.
        for at, text in refused.items():
            if not any(at in lines for lines in spans):
                ended = text if is_test or at == line else ended
                self.explains |= {} if is_test else dict.fromkeys(_MISSING, text)
        for statement, lines in zip(statements, spans):
            own = next((text for at, text in refused.items() if at in lines or not has_lines), "")
            fails_here = line is None or line in lines or not has_lines
            # Some libraries try the network as they load, and do without.
            own = "" if statement.is_import and not (fault and fails_here) else own
            if fault and has_lines and line is not None and statement.line > line:
                self.note(statement, ended)  # It never ran.
                continue
            cause = own or ("" if statement.is_definition else self.cause(statement))
            ended = ended or ((cause or self.explains[fault.kind if fault else ""]) if fails_here else "")
            self.note(statement, cause or (ended if fault and fails_here else ""))
            if own and not is_test:
                self.explains |= dict.fromkeys(_MISSING, own)
        return ended


def refusals_behind(cells: list[RestoredCell]) -> dict[RestoredCell, str]:
    """For each cell that ran, the refusal that may have made it fail, or nothing."""
    if not any(cell.executed and cell.executed.refused for cell in cells):
        return {}
    trace = _Trace()
    return {cell: trace.follow(cell) for cell in cells if cell.executed}
