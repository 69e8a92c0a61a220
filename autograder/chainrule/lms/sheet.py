"""Filling in a gradebook file that the instructor downloaded."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from chainrule.errors import UserError
from chainrule.lms.adapters import writer_of
from chainrule.lms.match import match
from chainrule.lms.people import LmsIdentity
from chainrule.lms.roster import people_in, read_class_table
from chainrule.tables import Row, Table, heading_key, number

_EXCUSED = {"ex", "excused", "exempt", "exempted", "na"}


@dataclass(frozen=True)
class SheetGrade:
    student: str
    identity: LmsIdentity
    score: float | None
    """None unless it is final."""
    status: str
    """Shown as the reason why there is no score."""
    feedback: str = ""
    """In HTML, for a sheet that has a column for it."""


@dataclass(frozen=True)
class SheetColumn:
    assignment: str
    max_score: float
    students: list[SheetGrade]
    """Those who handed something in."""
    title: str | None = None
    """The column's, where it is not named after the assignment."""


@dataclass(frozen=True)
class FilledSheet:
    content: bytes
    lines: list[str]
    unplaced: list[str]
    """The work that has no row of its own. `lines` has it too."""


def filled_suffix(path: Path) -> str:
    """What the name of a filled copy ends in."""
    return ".xlsx" if path.suffix.lower() == ".xlsx" else ".csv"


def fill_sheet(path: Path, columns: Sequence[SheetColumn], scale: bool = True, drafts: bool = False) -> FilledSheet:
    """Without `drafts`, a row that the sheet itself calls a draft is left as it is."""
    sheet, lines, unplaced = Sheet(read_class_table(path)), [], []
    for column in columns:
        done, lost = sheet.fill(column, scale, drafts)
        lines += done + [f"  Has no row: {work}." for work in lost]
        unplaced += lost
    return FilledSheet(sheet.table.saved_with(sheet.changes), lines, unplaced)


def points_text(points: float, decimal: str = ".") -> str:
    """To two places, which is what an LMS keeps."""
    return f"{points:.2f}".rstrip("0").rstrip(".").replace(".", decimal)


