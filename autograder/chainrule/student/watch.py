"""Noticing that work has been saved, or that a key has been pressed."""

import sys
from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path

from watchfiles import watch

from chainrule.errors import Unreadable
from chainrule.student.locate import open_own_work
from chainrule.submission.find import files_of

SAVED = "saved"
_TICK_MS, _TICKS_PER_LOOK = 50, 10


def events(path: Path, with_keys: bool) -> Iterator[str]:
    """`SAVED` at once and after each save of work or of a helper module, and each key that is pressed."""
    if not path.exists() and not path.suffix:  # An assignment's id.
        with open_own_work(path) as (_, work):
            path = work.folder or path
    # The folder, since editors save by replacing the file.
    folder = path if path.is_dir() else path.parent
    if not folder.is_dir():
        raise Unreadable(f"{path} does not exist.")

    def state() -> dict[Path, int] | None:
        try:
            files = files_of(folder) if folder == path else [*folder.iterdir()]
            return {file: file.stat().st_mtime_ns for file in files if file.suffix in (".ipynb", ".py", ".npz")}
        except FileNotFoundError:  # In the middle of a save.
            return None

    keyboard = None
    if with_keys:
        from prompt_toolkit.input import create_input

        keyboard = create_input(sys.stdin)
    seen = None
    ticks = watch(folder, step=15, debounce=200, rust_timeout=_TICK_MS, yield_on_timeout=True, recursive=folder == path)
    with closing(ticks):
        while not (keyboard and keyboard.closed):
            if (now := state()) not in (None, seen):
                seen = now
                yield SAVED
            keys: list[str] = []
            # Raw only while waiting, so that Ctrl-C still stops a check that hangs.
            with keyboard.raw_mode() if keyboard else nullcontext():
                # Looking now and then also catches saves on network drives, which send no events.
                for _ in range(_TICKS_PER_LOOK):
                    if next(ticks) or (keyboard and (keys := [press.data for press in keyboard.read_keys()])):
                        break
            yield from keys
