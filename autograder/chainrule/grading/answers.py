"""What a student wrote, kept beside their record, so that it can be marked after its source is gone."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from chainrule.errors import Unreadable
from chainrule.files import write_whole
from chainrule.gradebook.autograded import cell_outputs, pasted_pictures
from chainrule.gradebook.cells.restore import Restored
from chainrule.gradebook.folder import answer_cells
from chainrule.grading.records import Record
from chainrule.submission.find import Submission, files_of, name_within

ANSWERS_VERSION = 1
_MAX_KEPT_BYTES = 50 << 20


class OwnCell(Struct, frozen=True, array_like=True):
    kind: str
    source: str
    outputs: list[dict[str, Any]]
    pictures: dict[str, Any]
    """These two are as nbformat stores outputs and attachments."""


class Answers(Struct):
    version: int = ANSWERS_VERSION
    work: str = ""
    """A digest of the work that these are from."""
    cells: list[OwnCell] = []
    """Those that the student wrote or changed."""
    written: dict[str, list[int]] = {}
    """For each question that a person marks, which of the cells answer it."""
    files: dict[str, bytes] = {}
    """As they were handed in, if staff have to look at them."""


def own_answers(restored: Restored) -> Answers:
    answers = Answers()
    for notebook, cells in restored.items():
        places = {}
        for cell in cells:
            is_given = cell.source in notebook.texts and not (cell.original and cell.original.solution)
            if cell.own and cell.source.strip() and not is_given:
                places[cell] = len(answers.cells)
                source = cell.source.encode(errors="replace").decode()
                pictures = pasted_pictures(cell.own.attachments)
                answers.cells.append(OwnCell(cell.kind, source, cell_outputs(cell, None), pictures))
        for index, cell in enumerate(cells):
            if cell.original and cell.original.is_manual:
                parts = answer_cells(notebook, cells, index)
                answers.written[notebook.name_of(cell.original)] = [places[part] for part in parts if part in places]
    return answers


def handed_in_files(submission: Submission) -> dict[str, Path]:
    with suppress(Unreadable, OSError):
        roots = [root for root in submission.roots if not root.is_symlink()]
        found = {name_within(root, path): path for root in roots for path in files_of(root)}
        return {name: path for name, path in found.items() if name != "timestamp.txt"}
    return {}


def _copies(submission: Submission) -> dict[str, bytes]:
    """As many as fit within the limit."""
    copies, room = {}, _MAX_KEPT_BYTES
    for name, path in handed_in_files(submission).items():
        with suppress(OSError):
            if (size := path.stat().st_size) <= room:
                copies[name], room = path.read_bytes(), room - size
    return copies


def keep_answers(path: Path, answers: Answers, record: Record, submission: Submission) -> None:
    files = _copies(submission) if record.result.needs_human else {}
    if answers.written or answers.cells or files:
        write_whole(path, msgspec.json.encode(replace(answers, work=record.work_digest, files=files)))


def read_answers(path: Path, work: str) -> Answers | None:
    """None unless they were kept for this very work."""
    with suppress(FileNotFoundError, msgspec.DecodeError):
        answers = msgspec.json.decode(path.read_bytes(), type=Answers)
        if (answers.version, answers.work) == (ANSWERS_VERSION, work):
            return answers
    return None
