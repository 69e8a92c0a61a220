"""Known wrong answers. They stay in the course directory, and only their fingerprints are released."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from chainrule.course import Source
from chainrule.suite.reference import load_private


@dataclass(frozen=True)
class Mistake:
    exercise: str
    id: str
    message: str
    answer: Any


def mistake(exercise: str, id: str | None = None) -> Callable[[Callable[..., Any]], Mistake]:
    """Declare a wrong function. Its docstring is the student's message, and its name is the default id."""

    def declare(function: Callable[..., Any]) -> Mistake:
        message = " ".join((inspect.getdoc(function) or "").split())
        return Mistake(exercise, id or function.__name__.replace("_", "-"), message, function)

    return declare


def load_mistakes(source: Source) -> list[Mistake]:
    """Those in private/mistakes.py: its variables, and the items of its lists."""
    values = load_private(source, "mistakes").values()
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return [item for item in items if isinstance(item, Mistake)]
