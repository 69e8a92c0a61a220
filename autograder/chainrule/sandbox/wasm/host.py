"""A Deno process that runs one Python script after another, and the frames that pass through its two pipes."""

import os
import queue
import struct
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from enum import IntEnum
from pathlib import Path
from typing import IO

import psutil
from deno import find_deno_bin

from chainrule.sandbox.wasm.bundle import bundle

HERE = Path(__file__).resolve().parent
_HEADER = struct.Struct("<BI")
_PREPARE_SECONDS, _STOP_SECONDS = 600, 2


class Kind(IntEnum):
    DATA = 0
    START = 1
    IDLE = 2
    """From the host: the run is over. To it: end the run."""
    INTERRUPT = 3
    PREPARE = 4
    """As START, but later runs begin where this one ends."""


class Host:
    """During a run, this is the `Connection` to its worker."""

    def __init__(self, runtime: Path, memory_mb: int, library: str = "library") -> None:
        # Python's thread gives up reading once it has booted. A list of paths could not hold one with a comma.
        options = ["--no-config", "--no-lock", "--no-remote", "--no-npm", "--no-prompt", "--allow-read"]
        environment = {"DENO_DIR": str(runtime / "deno"), "DENO_NO_UPDATE_CHECK": "1", "NO_COLOR": "1"}
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [find_deno_bin(), "run", *options, HERE / "main.js", library, str(memory_mb)],
            cwd=runtime,
            env=environment | {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )
        self._usage = psutil.Process(self._process.pid)
        # Windows cannot wait for a pipe with a time limit, so a thread does the reading.
        self._frames: queue.Queue[bytes | Kind | None] = queue.Queue(32)
        self._reader = threading.Thread(target=self._read, args=[self._process.stdout], daemon=True)
        self._reader.start()
        self._unread, self._timeout = b"", 0.0
        self._running, self._alive = False, True

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            while len(header := pipe.read(_HEADER.size)) == _HEADER.size:
                kind, length = _HEADER.unpack(header)
                self._frames.put(pipe.read(length) if kind == Kind.DATA else Kind.IDLE)
        self._frames.put(None)

    def _send(self, kind: Kind, data: bytes = b"") -> None:
        assert self._process.stdin
        with suppress(OSError):  # If the host has gone, the next read shows it.
            self._process.stdin.write(_HEADER.pack(kind, len(data)) + data)
            self._process.stdin.flush()

    def start(self, script: str, files: Mapping[str, bytes], kind: Kind = Kind.START) -> None:
        self._unread, self._running = b"", True
        self._send(kind, bundle({**files, "/work/.start": f"import os; os.remove('.start')\n{script}".encode()}))

    def finish(self, seconds: float = _PREPARE_SECONDS) -> bytes:
        """Wait for the end of the run, and return what it wrote. Raises OSError unless the host can take another."""
        deadline, parts = time.monotonic() + seconds, []
        while self._running:
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError("Deno does not answer")
            self.settimeout(left)
            parts.append(self.recv(1 << 20))
        if not self._alive:
            self._log.seek(0)
            raise OSError(f"Deno ended: {self._log.read(4000).decode(errors='replace').strip()}")
        return b"".join(parts)

    def is_free(self) -> bool:
        with suppress(OSError):
            self.finish(_STOP_SECONDS)
            return self._process.poll() is None
        return False

    def cpu_seconds(self) -> float:
        try:
            return sum(self._usage.cpu_times()[:2])
        except psutil.Error as error:
            raise OSError from error

    def interrupt(self) -> None:
        self._send(Kind.INTERRUPT)

    def stop(self) -> None:
        self._send(Kind.IDLE)

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        while self._alive:
            self._alive = self._frames.get() is not None
        with suppress(OSError), self._log:
            assert self._process.stdin
            self._process.stdin.close()

    def settimeout(self, seconds: float, /) -> None:
        self._timeout = seconds

    def sendall(self, data: bytes, /) -> None:
        self._send(Kind.DATA, data)

    def recv(self, count: int, /) -> bytes:
        while self._running and not self._unread:
            try:
                frame = self._frames.get(timeout=self._timeout)
            except queue.Empty:
                raise TimeoutError("Deno does not answer") from None
            if isinstance(frame, bytes):
                self._unread = frame
            else:
                self._running, self._alive = False, frame is not None
        data, self._unread = self._unread[:count], self._unread[count:]
        return data

    def close(self) -> None:
        """The pipes serve the next run."""
