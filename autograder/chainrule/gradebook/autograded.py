"""The notebooks in autograded/, which formgrader and `generate_feedback` show."""

import re
from functools import cache
from textwrap import fill
from typing import Any

from chainrule.gradebook.cells.restore import RestoredCell
from chainrule.gradebook.cells.scoring import after_hidden, headline, where
from chainrule.gradebook.cells.source import SourceCell, SourceNotebook, role_of
from chainrule.notebooks import PYTHON, notebook_json
from chainrule.report.terminal import exercise_text, inert
from chainrule.result import ExerciseResult
from chainrule.sandbox.protocol import Output

VERDICT = "chainrule_verdict"
"""Marks, in its metadata, the one output of a test cell that holds nothing hidden."""
STAFF_ONLY = "chainrule_staff_only"
"""Marks a cell whose other outputs its student must not see, since a hidden test had run."""

# This lexer highlights magics too.
_METADATA = PYTHON | {"language_info": {"name": "python", "pygments_lexer": "ipython3"}}
_WIDTH = 110
_PICTURES = ("image/png", "image/jpeg", "image/gif")
_MAYBE_HTML = re.compile(r"(?s)(?<!\w)<[A-Za-z/!?]|<[A-Za-z/!?].*>")
_MAYBE_LINK_OR_MATHS = re.compile(r"\]\s*[(:]|\$|\\begin")


def without_html(message: str) -> str:
    """For a message of ours that quotes a student, since nbgrader's pages pass HTML through."""
    return message.replace("<", "&lt;") if _MAYBE_HTML.search(message) else message


def _finished(html: str) -> str:
    """On one line, nbgrader's own Markdown leaves it alone. The class keeps MathJax off it."""
    return '<div class="tex2jax_ignore">' + html.replace("\n", "&#10;") + "</div>"


def _shown_markdown(cell: RestoredCell) -> str:
    if not (_MAYBE_HTML.search(cell.source) or _MAYBE_LINK_OR_MATHS.search(cell.source)):
        return cell.source
    from chainrule.report.markup import markdown_html

    return _finished(markdown_html(cell.source, cell.own.attachments if cell.own else None))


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
    data = {"text/plain": output.text} | output.rich
    kind = {"output_type": "execute_result", "execution_count": None}
    return (kind if output.kind == "result" else {"output_type": "display_data"}) | {"data": data, "metadata": {}}


def _made_safe(output: dict[str, Any]) -> dict[str, Any]:
    """nbgrader's pages would run the scripts in HTML, Markdown and SVG."""
    data = output.get("data", {})
    if data.keys() <= {"text/plain"}:
        return output
    if not (safe := pasted_pictures({"": data}).get("")):
        from chainrule.report.markup import output_html

        safe = {"text/html": _finished(output_html(output))}
    return output | {"data": safe | {"text/plain": data["text/plain"]}}


def cell_outputs(cell: RestoredCell, verdict: ExerciseResult | None) -> list[dict[str, Any]]:
    outputs = list(map(_output, cell.executed.outputs)) if cell.executed else []
    fault = cell.executed.fault if cell.executed else None
    if fault and not (verdict and headline(fault) in verdict.message):
        lines = list(map(inert, [headline(fault), *where(fault.frames)]))
        outputs.append({"output_type": "error", "ename": fault.kind, "evalue": fault.text, "traceback": lines})
    for refused in cell.executed.refused.values() if cell.executed else ():
        outputs.append({"output_type": "stream", "name": "stdout", "text": f"(The sandbox refused {refused}.)\n"})
    if verdict:
        lines = exercise_text(verdict).split("\n")
        wrapped = (fill(line, _WIDTH, subsequent_indent="  ") if len(line) > _WIDTH else line for line in lines)
        data = {"text/plain": "\n".join(wrapped)}
        outputs.append({"output_type": "display_data", "data": data, "metadata": {VERDICT: True}})
    return outputs


@cache
def _role(original: SourceCell) -> dict[str, Any]:
    role = {"schema_version": 3, "grade_id": original.id, "cell_type": original.cell.kind, "task": original.task}
    role |= {
        "grade": original.grade,
        "solution": original.solution,
        "locked": bool(role_of(original.cell).get("locked")),
    }
    return (
        role
        | {"checksum": original.checksum(original.stored)}
        | ({"points": original.points} if original.grade or original.task else {})
    )


def notebook_bytes(
    notebook: SourceNotebook, cells: list[RestoredCell], results: dict[str, ExerciseResult], notice: str
) -> bytes:
    """Built from scratch, so that it is valid whatever the student's file was."""
    stored: list[dict[str, Any]] = []
    if notice:
        stored.append({"cell_type": "markdown", "source": without_html(notice)})
    private = set(after_hidden(cells))
    for cell in cells:
        original = cell.original
        entry: dict[str, Any] = {"metadata": {"nbgrader": _role(original)} if original else {}, "source": cell.source}
        if cell.kind == "code":
            verdict = results.get(notebook.name_of(original)) if original and original.is_test else None
            entry |= {"cell_type": "code", "outputs": list(map(_made_safe, cell_outputs(cell, verdict)))}
            if cell in private:
                entry["metadata"][STAFF_ONLY] = True
        else:
            origin = original.cell if original and not original.solution else cell.own
            entry["cell_type"] = "markdown"
            if cell.source not in notebook.texts:
                entry["source"] = _shown_markdown(cell)
            if origin and (pictures := pasted_pictures(origin.attachments)):
                entry["attachments"] = pictures
        stored.append(entry)
    return notebook_json(stored, _METADATA)
