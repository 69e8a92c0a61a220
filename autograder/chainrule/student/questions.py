"""The written questions that a student has not answered yet."""

import re
from collections.abc import Iterable

from chainrule.submission.cells import Cell

_PLACEHOLDER = "YOUR ANSWER HERE"


def blank_questions(cells: Iterable[Cell]) -> int:
    count = 0
    for cell in cells:
        if cell.kind == "code":  # A plain module has its text as comments.
            count += len(re.findall(rf"(?m)^# {_PLACEHOLDER}\s*(?=^# %%|\Z)", cell.source))
        elif (text := cell.source.strip()) == _PLACEHOLDER or (not text and "question" in cell.metadata):
            count += 1
    return count


def reminder(count: int) -> str:
    questions = "1 written question is" if count == 1 else f"{count} written questions are"
    return f"{questions} still blank in the saved file. Look for {_PLACEHOLDER}."
