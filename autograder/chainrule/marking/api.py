"""What the page can ask. Each request is one transaction, and those made for each answer read only that answer."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import func, select

from chainrule.files import digest
from chainrule.gradebook.models import tables
from chainrule.grading.answers import OwnCell, handed_in_files
from chainrule.grading.views import class_matches, reference_code
from chainrule.marking.classwork import Classwork, HandIn
from chainrule.marking.display import cells_html, code_html, source_html
from chainrule.marking.holds import Holds
from chainrule.marking.marks import WORK_CHANGED, Change, Conflict, Marker, Marks, log, save
from chainrule.marking.rubric import Item, Judgement, edit_item, items_of
from chainrule.marking.similar import similar_order
from chainrule.result import Match

Reply = dict[str, Any]
_HAND = 5
"""How many answers are dealt to a page ahead of the one on screen."""
_LARGE_PILE = 5


class Request(Struct, frozen=True):
    page: str = ""
    marker: str = ""
    question: str = ""
    id: str = ""
    """Of a hand-in or a match."""
    ids: list[str] = []
    keep: list[str] = []
    """Answers that the page still counts as its own, though it is not asking for them."""
    since: int = 0
    changes: list[Change] = []
    old: Item | None = None
    new: Judgement | None = None
    version: str = ""
    done: bool = False
    note: str = ""

    @property
    def by(self) -> Marker:
        return Marker(self.marker.strip()[:100] or "Someone")


class Outdated(Conflict):
    """The class must be opened again."""


@dataclass(frozen=True)
class _Written:
    pile: str
    """The same for answers that read the same."""
    text: str


@dataclass(frozen=True)
class _Pair:
    one: HandIn
    other: HandIn | None
    match: Match


def _pile(assignment: str, question: str, cells: list[OwnCell]) -> str:
    """Spaces at the ends are all that may differ: any other can change the meaning of code or of a formula."""
    shown = [(cell.kind, cell.source.strip("\n").rstrip(), cell.outputs, cell.pictures) for cell in cells]
    return digest([assignment, question, msgspec.json.encode(shown)])


def _flags_version(hand_in: HandIn) -> str:
    """The page sends it back, so that nobody settles a flag that they have not seen."""
    return digest([hand_in.digest, *hand_in.record.result.needs_human])


@dataclass(frozen=True)
class Api:
    classwork: Classwork

    @cached_property
    def _written(self) -> dict[str, dict[str, _Written]]:
        """By question and hand-in."""
        written: dict[str, dict[str, _Written]] = {name: {} for name in self.classwork.questions}
        for hand_in in self.classwork.hand_ins.values():
            for name, cells in self.classwork.written(hand_in).items():
                if name in written and name in hand_in.cells:
                    text = " ".join(cell.source for cell in cells)
                    written[name][hand_in.id] = _Written(_pile(self.classwork.id, name, cells), text)
        return written

    @cached_property
    def _labels(self) -> dict[str, dict[str, Any]]:
        return {
            id: {"id": id, "number": number, "name": hand_in.name, "members": len(hand_in.students)}
            for number, (id, hand_in) in enumerate(self.classwork.hand_ins.items(), 1)
        }

    @cached_property
    def _pairs(self) -> dict[str, _Pair]:
        """The strongest first. A pair's id changes with its work."""
        classwork, pairs = self.classwork, dict[str, _Pair]()
        for student, matches in class_matches(classwork.records.values(), classwork.sources.terms).items():
            for match in matches:
                one, other = classwork.by_student[student], classwork.by_student.get(match.student or "")
                id = digest(sorted(hand_in.id + hand_in.digest for hand_in in (one, other) if hand_in))
                pairs.setdefault(id, _Pair(one, other, match))
        return dict(sorted(pairs.items(), key=lambda pair: -pair[1].match.strength))

    def _hand_in(self, id: str) -> HandIn:
        if id not in self.classwork.hand_ins:
            raise Conflict(f"{WORK_CHANGED} Grade it again.")
        return self.classwork.hand_ins[id]

    def _history(self, connection: Any, ids: list[str]) -> list[Any]:
        history = tables().chainrule_history
        return connection.execute(select(history).where(history.c.id.in_(ids)).order_by(history.c.serial)).all()

    def _serial(self, connection: Any) -> int:
        return connection.scalar(select(func.max(tables().chainrule_history.c.serial))) or 0

    def _queues(self, marks: Marks, hand_in: HandIn) -> dict[str, bool]:
        """The queues that it is in, and whether it still waits there."""
        result, states = hand_in.record.result, {name: marks.state(hand_in, name) for name in hand_in.cells}
        # Written answers have a screen of their own.
        others = [state for name, state in states.items() if hand_in.id not in self._written.get(name, ())]
        unscored = [state for state in others if state.auto is None]
        overrides = [s for s in others if s.auto is not None and (s.score, s.lapsed) != (None, None)]
        queues = {"students": any(state.waiting for state in states.values())}
        if unscored:
            queues["unreadable"] = any(state.waiting for state in unscored)
        if result.flags or (result.status == "graded" and not marks.is_dealt_with(hand_in)):
            queues["flags"] = not marks.is_dealt_with(hand_in)
        if overrides:
            queues["overrides"] = any(state.waiting for state in overrides)
        return queues

    def overview(self, connection: Any, request: Request) -> Reply:
        classwork, marks = self.classwork, Marks.read(connection, self.classwork)
        Holds(connection, request.page, request.by).release()
        questions = [
            {"name": name, "points": classwork.questions[name].points, "total": len(answers), "waiting": waiting}
            for name, answers in self._written.items()
            for waiting in [sum(marks.state(classwork.hand_ins[id], name).waiting for id in answers)]
        ]
        seen = {row.id: bool(row.score) for row in self._history(connection, list(self._pairs))}
        return {
            "assignment": classwork.id,
            "questions": questions,
            "handIns": [
                self._labels[id] | {"queues": self._queues(marks, hand_in)}
                for id, hand_in in classwork.hand_ins.items()
            ],
            "matches": [
                {"id": id, "one": pair.one.id, "other": pair.other and pair.other.id, "waiting": not seen.get(id)}
                for id, pair in self._pairs.items()
            ],
            "outdated": classwork.outdated,
        }

    def question(self, connection: Any, request: Request) -> Reply:
        """Its answers in piles of the same text and the same mark. The large piles come first."""
        name, marks = request.question, Marks.read(connection, self.classwork)
        question, piles = self.classwork.questions[name], defaultdict[Any, list[Any]](list)
        for id, written in self._written[name].items():
            state = marks.state(self.classwork.hand_ins[id], name)
            piles[written.pile, state.auto, state.score, state.comment].append(self._labels[id] | {"state": state})
        listed = list(piles.values())
        order = similar_order([self._written[name][pile[0]["id"]].text for pile in listed])
        return {
            "points": question.points,
            "prompt": source_html(question.prompt),
            "model": source_html(question.model),
            "rubric": items_of(connection, self.classwork, name),
            "piles": sorted((listed[index] for index in order), key=lambda pile: len(pile) < _LARGE_PILE),
            "serial": self._serial(connection),
        }

    def _marked_since(self, connection: Any, serial: int) -> set[str]:
        t = tables()
        rows = t.chainrule_history.join(t.grade, t.grade.c.id == t.chainrule_history.c.id).join(t.submitted_notebook)
        query = select(t.submitted_assignment.c.student_id).select_from(rows.join(t.submitted_assignment))
        students = connection.scalars(query.where(t.chainrule_history.c.serial > serial))
        return {self.classwork.by_student[student].id for student in students if student in self.classwork.by_student}

    def deal(self, connection: Any, request: Request) -> Reply:
        """Holds `keep`, the first of `ids`, and the next few that wait and are free. It also tells of others' marks."""
        name, classwork, holds = request.question, self.classwork, Holds(connection, request.page, request.by)
        written, theirs = self._written[name], holds.release()
        if not {*request.ids, *request.keep} <= written.keys():
            raise Conflict(f"{WORK_CHANGED} Grade it again.")
        held = {id: theirs[written[id].pile] for id in request.ids if written[id].pile in theirs}
        asked = request.ids[:1] + [id for id in request.ids[1:] if id not in held][:_HAND]
        ids = {*asked, *self._marked_since(connection, request.since)} & written.keys()
        marks = Marks.read(connection, classwork, map(self._hand_in, ids))
        states = {id: marks.state(self._hand_in(id), name) for id in ids}
        dealt = [id for id in asked if id == asked[0] or states[id].waiting]
        for pile in {written[id].pile for id in (*dealt, *request.keep)} - theirs.keys():
            holds.take(pile)
        return {
            "html": {id: cells_html(classwork.written(self._hand_in(id)).get(name, [])) for id in dealt},
            "held": held,
            "states": states,
            "rubric": items_of(connection, classwork, name),
            "serial": self._serial(connection),
        }

    def release(self, connection: Any, request: Request) -> Reply:
        Holds(connection, request.page, request.by).release()
        return {}

    def save(self, connection: Any, request: Request) -> Reply:
        if any(self.classwork.has_changed(self._hand_in(id)) for id in {change.hand_in for change in request.changes}):
            raise Outdated("This work has changed since it was graded. Grade it again.")
        marks = save(connection, self.classwork, request.by, request.changes)
        return {"states": [marks.state(self._hand_in(change.hand_in), change.cell) for change in request.changes]}

    def item(self, connection: Any, request: Request) -> Reply:
        edit_item(connection, self.classwork, request.by, request.question, request.old, request.new)
        return {}

    def files(self, id: str) -> dict[str, Path | bytes]:
        submission = self.classwork.submission(hand_in := self._hand_in(id))
        is_there = submission and not self.classwork.has_changed(hand_in)
        return {
            **self.classwork.answers(hand_in).files,
            **(handed_in_files(submission) if submission and is_there else {}),
        }

    def _html(self, hand_in: HandIn) -> dict[str, str]:
        """Each answer, by its cell's name."""
        code = {test.name: code_html(test.code) for test in hand_in.record.result.exercises}
        return code | {name: cells_html(cells) for name, cells in self.classwork.written(hand_in).items()}

    def work(self, connection: Any, request: Request) -> Reply:
        """One hand-in, whole."""
        hand_in, holds = self._hand_in(request.id), Holds(connection, request.page, request.by)
        marks = Marks.read(connection, self.classwork, [hand_in])
        result, html = hand_in.record.result, self._html(hand_in)
        if not (held := holds.release().get(hand_in.id)):
            holds.take(hand_in.id)
        messages = {test.name: test.message for test in result.exercises}
        names = {marks.of(hand_in, name)[0].id: name for name in hand_in.cells}
        history = self._history(connection, [*names, marks.students[hand_in.students[0]].id])
        return {
            "held": held,
            "queues": self._queues(marks, hand_in),
            "message": result.message,
            "flags": [flag.text for flag in result.flags],
            "version": _flags_version(hand_in),
            "files": list(self.files(hand_in.id)),
            "notebook": cells_html(self.classwork.answers(hand_in).cells),
            "cells": [
                {"name": name, "points": cell.points, "html": html.get(name, ""), "message": messages.get(name, "")}
                | {"state": marks.state(hand_in, name)}
                for name, cell in hand_in.cells.items()
            ],
            "history": [{**row._asdict(), "cell": names.get(row.id)} for row in history],
        }

    def flag(self, connection: Any, request: Request) -> Reply:
        hand_in = self._hand_in(request.id)
        if request.version not in ("", _flags_version(hand_in)):
            raise Conflict(WORK_CHANGED)
        Marks.read(connection, self.classwork, [hand_in]).set_flag(hand_in, request.by, not request.done, request.note)
        return {}

    def _pair(self, id: str) -> _Pair:
        if id not in self._pairs:
            raise Conflict(WORK_CHANGED)
        return self._pairs[id]

    def match(self, connection: Any, request: Request) -> Reply:
        pair, kinds = self._pair(request.id), defaultdict(list)
        for trait in pair.match.shared:
            kinds[trait.item].append(trait.kind)
        sides = self._html(pair.one), self._html(pair.other) if pair.other else self._reference()
        return {
            "rows": [
                {"name": name, "kinds": kinds.get(name, []), "sides": [side.get(name, "") for side in sides]}
                for name in sorted(dict.fromkeys([*sides[0], *kinds]), key=lambda name: name not in kinds)
            ],
            "history": [row._asdict() for row in self._history(connection, [request.id])],
        }

    def _reference(self) -> dict[str, str]:
        code = {name: code_html(code) for name, code in reference_code(self.classwork.sources.terms).items()}
        return code | {name: source_html(question.model) for name, question in self.classwork.questions.items()}

    def review(self, connection: Any, request: Request) -> Reply:
        """Records that staff have looked at a match."""
        self._pair(request.id)
        log(connection, request.by, [{"id": request.id, "score": request.done, "comment": request.note}])
        return {}
