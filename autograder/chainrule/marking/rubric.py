"""Rubrics. The author declares them in a file, and the gradebook holds them as the markers have extended them."""

import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from uuid import uuid4

import msgspec
from msgspec import Struct
from sqlalchemy import select

from chainrule.errors import UserError
from chainrule.files import digest
from chainrule.gradebook.cells.choices import item_of
from chainrule.gradebook.cells.source import role_of
from chainrule.gradebook.models import tables
from chainrule.marking.classwork import Classwork
from chainrule.marking.marks import MAX_COMMENT, Conflict, Marker, Marks, question_key, store
from chainrule.marking.questions import Question
from chainrule.submission.cells import read_cells

RUBRIC_VERSION = 1


class Judgement(Struct, frozen=True, forbid_unknown_fields=True):
    points: float
    text: str


class Item(Judgement, frozen=True):
    id: str


class _File(Struct, forbid_unknown_fields=True):
    version: int
    questions: dict[str, list[Judgement]] = {}


def _check(judgement: Judgement, question: Question, where: str = "") -> None:
    if not 0 <= judgement.points <= question.points:
        raise UserError(f"{where}{judgement.points:g} points is not from 0 to {question.points:g}.")
    if not 0 < len(judgement.text.strip()) <= MAX_COMMENT // 2:
        raise UserError(f"{where}An item needs words for the student, up to {MAX_COMMENT // 2:,} characters.")


def read_rubrics(
    path: Path, questions: dict[str, Question], authored: Mapping[str, float] = {}
) -> dict[str, list[Judgement]]:
    """By the question's name. The file may give just its id.

    It is written for the `authored` points, which course.toml may have changed or left out.
    """
    if not path.is_file():
        return {}
    try:
        stored = tomllib.loads(path.read_text("utf-8-sig"))
        if stored.get("version") != RUBRIC_VERSION:
            raise UserError(f"{path} must say `version = {RUBRIC_VERSION}`, the only one that this chainrule reads.")
        declared = msgspec.convert(stored, _File).questions
    except (ValueError, msgspec.ValidationError) as error:
        raise UserError(f"{path} cannot be read as a rubric in UTF-8: {error}") from None
    rubrics = {}
    for name, judgements in declared.items():
        meant = [question for question in questions.values() if name in (question.name, question.id)]
        if not meant and name in authored:
            continue
        if len(meant) != 1:
            raise UserError(f"{path}: {name} is not one of the questions, which are: {', '.join(questions) or 'none'}.")
        if authored.get(name, meant[0].points) not in (0, meant[0].points):
            scale = meant[0].points / authored[name]
            judgements = [Judgement(round(item.points * scale, 6), item.text) for item in judgements]
        for number, judgement in enumerate(judgements, 1):
            _check(judgement, meant[0], f"{path}, item {number} of {name}: ")
        if len({judgement.text.strip() for judgement in judgements}) < len(judgements):
            raise UserError(f"{path}: two items of {name} have the same text.")
        rubrics[meant[0].name] = [Judgement(judgement.points, judgement.text.strip()) for judgement in judgements]
    return rubrics


def _rows(connection: Any, classwork: Classwork, name: str) -> dict[str, Any]:
    items = tables().chainrule_item
    query = select(items).where(items.c.question == question_key(classwork.id, name)).order_by(items.c.position)
    return {row.id: row for row in connection.execute(query)}


def items_of(connection: Any, classwork: Classwork, name: str) -> list[Item]:
    return [Item(row.points, row.text, row.id) for row in _rows(connection, classwork, name).values()]


def _holders(connection: Any, classwork: Classwork, item: str) -> list[Any]:
    """Every mark that the item gave, including those of work that is out of date."""
    students = Marks.read(connection, classwork).students.values()
    return [mark for marks in students for mark in marks.cells.values() if mark.item == item]


def _rewrite(connection: Any, classwork: Classwork, marker: Marker, old: Any, new: Judgement) -> None:
    """A mark that has lapsed stays lapsed."""
    items, marks = tables().chainrule_item, []
    connection.execute(items.update().where(items.c.id == old.id), {"points": new.points, "text": new.text})
    for mark in _holders(connection, classwork, old.id):
        # Words that were rewritten in formgrader are the marker's own.
        comment = new.text + mark.comment.removeprefix(old.text) if mark.comment.startswith(old.text) else mark.comment
        marks.append((mark, replace(mark, manual=new.points, comment=comment)))
    store(connection, Marker(marker.name, "rubric"), marks)


def _add(connection: Any, classwork: Classwork, name: str, item: Item, declared: float | None) -> None:
    position = 1 + max((row.position for row in _rows(connection, classwork, name).values()), default=0)
    place = {"question": question_key(classwork.id, name), "position": position, "declared": declared}
    connection.execute(tables().chainrule_item.insert(), msgspec.structs.asdict(item) | place)


def adopt_rubrics(connection: Any, classwork: Classwork, marker: Marker) -> None:
    """Take in what is new in the file. An item there is known by its text, so that reordering moves no marks."""
    items = tables().chainrule_item
    source = classwork.sources.terms.source
    cells = read_cells(source.notebook) if source else []
    authored = {item_of(cell): role_of(cell)["points"] for cell in cells if item_of(cell)}
    declared = read_rubrics(classwork.course.rubric_file(classwork.id), classwork.questions, authored)
    for name, question in classwork.questions.items():
        plain = [(question.points, "Right."), (question.points / 2, "Partly right."), (0, "Not right.")]
        judgements = declared.get(name) or [Judgement(*judgement) for judgement in plain]
        rows = _rows(connection, classwork, name)
        for judgement in judgements:
            id = digest([classwork.id, name, judgement.text])
            if (row := rows.pop(id, None)) is None:
                _add(connection, classwork, name, Item(judgement.points, judgement.text, id), judgement.points)
            elif row.declared != judgement.points:
                _rewrite(connection, classwork, marker, row, Judgement(judgement.points, row.text))
                connection.execute(items.update().where(items.c.id == id), {"declared": judgement.points})
        for row in rows.values():
            if row.declared is not None and not _holders(connection, classwork, row.id):
                connection.execute(items.delete().where(items.c.id == row.id))


def edit_item(
    connection: Any, classwork: Classwork, marker: Marker, name: str, old: Item | None, new: Judgement | None
) -> None:
    """Add, change or remove an item. `old` is the item as the marker saw it."""
    items, rows = tables().chainrule_item, _rows(connection, classwork, name)
    if old and old not in items_of(connection, classwork, name):
        raise Conflict("Someone else changed this item in the meantime.")
    if new:
        _check(new := Judgement(new.points, new.text.strip()), classwork.questions[name])
        if old:
            _rewrite(connection, classwork, marker, rows[old.id], new)
        else:
            _add(connection, classwork, name, Item(new.points, new.text, uuid4().hex), None)
    elif old:
        if rows[old.id].declared is not None or _holders(connection, classwork, old.id):
            raise UserError("Only an item that was added here, and that nobody has got, can be removed.")
        connection.execute(items.delete().where(items.c.id == old.id))
