"""The term's gradebook as a page and as CSV."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from chainrule.grading.final import GradeStatus
from chainrule.grading.term import Absence, Term, TermStudent
from chainrule.report.html import template
from chainrule.report.overview import distribution
from chainrule.report.table import csv_text

_TASKS = {
    GradeStatus.NOT_GRADED: "`chainrule grade {}`, and mark by hand what it cannot read",
    GradeStatus.NEEDS_MARKING: "`chainrule mark {}`",
    GradeStatus.NEEDS_TIME: "write their timestamp.txt, or pass `--no-late-penalty`",
    GradeStatus.DRAFT: "have them hand it in, or pass `--drafts`",
    Absence.NOT_COLLECTED: "settle who is who in the roster, and run `chainrule collect {}` again",
}


@dataclass(frozen=True)
class Task:
    assignment: str
    status: str
    advice: str
    students: list[TermStudent]


@dataclass(frozen=True)
class LastingMistake:
    id: str
    example: str
    students: list[TermStudent]
    """Those who made it in more than one assignment."""
    counts: Counter[str]
    """How many of the whole class made it, by assignment."""


def tasks(term: Term) -> Iterator[Task]:
    for id in term.assignments:
        for status, advice in _TASKS.items():
            if students := [student for student in term.students if student.grades[id].status is status]:
                yield Task(id, status, advice.format(id), students)


def behind(term: Term) -> list[tuple[TermStudent, str]]:
    """The lowest first."""
    found = [(student, text) for student in term.students if (text := " ".join(term.concerns(student)))]
    return sorted(found, key=lambda pair: term.so_far(pair[0]) or 0)


def _lasting(term: Term) -> list[LastingMistake]:
    repeaters = defaultdict(list)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for student in term.students:
        for mistake, assignments in student.mistakes.items():
            counts[mistake].update(assignments)
            if len(assignments) > 1:
                repeaters[mistake].append(student)
    found = [
        LastingMistake(id, term.messages[id].most_common(1)[0][0], who, counts[id]) for id, who in repeaters.items()
    ]
    return sorted(found, key=lambda mistake: -len(mistake.students))


def _percent(share: float | None) -> float | None:
    return None if share is None else round(100 * share, 2)


def term_csv(term: Term) -> str:
    """In percent. A grade that is not settled is a word."""
    groups = term.groups if len(term.groups) > 1 else []
    header = ["student", "name", "status", "total", "so_far", *(f"{group.name}_so_far" for group in groups)]
    rows: list[list[object]] = [[*header, *term.assignments, "missing", "concerns"]]
    for student in term.students:
        total, shares = term.total(student), student.shares
        totals = map(_percent, (total, term.so_far(student), *(group.share(shares) for group in groups)))
        grades = [grade.status if grade.share is None else _percent(grade.share) for grade in student.grades.values()]
        missing = " ".join(id for id, grade in student.grades.items() if grade.status is Absence.MISSING)
        status, concerns = "not final" if total is None else "final", " ".join(term.concerns(student))
        rows.append([student.id, student.name, status, *totals, *grades, missing, concerns])
    return csv_text(rows)


def term_page(term: Term, title: str, results_url: str) -> str:
    """`results_url` leads from the page to the course's graded/."""
    spread = {}
    for id in term.assignments:
        grades = [student.grades[id] for student in term.students]
        if shares := [grade.share for grade in grades if grade.status is GradeStatus.FINAL and grade.share is not None]:
            spread[id] = len(shares), np.percentile(np.clip(shares, 0, 1) * 100, [10, 25, 50, 75, 90]).round(1).tolist()
    return template("term.html").render(
        term=term,
        title=title,
        Absence=Absence,
        results_url=results_url,
        bins=distribution(share for share in map(term.so_far, term.students) if share is not None),
        finals=sum(term.total(student) is not None for student in term.students),
        spread=spread,
        tasks=list(tasks(term)),
        behind=behind(term),
        lasting=_lasting(term),
    )
