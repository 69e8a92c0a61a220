"""Filling in a gradebook file that the instructor downloaded."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from chainrule.errors import UserError
from chainrule.lms.download import LmsIdentity
from chainrule.lms.match import match
from chainrule.lms.roster import lms_of, people_in, read_class_table
from chainrule.tables import Row, Table, heading_key, number

# The heading of a column that takes grades: its title, and its maximum if it states one.
_HEADINGS = {
    "canvas": r"(?P<title>.*) \(\d+\)",
    "blackboard": r"(?P<title>.*?) *\[\D*(?P<most>\d[\d.,]*)[^\]]*\] *\|\d+",
    "brightspace": r"(?P<title>.*?) Points Grade(?: <(?:.*?Max ?Points: ?(?P<most>[\d.,]+))?.*>)?",
}
_EXCUSED = {"ex", "excused", "exempt", "exempted", "na"}


@dataclass(frozen=True)
class SheetGrade:
    student: str
    identity: LmsIdentity
    score: float | None
    """None unless it is final."""
    status: str
    """Shown as the reason why there is no score."""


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


def fill_sheet(path: Path, columns: Sequence[SheetColumn], scale: bool = True) -> FilledSheet:
    sheet, lines, unplaced = Sheet(read_class_table(path)), [], []
    for column in columns:
        done, lost = sheet.fill(column, scale)
        lines += done + [f"  Has no row: {work}." for work in lost]
        unplaced += lost
    return FilledSheet(sheet.table.saved_with(sheet.changes), lines, unplaced)


def points_text(points: float, decimal: str = ".") -> str:
    """To two places, which is what an LMS keeps."""
    return f"{points:.2f}".rstrip("0").rstrip(".").replace(".", decimal)


@dataclass
class Sheet:
    table: Table
    changes: dict[int, dict[int, str]] = field(default_factory=dict)
    _taken: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._lms = lms_of(self.table)
        self._people = people_in(self.table)
        self._is_worksheet = self._people[0][1].key.startswith("moodle:")
        pattern = _HEADINGS.get(self._lms, "(?P<title>.+)")
        matches = {column: re.fullmatch(pattern, text, re.S | re.I) for column, text in enumerate(self.table.header)}
        self._headings = {column: found.groupdict() for column, found in matches.items() if found}

    def _column(self, assignment: str, wanted: str | None) -> int:
        header, titles = self.table.header, {column: each["title"] for column, each in self._headings.items()}
        if wanted:
            found = [column for column, text in enumerate(header) if text == wanted.strip()]
            found = found or [column for column, title in titles.items() if heading_key(title) == heading_key(wanted)]
        elif self._is_worksheet:
            found = [column for column, title in titles.items() if heading_key(title) == "grade"]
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

    def _maximum(self, column: int, row: Row) -> float | None:
        stated = self._headings.get(column, {}).get("most") or ""
        if self._is_worksheet:
            stated = row[column + 1 if self.table.column("grade") is None else self.table.column("maximum grade")]
        elif self._lms == "canvas":
            above = self.table.rows[: self.table.rows.index(self._people[0][0])]
            stated = next((each[column] for each in above if "pointspossible" in map(heading_key, each.cells)), "")
        if (stated or self._is_worksheet) and number(stated) is None:
            raise self.table.error(row, f"the maximum grade, {stated!r}, is no number. Mend it, or pass --no-scale.")
        return number(stated)

    def _decimal(self) -> str:
        """The mark that the file's own numbers have."""
        cells = (cell for row in self.table.rows for cell in row.cells)
        marks = Counter(found[1] for cell in cells if (found := re.fullmatch(r"\d+([.,])\d+", cell)))
        return marks.most_common(1)[0][0] if marks else "," if self.table.separator == ";" else "."

    def fill(self, grades: SheetColumn, scale: bool) -> tuple[list[str], list[str]]:
        """Returns what was done, and the work that has no row of its own."""
        keys = {each.identity.key for each in grades.students if each.identity.key.startswith("moodle:")}
        if self._is_worksheet and keys and keys.isdisjoint(person.key for _, person in self._people):
            raise UserError(f"{self.table.path} is another assignment's worksheet: no participant number is the same.")
        column, decimal = self._column(grades.assignment, grades.title), self._decimal()
        matches = match([each.identity for each in grades.students], [person for _, person in self._people])
        owners = {matches.found[each.identity]: each for each in grades.students if each.identity in matches.found}
        unlocked = self.table.column("grade can be changed")
        filled, replaced, scales = 0, 0, set()
        left: dict[str, list[str]] = {}
        for index, (row, person) in enumerate(self._people):
            standing = owners.get(index)
            if heading_key(row[column]) in _EXCUSED or heading_key(row[unlocked]) == "no":
                reason = "excused or locked"
            elif standing is None or standing.score is None:
                reason = (
                    standing.status if standing else "not matched" if index in matches.doubtful else "not submitted"
                )
            else:
                most = (scale and grades.max_score and self._maximum(column, row)) or grades.max_score
                text = points_text(standing.score * (most / grades.max_score if most else 1), decimal)
                if number(row[column]) != number(text):
                    self.changes.setdefault(row.line, {})[column] = text
                    replaced += number(row[column]) is not None
                filled += 1
                scales.add(most)
                continue
            left.setdefault(reason, []).append(standing.student if standing else person.id or person.name)
        lines = [f"{grades.assignment}: {filled} grades in the column {self.table.header[column]!r}."]
        lines += [
            f"  Scaled from {grades.max_score:g} points to the column's {most:g}."
            for most in scales - {grades.max_score}
        ]
        lines += [f"  {replaced} of them replace another grade."] * bool(replaced)
        lines += [f"  Left as they were, {reason} ({len(ids)}): {', '.join(ids)}" for reason, ids in left.items()]
        missed = matches.missed
        return lines, [f"{each.student} {missed[each.identity]}" for each in grades.students if each.identity in missed]


def _is_title_of(assignment: str, title: str) -> bool:
    """For 05-backprop: "Backprop", or any title with both 5 and backprop among its words."""

    def words(text: str) -> set[str]:
        return {word.lstrip("0") for word in re.findall(r"\d+|[^\W\d_]+", text.casefold())}

    return words(assignment) <= words(title) or heading_key(title) == heading_key(assignment).lstrip("0123456789")