class Sheet:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.changes: dict[int, dict[int, str]] = {}
        self._taken: set[int] = set()
        self._lms, self._people = writer_of(table), people_in(table)
        found = (re.fullmatch(self._lms.grade_heading, heading, re.S | re.I) for heading in table.header)
        self._headings = {column: parts.groupdict() for column, parts in enumerate(found) if parts}

    def _column(self, assignment: str, wanted: str | None) -> int:
        header, titles = self.table.header, {column: parts["title"] for column, parts in self._headings.items()}
        if wanted := wanted or self._lms.only_title(self.table):
            found = [column for column, text in enumerate(header) if text == wanted.strip()]
            found = found or [column for column, title in titles.items() if heading_key(title) == heading_key(wanted)]
        else:
            found = [column for column, title in titles.items() if _is_title_of(assignment, title)]
        if len(found) != 1:
            choices = "".join(f"\n  {header[column]}" for column in found or titles)
            problem = f"{'several columns' if found else 'no column'} for {wanted or assignment!r}"
            advice = f"Name one with --column:{choices}" if choices else "Create the assignment in the LMS first."
            raise UserError(f"{self.table.path} has {problem}. {advice}")
        if found[0] in self._taken:
            raise UserError(f"Two assignments would go into the column {header[found[0]]!r}.")
        self._taken.add(found[0])
        return found[0]

    def _maximum(self, column: int, row: Row, decimal: str) -> float | None:
        stated = self._headings.get(column, {}).get("maximum") or self._lms.maximum(self.table, column, row)
        if stated is None:
            return None
        # A heading can say 1,000 for a thousand. The mark that is not the file's decimal one can only group digits.
        grouping = "," if decimal == "." else "."
        if re.fullmatch(rf"[1-9]\d{{0,2}}([{grouping}]\d{{3}})+([{decimal}]\d+)?", stated):
            stated = stated.replace(grouping, "")
        if number(stated) is None:
            raise self.table.error(row, f"the maximum grade, {stated!r}, is no number. Mend it, or pass --no-scale.")
        return number(stated)

    def _decimal(self) -> str:
        """The mark that the file's own numbers have."""
        cells = (cell for row in self.table.rows for cell in row.cells)
        marks = Counter(found[1] for cell in cells if (found := re.fullmatch(r"\d+([.,])\d+", cell)))
        return marks.most_common(1)[0][0] if marks else "," if self.table.separator == ";" else "."

    def _check_assignment(self, grades: SheetColumn) -> None:
        listed = {person.key for _, person in self._people if person.key}
        keys = {grade.identity.key for grade in grades.students if grade.identity.lms == self._lms.name.lower()}
        if self._lms.renumbers and listed and keys and keys.isdisjoint(listed):
            raise UserError(f"{self.table.path} is another assignment's worksheet: no participant number is the same.")

    def _put_feedback(self, row: Row, html: str) -> None:
        """A character that the file's encoding lacks, such as ∂ in Windows-1252, goes in as HTML's code for it."""
        html = html.encode(self.table.encoding, "xmlcharrefreplace").decode(self.table.encoding)
        self.changes.setdefault(row.line, {}).update(self._lms.feedback_cells(self.table, html))

    def fill(self, grades: SheetColumn, scale: bool, drafts: bool) -> tuple[list[str], list[str]]:
        """Returns what was done, and the work that has no row of its own."""
        self._check_assignment(grades)
        column, decimal = self._column(grades.assignment, grades.title), self._decimal()
        matches = match([grade.identity for grade in grades.students], [person for _, person in self._people])
        owners = {matches.found[grade.identity]: grade for grade in grades.students if grade.identity in matches.found}
        filled, replaced, maxima = 0, 0, set()
        left: dict[str, list[str]] = {}
        for index, (row, person) in enumerate(self._people):
            grade = owners.get(index)
            if heading_key(row[column]) in _EXCUSED or self._lms.is_locked(self.table, row):
                reason = "excused or locked"
            elif grade is None:
                reason = "not matched" if index in matches.doubtful else "not submitted"
            elif grade.score is None or (person.draft and not drafts):
                reason = grade.status if grade.score is None else "draft"
            else:
                maximum = self._maximum(column, row, decimal) if scale and grades.max_score else grades.max_score
                text = points_text(grade.score * (maximum / grades.max_score if maximum else 1), decimal)
                if number(row[column]) != number(text):
                    self.changes.setdefault(row.line, {})[column] = text
                    replaced += number(row[column]) is not None
                if grade.feedback:
                    self._put_feedback(row, grade.feedback)
                filled += 1
                maxima.add(maximum)
                continue
            left.setdefault(reason, []).append(grade.student if grade else person.id or person.name)
        lines = [f"{grades.assignment}: {filled} grades in the column {self.table.header[column]!r}."]
        for maximum in maxima - {grades.max_score}:
            lines.append(
                f"  Scaled from {grades.max_score:g} points to the column's {maximum:g}."
                if maximum
                else f"  The file states no maximum for this column, so these are points out of {grades.max_score:g}. "
                "Check that the LMS has the same maximum."
            )
        if replaced:
            lines.append(f"  {replaced} of them replace another grade.")
        lines += [f"  Left as they were, {reason} ({len(ids)}): {', '.join(ids)}" for reason, ids in left.items()]
        lost = [grade for grade in grades.students if grade.identity in matches.missed]
        return lines, [f"{grade.student} {matches.missed[grade.identity]}" for grade in lost]


def _is_title_of(assignment: str, title: str) -> bool:
    """For 05-backprop: "Backprop", or any title with both 5 and backprop among its words."""

    def words(text: str) -> set[str]:
        return {word.lstrip("0") for word in re.findall(r"\d+|[^\W\d_]+", text.casefold())}

    return words(assignment) <= words(title) or heading_key(title) == heading_key(assignment).lstrip("0123456789")
