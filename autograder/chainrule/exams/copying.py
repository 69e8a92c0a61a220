"""Answers that are wrong on a student's own paper, and right on a classmate's.

In a class of hundreds, an honest slip often lands on somebody's number. So this asks for more than one slip can give.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from chainrule.exams.following import mark_numbers, tolerance
from chainrule.exams.formula import number
from chainrule.exams.paper import Function, Numbers, Paper, Problem, Question
from chainrule.exams.scoring import Script
from chainrule.suite.compare import close

# Variants that differ in fewer picks can be a misread constant or two apart.
_MIN_PICKS_APART = 3
_MIN_UNEXPLAINED_PARTS = 2
_MIN_UNEXPLAINED_NUMBERS = 4
_MIN_SHARE_OF_PARTS = 0.7


@dataclass(frozen=True)
class Fit:
    problem: int
    """Its index in the paper."""
    students: list[str]
    evidence: str


def _kind(problem: Problem) -> tuple[str, int]:
    return problem.family, problem.flat().size


class Classmates:
    def __init__(self, papers: list[Paper]) -> None:
        self._variants: dict[tuple[str, int], list[tuple[str, Problem]]] = defaultdict(list)
        for paper in papers:
            for problem in paper.problems:
                if not isinstance(problem, Question):
                    self._variants[_kind(problem)].append((paper.student, problem))
        self._keys = {kind: np.array([drawn.flat() for _, drawn in found]) for kind, found in self._variants.items()}

    def fits(self, script: Script) -> list[Fit]:
        fits = []
        for index, problem in enumerate(script.paper.problems):
            if isinstance(problem, Question):
                continue
            if isinstance(problem, Function):
                rows, evidence = self._function(problem, script.outputs(problem))
            else:
                rows, evidence = self._numbers(problem, script.written(problem))
            students = [
                student
                for student, other in (self._variants[_kind(problem)][row] for row in np.flatnonzero(rows))
                if student.casefold() != script.paper.student.casefold()
                and sum(a != b for a, b in zip_longest(problem.picks, other.picks)) >= _MIN_PICKS_APART
            ]
            if students:
                fits.append(Fit(index, list(dict.fromkeys(students)), evidence))
        return fits

    def _function(self, problem: Function, outputs: np.ndarray | None) -> tuple[np.ndarray, str]:
        keys = self._keys[_kind(problem)]
        if outputs is None or outputs.size != keys.shape[1] or not np.isfinite(outputs).all():
            return np.zeros(0), ""
        rows = np.asarray(close(keys, outputs).all(axis=1))
        return rows, f"`{problem.name}` matches in all {outputs.size} test values"

    def _numbers(self, problem: Numbers, written: dict[str, np.ndarray]) -> tuple[np.ndarray, str]:
        marks = mark_numbers(problem, written)
        # Neither a consequence of an earlier slip, nor a known mistake.
        unexplained = [name for name, mark in marks.items() if mark.share == 0 and mark.cause is None]
        if len(unexplained) < _MIN_UNEXPLAINED_PARTS:
            return np.zeros(0), ""
        keys, start, fitting = self._keys[_kind(problem)], 0, {}
        for part in problem.parts:
            theirs, start = keys[:, start : start + len(part.steps)], start + len(part.steps)
            if part.name in written:
                # The classmate may have rounded along the way.
                fitting[part.name] = (np.abs(theirs - written[part.name].ravel()) <= 5 * tolerance(problem)).all(axis=1)
        rows = (
            (np.mean(list(fitting.values()), axis=0) >= _MIN_SHARE_OF_PARTS)
            & (np.sum([fitting[name] for name in unexplained], axis=0) >= _MIN_UNEXPLAINED_PARTS)
            & (np.sum([fitting[name] * written[name].size for name in unexplained], axis=0) >= _MIN_UNEXPLAINED_NUMBERS)
        )
        if not rows.any():
            return rows, ""
        matching = [name for name, fit in fitting.items() if fit[rows.argmax()]]
        example = next(name for name in matching if name in unexplained)
        values = ", ".join(number(value, 4) for value in written[example].flat)
        return rows, f"{len(matching)} of {len(fitting)} answers match, such as `{example}` = {values}"
