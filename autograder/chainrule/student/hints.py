"""Handing out an exercise's hints one at a time."""

from contextlib import suppress

import msgspec

from chainrule.course import Assignment
from chainrule.files import write_whole
from chainrule.suite.declare import Exercise


class _Seen(msgspec.Struct):
    version: int = 1
    counts: dict[str, int] = {}


def next_hints(assignment: Assignment, exercise: Exercise) -> list[str]:
    """The hints seen so far, and one more. A folder that cannot keep count gives them all."""
    path, seen = assignment.folder / ".hints.json", _Seen()
    with suppress(OSError, msgspec.DecodeError):
        seen = msgspec.json.decode(path.read_bytes(), type=_Seen)
    count = seen.counts[exercise.name] = max(seen.counts.get(exercise.name, 0), 0) + 1
    try:
        write_whole(path, msgspec.json.encode(seen))
    except OSError:
        return list(exercise.hints)
    return list(exercise.hints[:count])


def hints_text(exercise: Exercise, hints: list[str], how_to_ask: str) -> str:
    left = len(exercise.hints) - len(hints)
    last_line = f"{how_to_ask} for the next ({left} left)." if left else "That is the last hint."
    return "\n".join([*(f"  {number}. {hint}" for number, hint in enumerate(hints, 1)), last_line])
