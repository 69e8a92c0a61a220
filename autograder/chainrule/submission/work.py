"""The file that is to be judged, out of all that a student handed in."""

from dataclasses import dataclass
from pathlib import Path

from chainrule.submission.program import Program


@dataclass(frozen=True)
class Work:
    file: str
    """The name to show, within the submission."""
    program: Program
    folder: Path | None = None
    """Holds the student's helper modules and data, if the work came with any."""
    flags: tuple[str, ...] = ()
