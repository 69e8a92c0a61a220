"""A running worker, as the trusted side sees it, and the clock that it is held to."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from chainrule.sandbox.protocol import Connection
from chainrule.submission.find import files_of

SHELL_MODULE = "chainrule.sandbox.shell"
TICK = 0.1
MAX_COPIED = 256 << 20


class TimedConnection(Connection, Protocol):
    def settimeout(self, seconds: float, /) -> None: ...

    def close(self) -> None: ...


class Process(Struct, frozen=True):
    connection: TimedConnection
    pid: int | None
    interrupt: Callable[[], None]
    """Ask it where it is."""
    stop: Callable[[], None]
    cpu_seconds: Callable[[], float] | None = None
    """Its clock, if it computes even while it sleeps. Otherwise /proc has the clock of `pid`."""
    slowdown: float = 1
    """How many of its seconds count as one."""


class Launcher(Protocol):
    def launch(self, folder: Path | None, modules: Sequence[str] = (), may_write: bool = False) -> Process:
        """Start a fresh worker whose current directory holds the files of `folder`.

        It will import `modules`, which are ours to name and slow to load. If it `may_write`, the files are copies.
        """


def files_to_copy(folder: Path | None) -> Iterator[tuple[Path, Path]]:
    """The helper modules and data of a submission, each with its path inside the folder."""
    room = MAX_COPIED
    sizes = {file: file.stat().st_size for file in (files_of(folder) if folder else ()) if file.suffix != ".ipynb"}
    for file in sorted(sizes, key=sizes.__getitem__):
        if (room := room - sizes[file]) >= 0:
            yield file, file.relative_to(folder or "")


def copy_files(folder: Path | None, scratch: Path) -> None:
    """Give a worker a submission's files, which themselves stay untouched."""
    for file, relative in files_to_copy(folder):
        (scratch / relative).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, scratch / relative)


class TimeBudget:
    """Time in which a worker computes or sleeps counts. Time in which it waits for a free core does not."""

    def __init__(self, seconds: float, process: Process | None) -> None:
        self.left = seconds
        self._process = process
        self._checked = time.monotonic()
        self._ran: float | None = None

    def _computed(self, ran: float) -> float:
        computed, self._ran = 0.0 if self._ran is None else ran - self._ran, ran
        return computed

    def _charge(self, process: Process, passed: float) -> float:
        if process.cpu_seconds:
            # Its other threads can add to the clock. One that only waits for a message must still run out.
            return min(max(self._computed(process.cpu_seconds()), passed / 10), passed) / process.slowdown
        stat = Path(f"/proc/{process.pid}/stat").read_bytes().rpartition(b")")[2].split()
        computed = self._computed((int(stat[11]) + int(stat[12])) / 100)
        return computed if stat[0] in b"RD" else max(computed, passed)

    def spent(self) -> bool:
        """Call this at least every `TICK`. A longer gap means that the machine stood still, and is free."""
        now = time.monotonic()
        if now - self._checked < TICK:
            return False
        charge, self._checked = min(now - self._checked, 2 * TICK), now
        if self._process:
            with suppress(OSError):
                charge = self._charge(self._process, charge)
        self.left -= charge
        return self.left <= 0
