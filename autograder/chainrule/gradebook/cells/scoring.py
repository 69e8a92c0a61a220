"""The verdict on an ordinary test cell. It never quotes a hidden test."""

from pathlib import Path

from msgspec.structs import replace

from chainrule.gradebook.cells.restore import RestoredCell
from chainrule.gradebook.cells.running import CRASHED, TIMED_OUT, label, run_cells
from chainrule.gradebook.cells.source import SourceCell, SourceNotebook
from chainrule.result import ExerciseResult, Status
from chainrule.sandbox.process import Launcher
from chainrule.sandbox.protocol import Executed, Fault, Frame

_MISTAKES = {TIMED_OUT: "time-limit", CRASHED: "crash"}
_ROUNDING = 1e-9


def _result(
    slot: SourceCell, status: Status, message: str = "", score: float = 0.0, why: str | None = None
) -> ExerciseResult:
    return ExerciseResult(name=slot.id, status=status, score=score, max_score=slot.points, mistake=why, message=message)


def _blank(slot: SourceCell) -> ExerciseResult:
    return replace(_result(slot, "not_started", "Not started."), blank=True)


def headline(fault: Fault) -> str:
    if fault.kind in _MISTAKES:
        return f"{fault.text[:1].upper()}{fault.text[1:]}."
    return f"{fault.kind}: {fault.text.strip()}".removesuffix(": ")


def where(frames: list[Frame]) -> list[str]:
    return [f"  {frame.file.strip().rpartition('/')[2]}, line {frame.line}: {frame.source}" for frame in frames]


def _failed(cell: RestoredCell, slot: SourceCell, fault: Fault, earlier: list[RestoredCell]) -> ExerciseResult:
    if fault.kind == "NotImplementedError":
        return _blank(slot)
    mistake = _MISTAKES.get(fault.kind)
    lines = [frame.source for frame in fault.frames if frame.file.strip() == label(cell)]
    visible = {line.strip() for line in slot.given.split("\n")} - slot.hidden
    if slot.hidden and not (lines and visible.issuperset(lines)):
        # The name of a built-in error is safe to show. Its text can hold a hidden input or answer.
        cause = headline(fault) if mistake else f"The error was {fault.kind[:40]}."
        return _result(slot, "failed", f"A hidden test fails. {cause}", why=mistake)
    secret = {label(each) for each in earlier if each.slot and each.slot.hidden}
    message = [headline(fault), *where([frame for frame in fault.frames if frame.file.strip() not in secret])]
    mistake = "missing-module" if fault.kind == "ModuleNotFoundError" else mistake
    if fault.kind == "AssertionError" and not fault.text.strip() and lines:
        message[0] = f"This test fails: {lines[-1]}"
    if fault.kind == "NameError" and fault.missing:
        homes = [each for each in earlier if fault.missing in each.source and not (each.slot and each.slot.is_test)]
        for each in homes[:1]:
            if each.executed and (first := each.executed.fault):
                if first.kind == "NotImplementedError":
                    return _blank(slot)
                mistake = "missing-module" if first.kind == "ModuleNotFoundError" else None
                message += [f"Before that, {label(each)} failed. {headline(first)}"]
    return _result(slot, "failed", "\n".join(message), why=mistake)


def _verdict(cell: RestoredCell, slot: SourceCell, earlier: list[RestoredCell]) -> ExerciseResult:
    ran = cell.executed or Executed([])  # An empty cell.
    if ran.fault:
        return _failed(cell, slot, ran.fault, earlier)
    if ran.complaint:
        return _result(slot, "failed", "A hidden test fails." if slot.hidden else f"The test says: {ran.complaint}")
    if ran.value is False:
        return _result(slot, "failed", "The test ends in False.")
    if ran.value is None or ran.value is True or abs(ran.value - slot.points) <= _ROUNDING:
        return _result(slot, "passed", score=slot.points)
    if not -_ROUNDING <= ran.value < slot.points:
        message = f"The test ends in a number that is not a score from 0 to {slot.points:g}."
        return _result(slot, "failed", message, why="unreadable-score")
    score = round(max(ran.value, 0.0), 9)
    return _result(slot, "failed", f"The test gives {score:g} of its {slot.points:g} points.", score)


def without_running(template: SourceNotebook, status: Status, message: str) -> list[ExerciseResult]:
    return [replace(_result(slot, status, message), name=template.name_of(slot)) for slot in template.tests]


def score_cells(
    template: SourceNotebook, restored: list[RestoredCell], folder: Path | None, launcher: Launcher, limit: float
) -> list[ExerciseResult]:
    """Run the notebook. Returns its ordinary tests' verdicts, in the template's order, and leaves them on the cells."""
    run_cells(template, restored, folder, launcher, limit)
    results: dict[SourceCell, ExerciseResult] = {}
    for index, cell in enumerate(restored):
        if cell.slot in template.tests:
            assert cell.slot
            cell.verdict = results[cell.slot] = _verdict(cell, cell.slot, restored[:index])
            cell.verdict.name = template.name_of(cell.slot)
    return [results[slot] for slot in template.tests]
