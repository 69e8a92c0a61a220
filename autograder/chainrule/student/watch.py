"""Noticing that work has been saved."""

from collections.abc import Iterator
from pathlib import Path

from watchfiles import watch

from chainrule.errors import Unreadable
from chainrule.submission.find import files_of


def saves(path: Path) -> Iterator[None]:
    """Yields at once, and after each save of work or of a helper module."""
    # The folder, since editors save by replacing the file.
    folder = path if path.is_dir() else path.parent
    if not folder.is_dir():
        raise Unreadable(f"{path} does not exist.")

    def state() -> dict[Path, int]:
        files = files_of(folder) if folder == path else [*folder.iterdir()]
        return {file: file.stat().st_mtime_ns for file in files if file.suffix in (".ipynb", ".py", ".npz")}

    seen: dict[Path, int] | None = None
    now: dict[Path, int] | None
    # Waking now and then also catches saves on network drives, which send no events.
    events = watch(folder, step=15, debounce=200, rust_timeout=500, yield_on_timeout=True, recursive=folder == path)
    while True:
        try:
            now = state()
        except FileNotFoundError:  # In the middle of a save.
            now = seen
        if now != seen:
            seen = now
            yield
        next(events)
