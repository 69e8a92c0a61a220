"""Results as plain text. Marks and words carry the meaning; colour only repeats it."""

import os
import re
import sys
from typing import TextIO

from chainrule.result import ExerciseResult, Result

MARKS = {"passed": "✓", "failed": "✗", "not_started": "○", "blocked": "…", "not_graded": "?"}
_ASCII = str.maketrans({"✓": "+", "✗": "x", "○": "o", "…": "~", "∂": "d", "·": "*", "−": "-", "×": "x"})
_COLOURS = {"passed": 32, "failed": 31, "not_started": 2, "blocked": 33, "not_graded": 33}
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def inert(text: str) -> str:
    """Text from a student, without the control codes that a terminal would obey."""
    return _CONTROLS.sub("?", text)


def points(result: ExerciseResult | Result) -> str:
    return f"{'-' if result.score is None else format(result.score, 'g')}/{result.max_score:g}"


def exercise_text(result: ExerciseResult, width: int = 0, colour: bool = False) -> str:
    title = f"{MARKS[result.status]} {result.name:<{width}}   {points(result)}"
    if colour:
        title = f"\x1b[{_COLOURS[result.status]}m{title}\x1b[0m"
    if result.blank:
        return f"{title}   not started"
    body = inert("\n".join(filter(None, [result.message, *result.advice])))
    return "\n".join([title, *(f"  {line}" for line in body.splitlines())])


def result_text(title: str, result: Result, colour: bool = False) -> str:
    if not result.exercises:
        return inert(f"{title}: not graded. {result.message}")
    width = max(len(item.name) for item in result.exercises)
    passed = sum(item.status == "passed" for item in result.exercises)
    return "\n".join(
        [
            inert(f"{title}: {result.file}"),
            "",
            *(exercise_text(item, width, colour) for item in result.exercises),
            "",
            *(inert(flag.text) for flag in result.flags),
            f"{points(result)} points, {passed} of {len(result.exercises)} exercises pass",
        ]
    )


def has_colour(stream: TextIO) -> bool:
    if sys.platform == "win32":
        from colorama import just_fix_windows_console

        just_fix_windows_console()  # Its console would otherwise print the codes.
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def emit(text: str, stream: TextIO) -> None:
    print(text if "utf" in (stream.encoding or "utf").lower() else text.translate(_ASCII), file=stream)
