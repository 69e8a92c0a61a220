"""The notebooks in autograded/, which formgrader and `generate_feedback` show."""

import base64
import re
from functools import cache
from textwrap import fill
from typing import Any

from chainrule.gradebook.cells.restore import RestoredCell
from chainrule.gradebook.cells.scoring import headline, where
from chainrule.gradebook.cells.source import SourceCell, SourceNotebook, role_of
from chainrule.notebooks import PYTHON, notebook_json
from chainrule.report.terminal import exercise_text, inert
from chainrule.result import ExerciseResult
from chainrule.sandbox.protocol import Output

VERDICT = "chainrule_verdict"
"""Marks, in its metadata, the one output of a test cell that holds nothing hidden."""

# This lexer highlights magics too.
_METADATA = PYTHON | {"language_info": {"name": "python", "pygments_lexer": "ipython3"}}
_WIDTH = 110
_HARMLESS = "b|i|u|em|strong|sub|sup|br|hr|p|code|pre|table|tr|td|th|ul|ol|li"
_TAG = re.compile(rf"(?i)<(?!/?(?:{_HARMLESS}) ?/?>)(?=[a-z/!?])")
_PICTURES = ("image/png", "image/jpeg", "image/gif")


def without_html(markdown: str) -> str:
    """nbgrader's pages pass HTML through. With a space after its <, a tag is text, and $a<b$ is still maths."""
    return _TAG.sub("< ", markdown)


def pasted_pictures(attachments: Any) -> dict[str, Any]:
    kept = {}
    for name, bundle in attachments.items() if isinstance(attachments, dict) else ():
        for kind in _PICTURES if isinstance(bundle, dict) else ():
            data = bundle.get(kind)
            data = "".join(map(str, data)) if isinstance(data, list) else data
            if isinstance(data, str) and re.fullmatch(r"[A-Za-z0-9+/=\s]+", data):
                kept[name.encode(errors="replace").decode()] = {kind: data}
    return kept


def _output(output: Output) -> dict[str, Any]:
    if output.kind in ("stdout", "stderr"):
        return {"output_type": "stream", "name": output.kind, "text": output.text}
    data = {"image/png": base64.b64encode(output.picture).decode()} if output.picture else {"text/plain": output.text}
    kind = {"output_type": "execute_result", "execution_count": None}
    return (kind if output.kind == "result" else {"output_type": "display_data"}) | {"data": data, "metadata": {}}


def cell_outputs(cell: RestoredCell, verdict: ExerciseResult | None) -> list[dict[str, Any]]:
    outputs = list(map(_output, cell.executed.outputs)) if cell.executed else []
    fault = cell.executed.fault if cell.executed else None
    # A visible test's verdict has the traceback already.
    if fault and not (verdict and cell.slot and not cell.slot.hidden):
        lines = list(map(inert, [headline(fault), *where(fault.frames)]))
        outputs.append({"output_type": "error", "ename": fault.kind, "evalue": fault.text, "traceback": lines})
    if verdict:
        lines = exercise_text(verdict).split("\n")
        wrapped = (fill(line, _WIDTH, subsequent_indent="  ") if len(line) > _WIDTH else line for line in lines)
        data = {"text/plain": "\n".join(wrapped)}
        outputs.append({"output_type": "display_data", "data": data, "metadata": {VERDICT: True}})
    return outputs


@cache
def _role(slot: SourceCell) -> dict[str, Any]:
    role = {"schema_version": 3, "grade_id": slot.id, "cell_type": slot.cell.kind, "task": slot.task}
    role |= {"grade": slot.grade, "solution": slot.solution, "locked": bool(role_of(slot.cell).get("locked"))}
    return (
        role | {"checksum": slot.checksum(slot.stored)} | ({"points": slot.points} if slot.grade or slot.task else {})
    )


def notebook_bytes(
    template: SourceNotebook, cells: list[RestoredCell], results: dict[str, ExerciseResult], notice: str
) -> bytes:
    """Built from scratch, so that it is valid whatever the student's file was."""
    stored: list[dict[str, Any]] = []
    if notice:
        stored.append({"cell_type": "markdown", "source": without_html(notice)})
    for cell in cells:
        slot = cell.slot
        entry: dict[str, Any] = {"metadata": {"nbgrader": _role(slot)} if slot else {}, "source": cell.source}
        if cell.kind == "code":
            verdict = results.get(template.name_of(slot)) if slot and slot.is_test else None
            entry |= {"cell_type": "code", "outputs": cell_outputs(cell, verdict)}
        else:
            origin = slot.cell if slot and not slot.solution else cell.own
            entry["cell_type"] = "markdown"
            if cell.source not in template.texts:
                entry["source"] = without_html(cell.source)
            if origin and (pictures := pasted_pictures(origin.attachments)):
                entry["attachments"] = pictures
        stored.append(entry)
    return notebook_json(stored, _METADATA)
