"""Opening a results folder, and bringing one of format 1 up to date.

Format 1 kept no digest that can be checked now. Its grades are taken to be current unless their content says otherwise.
"""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from chainrule.errors import Unreadable, UserError
from chainrule.gradebook.cells.source import role_of
from chainrule.grading.records import Record
from chainrule.grading.sources import SUBMITTED, Sources
from chainrule.result import RESULTS_VERSION, Flag, Result
from chainrule.submission.cells import read_cells
from chainrule.submission.find import Submission
from chainrule.submission.work import open_all_work

_FOR_STAFF, _OUTDATED = "For staff: ", "The assignment has changed since this was graded."
_PUT_BACK = "This cell is not in the submission."


def _stored(path: Path) -> Any:
    try:
        return msgspec.json.decode(path.read_bytes()) if path.is_file() else {}
    except msgspec.DecodeError as error:
        raise UserError(f"{path} cannot be read ({error}). Delete it, and grade again.") from None


def _result(stored: dict[str, Any]) -> Result:
    flags = [
        Flag("other", text.removeprefix(_FOR_STAFF), "staff" if text.startswith(_FOR_STAFF) else "everyone")
        for text in stored.get("flags", ())
    ]
    return replace(msgspec.convert(stored | {"flags": []}, Result), flags=flags)


def _was_graded(result: Result, submission: Submission, autograded: Path) -> bool:
    """Whether all the text that was kept from the graded work is in this work."""
    kept = [test.code for test in result.exercises]
    for cell in (cell for path in autograded.glob("*.ipynb") for cell in read_cells(path)):
        is_own = role_of(cell).get("solution", cell.kind == "code")
        # HTML in a text cell was altered on its way there.
        if is_own and _PUT_BACK not in cell.source and (cell.kind == "code" or "<" not in cell.source):
            kept.append(cell.source)
    text = ""
    with ExitStack() as stack, suppress(Unreadable):
        works, _ = open_all_work(submission, stack)
        text = "".join(word for work in works for cell in work.program.cells for word in cell.source.split())
    return all("".join(part.split()) in text for part in kept)


def _upgrade(sources: Sources, old_files: list[Path], done: dict[str, Record]) -> None:
    terms, folder, course = sources.terms, sources.folder, sources.terms.course
    listing = _stored(folder.json)
    if listing and listing.get("version") != RESULTS_VERSION:
        raise UserError(f"{folder.json} has format {listing.get('version')}, which needs a newer chainrule.")
    listed = listing.get("submissions", []) if listing.get("assignment") == terms.id else []
    old = {path.stem: _stored(path) for path in old_files}
    outdated = {stored["student"] for stored in listed if _OUTDATED in stored.get("flags", ())}
    current = {stored["student"] for stored in listed} - outdated
    # After an interrupted regrade, nothing says which of the two terms is the later.
    mixed = len({record["run"]["terms"] for student, record in old.items() if student in current}) > 1
    filed = _stored(folder.records / "gradebook.receipt").get("written", {})
    points = {cell.name: cell.points for cell in terms.cells if not cell.written}
    with sources.open(SUBMITTED) as submissions:
        submitted = {submission.student: submission for submission in submissions}

    records, marked = [], {}
    for stored in (stored for stored in listed if stored["student"] not in done):
        result = _result(old.get(student := stored["student"], {}).get("result", stored))
        result.written = result.written or filed.get(student, {})
        work = {}
        if course and student in submitted:
            autograded = course.folder("autograded", student, terms.id)
            is_same = _was_graded(result, submitted[student], autograded)
            work = {SUBMITTED: sources.digests(SUBMITTED)[student] if is_same else ""}
        reweighted = points and result.exercises and points != {test.name: test.max_score for test in result.exercises}
        record = Record(
            assignment=terms.id,
            result=result,
            cells=terms.cells,
            cases=listing["cases"],
            terms="" if mixed or reweighted or student in outdated else terms.digest(student) or "",
            source=SUBMITTED if work else None,
            work=work,
        )
        records.append(record)
        marked[student] = replace(record, result=replace(result, written=filed.get(student, result.written)))
    if course and course.has_gradebook:
        from chainrule.gradebook.database import note_answers

        note_answers(course, terms.id, {student: record.answer_digests() for student, record in marked.items()})
    # Records that results.json leaves out were no part of the class.
    for path in (path for path in old_files if path.stem not in current | outdated):
        path.rename(path.with_suffix(".unlisted"))
    for record in sorted(records, key=lambda record: record.result.student in old):
        folder.save(record)


def open_records(sources: Sources) -> dict[str, Record]:
    """By student. Call this with the results folder locked."""
    folder = sources.folder
    records, old_files = folder.read(sources.terms.id)
    if not old_files and (folder.records.exists() or not folder.json.exists()):
        return records
    _upgrade(sources, old_files, records)
    return folder.read(sources.terms.id)[0]
