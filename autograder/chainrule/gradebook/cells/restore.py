"""Finding the instructor's cells in a student's notebook, and putting back those that were changed or deleted."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TYPE_CHECKING

from msgspec import Struct

from chainrule.gradebook.cells.source import SourceCell, SourceNotebook, role_of
from chainrule.result import ExerciseResult
from chainrule.submission.cells import Cell
from chainrule.submission.parse import names_defined_in

if TYPE_CHECKING:  # It brings NumPy, which `collect` and `export` do without.
    from chainrule.sandbox.protocol import Executed


class RestoredCell(Struct, eq=False):
    """One cell of the notebook that is graded."""

    kind: str
    source: str
    original: SourceCell | None = None
    """The instructor's cell that this stands for. None for a cell without a role."""
    own: Cell | None = None
    """The student's cell, unless this one was put back."""
    runs: bool = True
    unanswered: bool = False
    executed: "Executed | None" = None
    verdict: ExerciseResult | None = None


Restored = Mapping[SourceNotebook, list[RestoredCell]]
"""The student's version of each of the instructor's notebooks."""


def untouched(original: SourceCell, cell: Cell) -> bool:
    """Whether a cell is as it was handed out, which may have been before the source's latest edit."""
    text = cell.source
    return text.strip() == original.given.strip() or role_of(cell).get("checksum") == original.checksum(text)


def recognise(notebook: SourceNotebook, cells: list[Cell]) -> dict[SourceCell, int]:
    """Where the source's cells are: by grade id, by cell id, by their text, and by the names that they define."""
    found: dict[SourceCell, int] = {}

    def match(
        originals: Iterable[SourceCell], of_original: Callable[[SourceCell], Iterable[Hashable]], of_cell: Callable
    ) -> None:
        if not (left := [original for original in originals if original not in found]):
            return
        taken, homes = set(found.values()), defaultdict(list)
        for index, cell in enumerate(cells):
            for key in filter(None, of_cell(cell) if index not in taken else ()):
                homes[key].append(index)
        for original in left:
            if free := sorted({index for key in of_original(original) for index in homes.get(key, ())} - taken):
                # Among copies, an answer is the last one that was worked on, and any other cell the first intact one.
                fitting = [
                    i for i in free if len(free) == 1 or untouched(original, cells[i]) != original.solution
                ] or free
                found[original] = fitting[-1 if original.solution else 0]
                taken.add(found[original])

    match(notebook.roles, lambda original: [original.id], lambda cell: [role_of(cell).get("grade_id")])
    match(notebook.cells, lambda original: [original.cell.id], lambda cell: [cell.id])
    # All untouched answers read alike, so their text says nothing about which is which.
    fixed = [original for original in notebook.cells if not original.solution]
    match(fixed, lambda original: [original.given.strip()], lambda cell: [cell.source.strip()])
    code = [original for original in notebook.roles if original.defines]
    match(
        code,
        lambda original: original.defines,
        lambda cell: names_defined_in(cell.source) if cell.kind == "code" else (),
    )
    return found


def _by_position(notebook: SourceNotebook, cells: list[Cell], found: dict[SourceCell, int]) -> None:
    """An answer that is still missing is the first unknown cell of its kind after its question."""
    taken, previous = set(found.values()), -1
    for original in notebook.cells:
        index = previous + 1
        while original.solution and original not in found and index < len(cells) and index not in taken:
            if cells[index].kind == original.cell.kind:
                found[original] = index
                taken.add(index)
            index += 1
        previous = found.get(original, previous)


def _placed(original: SourceCell, cell: Cell | None, elsewhere: bool) -> RestoredCell:
    """`elsewhere` says that the answer could be in a cell of the student's own, so that a person has to look."""
    if not original.solution:
        return RestoredCell(original.cell.kind, original.cell.source, original, cell)
    if cell is None:
        note = "This cell is not in the submission."
        text = f"# {note}" if original.cell.kind == "code" else f"*{note}*"
        return RestoredCell(original.cell.kind, text, original, runs=False, unanswered=not elsewhere)
    unanswered = original.grade and not elsewhere and untouched(original, cell)
    return RestoredCell(original.cell.kind, cell.source, original, cell, unanswered=unanswered)


def _misplaced(cells: list[Cell], original_at: dict[int, SourceCell], added: set[int], place: int) -> list[Cell]:
    """The student's own prose between the answers on either side of this place, or failing that, further down."""
    answers = [index for index, original in original_at.items() if original.solution or original.task]
    start = max((index for index in answers if index < place), default=-1)
    end = min((index for index in answers if index > place), default=len(cells))

    def is_prose(index: int) -> bool:
        cell, original = cells[index], original_at.get(index)
        if original:
            is_text = original.cell.kind != "code" and not original.solution and not untouched(original, cell)
            return is_text and not set(cell.source.split()) <= set(original.given.split())
        return index in added and (cell.kind != "code" or cell.source.lstrip().startswith(("#", '"', "'")))

    near = [cells[index] for index in range(start + 1, end) if is_prose(index)]
    # A cell right below another written answer is part of that one.
    spoken_for = {index + 1 for index in answers if original_at[index].is_manual}
    return near or [
        cells[index] for index in sorted(added - spoken_for) if index > place and cells[index].kind != "code"
    ]


def _found_elsewhere(answer: RestoredCell, prose: list[Cell]) -> None:
    """Leave it to a person, who sees the text where the answer should have been."""
    answer.unanswered = False
    if answer.kind != "code":
        found = (f"*Not in the answer's cell, but in cell {cell.number}:*\n\n{cell.source}" for cell in prose)
        answer.source, answer.own = "\n\n".join(found), prose[0]


def restore(notebook: SourceNotebook, cells: list[Cell]) -> list[RestoredCell]:
    """The student's cells in their order, with every role of the source among them exactly once."""
    found = recognise(notebook, cells)
    _by_position(notebook, cells, found)
    original_at = {index: original for original, index in found.items()}
    by_id = {original.id: original for original in notebook.roles}

    def is_copy(cell: Cell) -> bool:
        original = by_id.get(role_of(cell).get("grade_id", ""))
        return original is not None and untouched(original, cell)

    added = {i for i, cell in enumerate(cells) if i not in original_at and cell.source.strip() and not is_copy(cell)}
    put_back: dict[int, list[RestoredCell]] = defaultdict(list)
    after = -1
    for original in notebook.cells:
        after = max(after, found.get(original, -1))
        if original.id and original not in found:
            # A test goes after the student's own cells there, since they may hold what it tests.
            while original.grade and after + 1 < len(cells) and after + 1 not in original_at:
                after += 1
            is_script = any(cell.number == 0 for cell in cells)  # A .py file is the single cell 0.
            elsewhere = is_script or any(cells[index].kind == original.cell.kind for index in added)
            put_back[after].append(_placed(original, None, elsewhere))
    restored = put_back[-1]
    for index, cell in enumerate(cells):
        if index in original_at and original_at[index].id:
            restored.append(_placed(original_at[index], cell, index + 1 in added))
        else:
            restored.append(RestoredCell(cell.kind, cell.source, own=cell, runs=not is_copy(cell)))
        restored += put_back[index]
    for answer in restored:
        if answer.unanswered and answer.original and answer.original.is_manual:
            earlier = notebook.cells[: notebook.cells.index(answer.original) + 1]
            place = next((found[original] for original in reversed(earlier) if original in found), -1)
            if prose := _misplaced(cells, original_at, added, place):
                _found_elsewhere(answer, prose)
    return restored
