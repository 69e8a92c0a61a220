"""A lesson's cells as the course teaches them: with its own points, and with the answers that it leaves out given."""

import re
from collections.abc import Collection

from msgspec.structs import replace

from chainrule.course import Course, Source
from chainrule.course.choices import lesson_settings
from chainrule.course.settings import LessonSettings
from chainrule.gradebook.cells.source import role_of
from chainrule.submission.cells import Cell, read_cells
from chainrule.submission.parse import names_defined_in

_SOLUTION = re.compile(r"^( *)### BEGIN SOLUTION\n(.*?)^ *### END SOLUTION\n?", re.M | re.S)
_NOT_ASKED = "*This course does not ask for an answer to this question.*"


def item_of(cell: Cell) -> str:
    """The name of the test or question that a cell carries the points of, if it does."""
    role = role_of(cell)
    id = role["grade_id"] if role.get("grade") or role.get("task") else ""
    return id.removeprefix("check-").replace("-", ".") if id.startswith("check-") else id


def _with_answers(code: str, names: Collection[str]) -> str:
    def answered(region: re.Match[str]) -> set[str]:
        if not region[1]:
            return set(names_defined_in(region[2]))
        above = re.findall(r"(?m)^(class|def|    def) (\w+)", code[: region.start()])
        kind, owner = next(((kind, name) for kind, name in reversed(above) if kind != "    def"), ("", ""))
        return {f"{owner}.{above[-1][1]}", owner} if kind == "class" else {owner}

    return _SOLUTION.sub(lambda region: region[0] if answered(region).isdisjoint(names) else region[2], code).rstrip()


def chosen_cells(cells: list[Cell], settings: LessonSettings) -> list[Cell]:
    """Each keeps its number."""
    chosen = []
    for cell in cells:
        item, role = item_of(cell), role_of(cell)
        if item in settings.leave_out:
            if role.get("solution") or role.get("task"):
                chosen.append(replace(cell, kind="markdown", source=_NOT_ASKED, metadata={}))
        elif item in settings.points:
            chosen.append(replace(cell, metadata={"nbgrader": role | {"points": settings.points[item]}}))
        elif settings.leave_out and cell.kind == "code" and role.get("solution"):
            code = _with_answers(cell.source, settings.leave_out)
            chosen.append(replace(cell, source=code, metadata=cell.metadata if _SOLUTION.search(code) else {}))
        else:
            chosen.append(cell)
    return chosen


def taught_cells(course: Course, source: Source) -> list[Cell]:
    return chosen_cells(read_cells(source.notebook), lesson_settings(course, source.id))
