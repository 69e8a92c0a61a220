"""What a running kernel has seen, and how that differs from the notebook that will be graded."""

import ast
import os
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from chainrule.diagnosis.evidence import Cause
from chainrule.errors import Unreadable
from chainrule.submission.cells import Cell, read_cells
from chainrule.submission.parse import names_defined_in
from chainrule.submission.program import Program
from chainrule.submission.statement import Statement, global_of

Stamps = dict[Path, int]


def running_shell() -> Any:
    """IPython's shell, or None in a plain script."""
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()


def _stamps(namespace: dict[str, Any]) -> Stamps:
    """The kernel's notebook if the front end names it, or else all that are here, and when each was saved."""
    named = Path(namespace.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", ""))
    with suppress(OSError):
        paths = [named] if named.is_file() else Path.cwd().glob("*.ipynb")
        return {path: path.stat().st_mtime_ns for path in paths}
    return {}


@dataclass
class Journal:
    """Runs go by their index in `In`. Stamps are only ever compared with stamps, as a file server has its own clock."""

    at_start: Stamps = field(default_factory=dict)
    at_run: dict[int, Stamps] = field(default_factory=dict)
    at_removal: dict[int, Stamps] = field(default_factory=dict)
    """For the runs whose cell was since deleted, or run with other code."""
    last_run: dict[str, int] = field(default_factory=dict)
    """By cell id."""

    def follow(self, shell: Any) -> None:
        self.at_start = _stamps(shell.user_ns)
        shell.events.register("pre_run_cell", lambda info: self._before(shell, info))
        shell.events.register("post_run_cell", lambda result: self._after(shell, result))

    def _before(self, shell: Any, info: Any) -> None:
        request = getattr(shell, "parent_header", None) or {}
        for cell_id in (*request.get("metadata", {}).get("deletedCells", ()), info.cell_id):
            if cell_id in self.last_run:
                self.at_removal[self.last_run.pop(cell_id)] = _stamps(shell.user_ns)

    def _after(self, shell: Any, result: Any) -> None:
        if result and result.info.store_history:
            run = len(shell.history_manager.input_hist_parsed) - 1
            self.at_run[run] = _stamps(shell.user_ns)
            self.at_removal.pop(run, None)
            if result.info.cell_id:
                self.last_run[result.info.cell_id] = run

    def stamps_at(self, run: int) -> Stamps | None:
        """None for the cell that is running now."""
        return self.at_run.get(run, self.at_start if run < max(self.at_run, default=0) else None)


JOURNAL = Journal()


def _runs(namespace: dict[str, Any]) -> list[Cell]:
    return [Cell("code", source, number) for number, source in enumerate(namespace["In"])]


def in_kernel(namespace: dict[str, Any]) -> bool:
    return isinstance(namespace.get("In"), list)


def history(namespace: dict[str, Any]) -> Program:
    """The code that filled a namespace: a module's file, or the cells that a kernel has run."""
    if not in_kernel(namespace):
        file = Path(namespace.get("__file__") or "")
        return Program(read_cells(file) if file.is_file() else [])
    everything = Program(_runs(namespace))
    # A kernel runs no part of a cell with a syntax error.
    refused = {number for number, _ in everything.broken}
    return Program([cell for cell in everything.cells if cell.number not in refused]) if refused else everything


def refused_edit(name: str, namespace: dict[str, Any]) -> Cause | None:
    """The syntax error that kept the latest version of a name from being run."""
    runs = reversed(_runs(namespace)) if in_kernel(namespace) else ()
    latest = next((cell for cell in runs if name in cell.source and name in names_defined_in(cell.source)), None)
    for _, error in Program([latest]).broken if latest and latest.number not in JOURNAL.at_removal else ():
        message = f"The cell with `{name}` has a syntax error in line {error.line}: {error.reason}."
        return Cause("syntax-error", f"{message} Fix it, and run that cell again.")
    return None


def _versions(program: Program, name: str) -> list[Statement]:
    """In the order in which they stand."""
    written = (statement for statement in program.binders.get(name, []) if not statement.is_stub)
    return sorted(written, key=lambda statement: (statement.cell, statement.line))


def _same(one: Statement, other: Statement) -> bool:
    return one.source == other.source or ast.dump(one.node) == ast.dump(other.node)


def _holds(program: Program, name: str, statement: Statement) -> bool:
    return any(_same(version, statement) for version in _versions(program, name))


@dataclass(frozen=True)
class Saved:
    """The kernel's notebook, as last saved. It may well be behind what the student sees."""

    path: Path
    stamp: int
    program: Program

    def is_newer_than(self, stamps: Stamps | None) -> bool:
        return stamps is not None and stamps.get(self.path) != self.stamp


def saved_notebook(namespace: dict[str, Any], ran: Program, name: str) -> Saved | None:
    """Of several notebooks, the last saved of those that hold the answer as it was run."""
    name = global_of(name)
    stamps = _stamps(namespace) if in_kernel(namespace) else {}
    for path in sorted(stamps, key=stamps.__getitem__, reverse=True):
        with suppress(Unreadable, OSError):
            program = Program(read_cells(path))
            is_ours = len(stamps) == 1 and program.mentions(name)
            if is_ours or any(_holds(program, name, version) for version in _versions(ran, name)[-1:]):
                return Saved(path, stamps[path], program)
    return None


def out_of_step(name: str, ran: Program, saved: Saved | None) -> Cause | None:
    """Why the kernel's value of a name is not the notebook's. A notebook that is merely unsaved proves nothing."""
    if not (versions := _versions(ran, name)):
        return None
    latest = versions[-1]
    # The same statement may have been run from several cells, as an import often is.
    removals = [JOURNAL.at_removal.get(version.cell) for version in versions if _same(version, latest)]
    removed = None not in removals
    if saved and saved.is_newer_than(removals[-1] if removed else JOURNAL.stamps_at(latest.cell)):
        if _holds(saved.program, name, latest):
            return None
        removed = not saved.program.may_come_from_elsewhere(name)
        differs = saved.program.started(name)
    else:
        differs = removed and any(version.cell not in JOURNAL.at_removal for version in versions)
    if differs:
        return Cause("not-run", f"The `{name}` that you ran is not the one in the notebook now. Run its cell again.")
    if removed:
        message = f"`{name}` is no longer in the notebook: only the kernel remembers it, and grading will not."
        return Cause("deleted-cell", f"{message} Put it back, run that cell, then check again.")
    return None
