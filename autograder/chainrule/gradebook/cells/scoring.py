"""The verdict on an nbgrader test cell. It quotes no hidden test, and nothing that code produced after one."""

import builtins
from pathlib import Path

from msgspec.structs import replace

from chainrule.gradebook.cells.refusals import failing_line, refusals_behind
from chainrule.gradebook.cells.restore import RestoredCell
from chainrule.gradebook.cells.running import CRASHED, TIMED_OUT, label, run_cells
from chainrule.gradebook.cells.source import SourceCell, SourceNotebook
from chainrule.result import ExerciseResult, Status
from chainrule.sandbox.process import Launcher
from chainrule.sandbox.protocol import Executed, Fault, Frame
from chainrule.submission.parse import parse_cell

_MISTAKES = {TIMED_OUT: "time-limit", CRASHED: "crash"}
_ROUNDING = 1e-9


def _result(
    original: SourceCell, status: Status, message: str = "", score: float = 0.0, why: str | None = None
) -> ExerciseResult:
    return ExerciseResult(
        name=original.id, status=status, score=score, max_score=original.points, mistake=why, message=message
    )


def _blank(original: SourceCell) -> ExerciseResult:
    return replace(_result(original, "not_started", "Not started."), blank=True)


def headline(fault: Fault) -> str:
    if fault.kind in _MISTAKES:
        return f"{fault.text[:1].upper()}{fault.text[1:]}."
    return f"{fault.kind}: {fault.text.strip()}".removesuffix(": ")


def where(frames: list[Frame]) -> list[str]:
    return [f"  {frame.file.strip().rpartition('/')[2]}, line {frame.line}: {frame.source}" for frame in frames]


def after_hidden(cells: list[RestoredCell]) -> list[RestoredCell]:
    """The first cell that ran a hidden test, and all after it. What they print or raise can hold its inputs."""
    first = next(
        (index for index, cell in enumerate(cells) if cell.executed and cell.original and cell.original.hidden), None
    )
    return [] if first is None else cells[first:]


def _fails_before_hidden(cell: RestoredCell, original: SourceCell) -> bool:
    """Whether the failing statement is visible, and ends above the cell's hidden part."""
    line, lines, given = failing_line(cell), original.cell.source.split("\n"), original.given.split("\n")
    visible = next((index for index, (full, shown) in enumerate(zip(lines, given)) if full != shown), len(given))
    ends = [statement.node.end_lineno or 0 for statement in parse_cell(original.cell.source, 0).statements]
    return line is not None and any(line <= end <= visible for end in ends) and not cell.source.startswith("%%")


def _in_our_words(cell: RestoredCell, original: SourceCell, fault: Fault) -> str:
    """Even the name of an error's class is the student's to choose, unless it is one of Python's."""
    if fault.kind in _MISTAKES:
        cause = "It ran out of time." if fault.kind == TIMED_OUT else "It ended the Python process."
    else:
        cause = f"The error was {fault.kind}." if hasattr(builtins, fault.kind) else "It raised an error."
    lines, line = original.cell.source.split("\n"), failing_line(cell) or 0
    text = lines[line - 1].strip() if 0 < line <= len(lines) and not cell.source.startswith("%%") else ""
    if text and (not original.hidden or _fails_before_hidden(cell, original)):
        return f"This test fails: {text}\n{cause} Run the cell yourself to see more."
    return f"A hidden test fails. {cause}" if original.hidden else f"This test fails. {cause}"


def _failed(cell: RestoredCell, original: SourceCell, fault: Fault, earlier: list[RestoredCell]) -> ExerciseResult:
    if fault.kind == "NotImplementedError":
        return _blank(original)
    mistake = "missing-module" if fault.kind == "ModuleNotFoundError" else _MISTAKES.get(fault.kind)
    private, before = after_hidden(earlier), []
    if fault.kind == "NameError" and fault.missing:
        homes = [
            home for home in earlier if fault.missing in home.source and not (home.original and home.original.is_test)
        ]
        for home in homes[:1]:
            if home.executed and (first := home.executed.fault):
                if first.kind == "NotImplementedError":
                    return _blank(original)
                mistake = "missing-module" if first.kind == "ModuleNotFoundError" else None
                before = [f"Before that, {label(home)} failed. {'' if home in private else headline(first)}".strip()]
    if private or (original.hidden and not _fails_before_hidden(cell, original)):
        message = [_in_our_words(cell, original, fault)]
    else:
        message = [headline(fault), *where(fault.frames)]
        lines = [frame.source for frame in fault.frames if frame.file.strip() == label(cell)]
        if fault.kind == "AssertionError" and not fault.text.strip() and lines:
            message[0] = f"This test fails: {lines[-1]}"
    return _result(original, "failed", "\n".join([*message, *before]), why=mistake)


def _verdict(cell: RestoredCell, original: SourceCell, earlier: list[RestoredCell]) -> ExerciseResult:
    ran = cell.executed or Executed([])  # An empty cell.
    if ran.fault:
        return _failed(cell, original, ran.fault, earlier)
    if ran.complaint and after_hidden([*earlier, cell]):
        return _result(
            original, "failed", "A hidden test fails." if original.hidden else "This test reports a failure."
        )
    if ran.complaint:
        return _result(original, "failed", f"The test says: {ran.complaint}")
    if ran.value is False:
        return _result(original, "failed", "The test ends in False.")
    if ran.value is None or ran.value is True or abs(ran.value - original.points) <= _ROUNDING:
        return _result(original, "passed", score=original.points)
    if not -_ROUNDING <= ran.value < original.points:
        message = f"The test ends in a number that is not a score from 0 to {original.points:g}."
        return _result(original, "failed", message, why="unreadable-score")
    score = round(max(ran.value, 0.0), 9)
    return _result(original, "failed", f"The test gives {score:g} of its {original.points:g} points.", score)


def without_running(notebook: SourceNotebook, status: Status, message: str) -> list[ExerciseResult]:
    return [replace(_result(original, status, message), name=notebook.name_of(original)) for original in notebook.tests]


def score_cells(
    notebook: SourceNotebook, restored: list[RestoredCell], folder: Path | None, launcher: Launcher, limit: float
) -> list[ExerciseResult]:
    """Run the notebook. Returns its test cells' verdicts, in the source's order, and leaves them on the cells."""
    run_cells(notebook, restored, folder, launcher, limit)
    results: dict[SourceCell, ExerciseResult] = {}
    refusals, private = refusals_behind(restored), after_hidden(restored)
    for index, cell in enumerate(restored):
        if cell.original in notebook.tests:
            assert cell.original
            verdict = _verdict(cell, cell.original, restored[:index])
            if verdict.status == "failed" and (refused := refusals.get(cell)):
                what = "something that it needs" if cell in private else refused
                verdict = _result(cell.original, "not_graded", f"Not graded, because the sandbox refused {what}.")
            cell.verdict = results[cell.original] = verdict
            cell.verdict.name = notebook.name_of(cell.original)
    return [results[original] for original in notebook.tests]
