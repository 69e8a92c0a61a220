"""One table into which the answers on printed papers are typed. Each row is then graded as a script would be."""

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from chainrule.errors import UserError
from chainrule.exams.paper import LETTERS, Function, Numbers, Paper, Problem, Question, latest_papers
from chainrule.files import write_whole
from chainrule.report.table import csv_text
from chainrule.tables import Row, Table, number, read_table

_NO_ANSWER = ("", "-", "–", "?")
_ABOUT_THE_STUDENT = ("id", "name", "paper")


def _is_blank(path: Path) -> bool:
    try:
        table = read_table(path, "id")
    except UserError:
        return False
    return tuple(table.header[:3]) == _ABOUT_THE_STUDENT and not any(any(row.cells[3:]) for row in table.rows)


def write_blank_sheet(folder: Path, papers: list[Paper]) -> Path:
    """Never over one that has been typed in."""
    paths = (folder / f"answers{f'-{serial}' if serial > 1 else ''}.csv" for serial in count(1))
    path = next(path for path in paths if not path.exists() or _is_blank(path))
    names = list(dict.fromkeys(name for paper in papers for name in paper.names))
    # With a word before it, a spreadsheet cannot take a code for a number.
    rows = ([paper.student, paper.name, f"paper {paper.code}", *[""] * len(names)] for paper in papers)
    write_whole(path, "\N{BYTE ORDER MARK}" + csv_text([[*_ABOUT_THE_STUDENT, *names], *rows]))
    return path


def _value(word: str) -> float | None:
    top, bar, bottom = word.partition("/")
    above, below = number(top), number(bottom) if bar else 1
    return above / below if above is not None and below else None


def _numbers(text: str, size: int | None) -> list[float] | None:
    """A comma separates numbers, unless only a decimal comma makes them `size` many."""
    words = [word for piece in re.split(r"[\s;|\[\]()xX×]+", text.lstrip("'")) if (word := piece.strip(","))]
    if len(words) != size:
        words = [piece for word in words for piece in word.split(",")]
    values = [value for word in words if (value := _value(word)) is not None]
    return values if values and len(values) == len(words) else None


def _statement(problem: Problem | Question, name: str, text: str) -> str:
    """Raises ValueError, with what the cell should hold."""
    if text in _NO_ANSWER:
        return f"{name} = ..."
    if isinstance(problem, Function):
        formula = text.removeprefix("'").replace("^", "**")
        is_code = re.search(r"(?m)^def ", text)
        return text if is_code else f"def {name}({', '.join(problem.arguments)}): return ({formula})"
    if isinstance(problem, Numbers):
        values = _numbers(text, next(len(part.steps) for part in problem.parts if part.name == name))
    elif problem.form == "choice":
        if (letter := text.strip("(). ").upper()) not in list(LETTERS):
            raise ValueError(f"one of the letters {', '.join(LETTERS)}")
        return f"{name} = {letter!r}"
    else:
        values = _numbers(text, len(problem.answer) if problem.form == "numbers" else None)
        if problem.form == "shape" and not (values and all(value >= 0 and value.is_integer() for value in values)):
            raise ValueError("a shape, such as 2x3")
    if values is None:
        raise ValueError("numbers, such as [-1 0.5]")
    return f"{name} = {values}"


def _paper(table: Table, row: Row, by_code: dict[str, Paper], latest: dict[str, Paper]) -> tuple[str, Paper | None]:
    """The student, and the paper that the row names."""
    id, code = row[table.require("id")], row[table.column("paper")].removeprefix("paper").strip()
    if code and code not in by_code:
        raise table.error(row, f"no paper {code} was issued for this exam. Is this the sheet of another?")
    paper = by_code.get(code)
    # A spreadsheet drops the zeros before an id, and rounds a long one.
    if paper and id != paper.student and (id.lstrip("0'") in ("", paper.student.lstrip("0")) or "E+" in id):
        return paper.student, paper
    if id.casefold() not in latest:
        raise table.error(row, f"no paper was issued to {id!r}.")
    return latest[id.casefold()].student, paper


def typed_scripts(path: Path, papers: list[Paper], strict: bool = True) -> Iterator[tuple[str, str]]:
    """Each student who has anything typed in, and their answers as Python.

    Unless `strict`, a bad row only changes its own student's work, so that it cannot hide a change to another's.
    """
    table = read_table(path, "id")
    by_code, latest = {paper.code: paper for paper in papers}, latest_papers(papers)
    columns = {name: table.column(name) for name in {name for paper in papers for name in paper.names}}
    lines: dict[str, int] = {}
    for row in (row for row in table.rows if any(row[column] for column in columns.values())):
        try:
            student, named = _paper(table, row, by_code, latest)
        except UserError:
            if strict:
                raise
            continue
        if (first := lines.setdefault(student, row.line)) != row.line and strict:
            raise table.error(row, f"{student} also has answers on line {first}.")
        script = [f"# paper {named.code}" if named else "", "import numpy as np"]
        for problem in (named or latest[student.casefold()]).problems:
            script += ["from numpy import *"] if isinstance(problem, Function) else []
            for name in problem.names:
                try:
                    script.append(_statement(problem, name, text := row[table.require(name)]))
                except ValueError as error:
                    if not strict:
                        script.append(repr(text))
                        continue
                    advice = "A spreadsheet may have changed it. For an answer that cannot be read, type a dash."
                    raise table.error(row, f"{name} is {text!r}, and should be {error}. {advice}") from None
        yield student, "\n".join(script) + "\n"
    if not lines:
        raise UserError(f"{path} has no answers typed in, under headings such as {papers[-1].names[0]}.")
