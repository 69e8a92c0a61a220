"""Marking in a spreadsheet."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from chainrule.errors import UserError
from chainrule.files import digest, write_whole
from chainrule.gradebook.models import transaction
from chainrule.grading.answers import OwnCell
from chainrule.marking.classwork import Classwork, HandIn
from chainrule.marking.marks import Change, Marker, Marks, State, save
from chainrule.report.table import csv_text
from chainrule.tables import number, read_table

COLUMNS = "student", "question", "answer", "max", "score", "comment"
_LONGEST = 30_000  # A cell in Excel holds 32,767 characters.
_MOST_PROBLEMS = 20
# Plain sentences come back from a spreadsheet as they went in. Anything else may become a date, or lose its letters.
_SURVIVES = re.compile(r"[A-Za-z][ -~\n]{24,2000}")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f]")


@dataclass(frozen=True)
class _Answer:
    """What the sheet shows, by which a row is known to speak of this answer and no other."""

    text: str
    tag: str
    is_whole: bool
    """Whether the text comes back from a spreadsheet unchanged. If not, the tag at its end stands for it."""

    @property
    def shown(self) -> str:
        return self.text if self.is_whole else f"{self.text[:_LONGEST]}\n{self.tag}"

    def is_in(self, cell: str) -> bool:
        return cell.split() == self.text.split() if self.is_whole else cell.endswith(self.tag)


def _answer(hand_in: HandIn, name: str, cells: list[OwnCell] | None) -> _Answer:
    result, cell = hand_in.record.result, hand_in.cells[name]
    if cells is None:
        test = next((test for test in result.exercises if test.name == name), None)
        text = f"{test.code}\n{test.message}" if test else result.message or f"See {result.file}."
    else:
        text = "\n\n".join(part.source for part in cells)
    has_more = any(part.outputs or part.pictures for part in cells or ())
    text = _CONTROL.sub("", text).strip() + ("\n(Its output and pictures are on the marking page.)" if has_more else "")
    version = digest([hand_in.answer_digests.get((cell.notebook, cell.id), hand_in.digest)])[:8]
    return _Answer(text, f"[answer {version}]", bool(cells and not has_more and _SURVIVES.fullmatch(text)))


def write_sheet(classwork: Classwork, path: Path) -> Iterator[str]:
    """Yields lines for the user."""
    with transaction(classwork.course.db_url) as connection:
        marks = Marks.read(connection, classwork)
    by_question = defaultdict(list)
    for hand_in in sorted(classwork.hand_ins.values(), key=lambda hand_in: hand_in.students):
        written = classwork.written(hand_in) if (waiting := marks.waiting(hand_in)) else {}
        for name in waiting:
            answer, state = _answer(hand_in, name, written.get(name)), marks.state(hand_in, name)
            comment = state.comment if state.lapsed is None else ""
            by_question[name].append([hand_in.students[0], name, answer.shown, hand_in.cells[name].points, "", comment])
    names = sorted(by_question, key=lambda name: name not in classwork.questions)
    rows = [row for name in names for row in by_question[name]]
    # Without the byte order mark, Excel takes UTF-8 for another encoding.
    content = csv_text([COLUMNS, *rows]).encode("utf-8-sig", errors="replace")
    if path.is_file() and path.read_bytes() not in (b"", content):
        aside = next(other for n in count(1) if not (other := path.with_stem(f"{path.stem}.old{n}")).exists())
        path.rename(aside)
        yield f"The file that was there is now {aside}."
    write_whole(path, content)
    yield f"{path}: {len(rows)} to mark. Fill in score and comment, then use --read."


def _as_typed(cell: str) -> str:
    """Without the apostrophe that kept it from being a formula."""
    return re.sub(r"^'(?=\s*[-=+@])", "", cell)


def _change(marks: Marks, hand_in: HandIn, row: dict[str, str]) -> Change | None:
    name = row["question"]
    if name not in hand_in.cells:
        raise UserError(f"There is no question {name!r}.")
    state, points = marks.state(hand_in, name), hand_in.cells[name].points
    if not row["score"]:
        if row["comment"].split() != state.comment.split() and state.waiting:
            raise UserError("It has a comment but no score.")
        return None
    if (score := number(row["score"])) is None:
        raise UserError(f"The score {row['score']!r} is not a number.")
    if not _answer(hand_in, name, marks.classwork.written(hand_in).get(name)).is_in(row["answer"]):
        raise UserError("The answer has changed since the sheet was written, or its cell was edited.")
    if row["max"] and abs((number(row["max"]) or 0) - points) > 1e-4:
        raise UserError(f"The question is out of {points:g}, and not {row['max']}.")
    if score == state.score and not state.waiting and row["comment"] in ("", state.comment):
        return None
    if state.score is not None and not state.waiting and state.via != "sheet":
        raise UserError(f"{state.marker or 'Someone in formgrader'} has given this {state.score:g} in the meantime.")
    # Formgrader may have got a comment since the sheet was written.
    comment = row["comment"] or (state.comment if (state.score, state.lapsed) == (None, None) else "")
    change = Change(hand_in.id, name, state.version, score, comment=comment)
    marks.replacements(change)  # Only for its errors, which can still be given this row's line.
    return change


def _what_is_replaced(old: State, change: Change) -> str:
    if old.score is not None:
        return f"{change.score:g} replaces {old.score:g} from {old.marker or 'formgrader'}"
    if old.lapsed is None and old.comment not in change.comment:
        return f"this replaces the comment {old.comment!r}"
    return ""


def _hand_in(classwork: Classwork, student: str, by_number: dict[float | None, list[str]]) -> HandIn:
    """Excel saves the id 00123 as 123."""
    if student not in classwork.by_student and len(alike := by_number.get(number(student), [])) == 1:
        student = alike[0]
    if student not in classwork.by_student:
        raise UserError(classwork.outdated.get(student, f"There is no graded work of {student!r}."))
    return classwork.by_student[student]


def read_sheet(classwork: Classwork, path: Path, marker: str) -> Iterator[str]:
    """Stores every row's mark, or none. Yields lines for the user."""
    table = read_table(path, "student", "question")
    columns = {name: table.column(name) if name in ("max", "comment") else table.require(name) for name in COLUMNS}
    by_number = defaultdict(list)
    for student in [*classwork.by_student, *classwork.outdated]:
        if student.isdecimal():
            by_number[number(student)].append(student)
    problems, replaced, given, changes = [], [], dict[tuple[str, str], tuple[float | None, str]](), []
    with transaction(classwork.course.db_url) as connection:
        marks = Marks.read(connection, classwork)
        for stored in table.rows:
            row = {name: _as_typed(stored[column]) for name, column in columns.items()}
            if not (row["score"] or row["comment"]):
                continue
            try:
                hand_in, mark = _hand_in(classwork, row["student"], by_number), (number(row["score"]), row["comment"])
                is_repeat = (place := (hand_in.id, row["question"])) in given
                if given.setdefault(place, mark) != mark:
                    raise UserError("An earlier row marks the same answer differently.")
                if not is_repeat and (change := _change(marks, hand_in, row)):
                    changes.append(change)
                    if loss := _what_is_replaced(marks.state(hand_in, change.cell), change):
                        replaced.append(f"{row['student']}, {change.cell}: {loss}.")
            except UserError as error:
                problems.append(str(table.error(stored, f"{row['student']}, {row['question']}: {error}")))
        if problems:
            more = [f"… and {len(problems) - _MOST_PROBLEMS} more."] if len(problems) > _MOST_PROBLEMS else []
            advice = "Nothing was changed. Mend or delete those rows, and read it again."
            raise UserError("\n".join([*problems[:_MOST_PROBLEMS], *more, advice]))
        save(connection, classwork, Marker(marker, "sheet"), changes)
    yield from replaced
    yield f"Marks stored: {len(changes)}."
