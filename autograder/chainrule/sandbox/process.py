"""A running worker, as the trusted side sees it, and the clock that it is held to."""

import shutil
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from chainrule.submission.find import files_of

SHELL_MODULE = "chainrule.sandbox.shell"
TICK = 0.1
MAX_COPIED = 256 << 20


@dataclass(frozen=True)
class Process:
    connection: socket.socket
    pid: int | None
    interrupt: Callable[[], None]
    """Ask it where it is."""
    stop: Callable[[], None]


class Launcher(Protocol):
    def launch(self, folder: Path | None, modules: Sequence[str] = (), may_write: bool = False) -> Process:
        """Start a fresh worker whose current directory holds the files of `folder`.

        It will import `modules`, which are ours to name and slow to load. If it `may_write`, the files are copies.
        """


def copy_files(folder: Path | None, scratch: Path) -> None:
    """Give a worker the helper modules and data of a submission, which itself stays untouched."""
    room = MAX_COPIED
    sizes = {file: file.stat().st_size for file in (files_of(folder) if folder else ()) if file.suffix != ".ipynb"}
    for file in sorted(sizes, key=sizes.__getitem__):
        if (room := room - sizes[file]) >= 0:
            target = scratch / file.relative_to(folder or "")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)


class TimeBudget:
    """Time in which a worker computes or sleeps counts. Time in which it waits for a free core does not."""

    def __init__(self, seconds: float, pid: int | None) -> None:
        self.left = seconds
        self._pid = pid
        self._checked = time.monotonic()
        self._ran: float | None = None

    def _usage(self) -> tuple[bool, float]:
        """Whether the worker is ready to run, and the seconds that it has run for. Linux only."""
        stat = Path(f"/proc/{self._pid}/stat").read_bytes().rpartition(b")")[2].split()
        return stat[0] in b"RD", (int(stat[11]) + int(stat[12])) / 100

    def spent(self) -> bool:
        """Call this at least every `TICK`. A longer gap means that the machine stood still, and is free."""
        now = time.monotonic()
        if now - self._checked < TICK:
            return False
        charge, self._checked = min(now - self._checked, 2 * TICK), now
        try:
            runnable, ran = self._usage()
        except OSError:
            pass
        else:
            computed = 0.0 if self._ran is None else ran - self._ran
            charge, self._ran = computed if runnable else max(computed, charge), ran
        self.left -= charge
        return self.left <= 0
