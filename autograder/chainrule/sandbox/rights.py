"""What a worker may do beyond the strict rules of lessons and exams."""

from pathlib import Path

from msgspec import Struct

SCRATCH_MB = 1024


class WideRights(Struct, frozen=True):
    """An nbgrader assignment's: child processes, file locks, and shared folders. All paths are absolute."""

    workplace: str = "/work"
    """Where nbgrader would run the notebook. The scratch folder mirrors it, so that relative paths lead as far."""
    neighbours: tuple[str, ...] = ()
    """Linked into that mirror. A link gives no right to read."""
    readable: tuple[str, ...] = ()
    scratch_mb: int = SCRATCH_MB


def mirrored(scratch: Path, path: str) -> Path:
    return scratch.joinpath("root", *Path(path).parts[1:])
