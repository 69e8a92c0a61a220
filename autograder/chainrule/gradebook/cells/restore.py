"""Finding the instructor's cells in a student's notebook, and putting back those that were changed or deleted."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

from chainrule.gradebook.cells.source import SourceCell, SourceNotebook, role_of
from chainrule.result import ExerciseResult
from chainrule.sandbox.protocol import Executed
from chainrule.submission.cells import Cell
from chainrule.submission.parse import names_defined_in


@dataclass(eq=False)
class RestoredCell:
    """One cell of the notebook that is graded."""

    kind: str
    source: str
    slot: SourceCell | None = None
    """None for a cell without a role."""
    own: Cell | None = None
    """The student's cell, unless this one was put back."""
    runs: bool = True
    unanswered: bool = False
    executed: Executed | None = None
    verdict: ExerciseResult | None = None


def untouched(slot: SourceCell, cell: Cell) -> bool:
    """Whether a cell is as it was handed out, which may have been before the source's latest edit."""
    return cell.source.strip() == slot.given.strip() or role_of(cell).get("checksum") == slot.checksum(cell.source)


def recognise(template: SourceNotebook, cells: list[Cell]) -> dict[SourceCell, int]:
    """Where the template's cells are: by grade id, by cell id, by their text, and by the names that they define."""
    found: dict[SourceCell, int] = {}

    def match(
        slots: Iterable[SourceCell], of_slot: Callable[[SourceCell], Iterable[Hashable]], of_cell: Callable
    ) -> None:
        if not (left := [slot for slot in slots if slot not in found]):
            return
        taken, homes = set(found.values()), defaultdict(list)
        for index, cell in enumerate(cells):
            for key in filter(None, of_cell(cell) if index not in taken else ()):
                homes[key].append(index)
        for slot in left:
            if free := sorted({index for key in of_slot(slot) for index in homes.get(key, ())} - taken):
                # Among copies, an answer is the last one that was worked on, and any other cell the first intact one.
                fitting = [i for i in free if len(free) == 1 or untouched(slot, cells[i]) != slot.solution] or free
                found[slot] = fitting[-1 if slot.solution else 0]
                taken.add(found[slot])

    match(template.roles, lambda slot: [slot.id], lambda cell: [role_of(cell).get("grade_id")])
    match(template.slots, lambda slot: [slot.cell.id], lambda cell: [cell.id])
    # All untouched answers read alike, so their text says nothing about which is which.
    fixed = [slot for slot in template.slots if not slot.solution]
    match(fixed, lambda slot: [slot.given.strip()], lambda cell: [cell.source.strip()])
    code = [slot for slot in template.roles if slot.defines]
    match(code, lambda slot: slot.defines, lambda cell: names_defined_in(cell.source) if cell.kind == "code" else ())
    return found


def _by_position(template: SourceNotebook, cells: list[Cell], found: dict[SourceCell, int]) -> None:
    """An answer that is still missing is the first unknown cell of its kind after its question."""
    taken, previous = set(found.values()), -1
    for slot in template.slots:
        index = previous + 1
        while slot.solution and slot not in found and index < len(cells) and index not in taken:
            if cells[index].kind == slot.cell.kind:
                found[slot] = index
                taken.add(index)
            index += 1
        previous = found.get(slot, previous)


def _placed(slot: SourceCell, cell: Cell | None, elsewhere: bool) -> RestoredCell:
    """`elsewhere` says that the answer could be in a cell of the student's own, so that a person has to look."""
    if not slot.solution:
        return RestoredCell(slot.cell.kind, slot.cell.source, slot, cell)
    if cell is None:
        note = "This cell is not in the submission."
        text = f"# {note}" if slot.cell.kind == "code" else f"*{note}*"
        return RestoredCell(slot.cell.kind, text, slot, runs=False, unanswered=not elsewhere)
    return RestoredCell(
        slot.cell.kind, cell.source, slot, cell, unanswered=slot.grade and not elsewhere and untouched(slot, cell)
    )


def _misplaced(cells: list[Cell], slot_at: dict[int, SourceCell], added: set[int], place: int) -> list[Cell]:
    """The student's own prose between the answers on either side of this place, or failing that, further down."""
    answers = [index for index, slot in slot_at.items() if slot.solution or slot.task]
    start = max((index for index in answers if index < place), default=-1)
    end = min((index for index in answers if index > place), default=len(cells))

    def is_prose(index: int) -> bool:
        cell, slot = cells[index], slot_at.get(index)
        if slot:
            is_text = slot.cell.kind != "code" and not slot.solution and not untouched(slot, cell)
            return is_text and not set(cell.source.split()) <= set(slot.given.split())
        return index in added and (cell.kind != "code" or cell.source.lstrip().startswith(("#", '"', "'")))

    near = [cells[index] for index in range(start + 1, end) if is_prose(index)]
    # A cell right below another written answer is part of that one.
    spoken_for = {index + 1 for index in answers if slot_at[index].is_manual}
    return near or [
        cells[index] for index in sorted(added - spoken_for) if index > place and cells[index].kind != "code"
    ]


def _found_elsewhere(answer: RestoredCell, prose: list[Cell]) -> None:
    """Leave it to a person, who sees the text where the answer should have been."""
    answer.unanswered = False
    if answer.kind != "code":
        found = (f"*Not in the answer's cell, but in cell {cell.number}:*\n\n{cell.source}" for cell in prose)
        answer.source, answer.own = "\n\n".join(found), prose[0]


def restore(template: SourceNotebook, cells: list[Cell]) -> list[RestoredCell]:
    """The student's cells in their order, with every role of the template among them exactly once."""
    found = recognise(template, cells)
    _by_position(template, cells, found)
    slot_at = {index: slot for slot, index in found.items()}
    by_id = {slot.id: slot for slot in template.roles}

    def is_copy(cell: Cell) -> bool:
        slot = by_id.get(role_of(cell).get("grade_id", ""))
        return slot is not None and untouched(slot, cell)

    added = {i for i, cell in enumerate(cells) if i not in slot_at and cell.source.strip() and not is_copy(cell)}
    put_back: dict[int, list[RestoredCell]] = defaultdict(list)
    after = -1
    for slot in template.slots:
        after = max(after, found.get(slot, -1))
        if slot.id and slot not in found:
            # A test goes after the student's own cells there, since they may hold what it tests.
            while slot.grade and after + 1 < len(cells) and after + 1 not in slot_at:
                after += 1
            elsewhere = any(cell.number == 0 for cell in cells) or any(cells[i].kind == slot.cell.kind for i in added)
            put_back[after].append(_placed(slot, None, elsewhere))
    restored = put_back[-1]
    for index, cell in enumerate(cells):
        if index in slot_at and slot_at[index].id:
            restored.append(_placed(slot_at[index], cell, index + 1 in added))
        else:
            restored.append(RestoredCell(cell.kind, cell.source, own=cell, runs=not is_copy(cell)))
        restored += put_back[index]
    for answer in restored:
        if answer.unanswered and answer.slot and answer.slot.is_manual:
            earlier = template.slots[: template.slots.index(answer.slot) + 1]
            place = next((found[slot] for slot in reversed(earlier) if slot in found), -1)
            if prose := _misplaced(cells, slot_at, added, place):
                _found_elsewhere(answer, prose)
    return restored
