"""Results as CSV."""

import csv
import io
from collections.abc import Iterable

from chainrule.result import Results


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:g}"
    # A spreadsheet would run text that starts like a formula.
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def scores_csv(results: Results) -> str:
    """One row per student and one column per exercise. Work that was not graded has blanks, not zeros."""
    names = list(dict.fromkeys(exercise.name for result in results.submissions for exercise in result.exercises))
    rows: list[list[object]] = [["student", "status", "score", "max_score", *names, "file", "notes"]]
    for result in results.submissions:
        scores = {exercise.name: exercise.score for exercise in result.exercises if exercise.status != "not_graded"}
        summary = [result.student, result.status, result.score, result.max_score]
        rows.append([*summary, *map(scores.get, names), result.file, " ".join(result.needs_human)])
    return csv_text(rows)
