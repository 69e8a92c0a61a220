"""Starting a fork server, and asking it for workers, one at a time."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Self

import msgspec

from chainrule.course import ENGINE, Limits
from chainrule.errors import UserError
from chainrule.sandbox.process import Process, copy_files
from chainrule.sandbox.server import READY, Setup

_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "MPLBACKEND": "agg",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
}
# Needed by some Pythons and BLAS builds to start at all.
_INHERITED = ("LD_LIBRARY_PATH", "OPENBLAS_CORETYPE")


class CannotConfine(UserError):
    def __str__(self) -> str:
        return (
            f"Students' code cannot be confined here: {self.args[0]}. Nothing was graded.\n"
            "  - Grade on Linux 5.13 or later with libseccomp (WSL 2 or a virtual machine will do); or\n"
            "  - as root in a container, with the course and the submissions readable by root alone; or\n"
            "  - pass --unconfined, if you trust this code with everything that your account can reach."
        )


class ForkServer:
    def __init__(
        self,
        limits: Limits,
        *,
        confined: bool = True,
        secrets: Sequence[Path] = (),
        suites: Sequence[Path] = (),
        modules: Sequence[str] = (),
    ) -> None:
        """`suites` and `modules` are loaded once for all workers, which can never read `secrets`."""
        if confined and sys.platform != "linux":
            raise CannotConfine("confinement needs Linux")
        self._confined = confined
        self._scratch = Path(tempfile.mkdtemp(prefix="chainrule-"))
        self._scratch.chmod(0o711)
        self._names = count()
        self._ready = False
        self._control, theirs = socket.socketpair()
        hidden, loaded = ([str(path.resolve()) for path in paths] for paths in (secrets, suites))
        setup = Setup(str(self._scratch), limits.memory_mb, confined, hidden, loaded, list(modules))
        # The same engine and libraries as here, but nothing from the current directory.
        path = [entry for entry in sys.path if entry and Path(entry).resolve() != Path.cwd()] + [str(ENGINE.parent)]
        start = f"import sys; sys.path[:] = {path!a}; from chainrule.sandbox.server import main; main()"
        with theirs:
            self._server = subprocess.Popen(
                [sys.executable, "-P", "-c", start, str(theirs.fileno()), msgspec.json.encode(setup)],
                env=_ENVIRONMENT | {name: os.environ[name] for name in _INHERITED if name in os.environ},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                cwd=self._scratch,
                start_new_session=True,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._control.close()
        self._server.wait()

    def launch(self, folder: Path | None, modules: Sequence[str] = (), may_write: bool = False) -> Process:
        if not self._ready:
            if (reply := self._control.recv(4096)) != READY:
                reason = reply.decode(errors="replace") or "the fork server ended"
                raise CannotConfine(reason) if self._confined else RuntimeError(reason)
            self._ready = True
        scratch = self._scratch / str(next(self._names))
        scratch.mkdir(mode=0o700)
        copy_files(folder, scratch)
        ours, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._control, [" ".join([scratch.name, *modules]).encode()], [theirs.fileno()])
        pid = int(self._control.recv(4096))

        def stop() -> None:
            os.kill(pid, signal.SIGKILL)
            shutil.rmtree(scratch, ignore_errors=True)

        return Process(ours, pid, lambda: os.kill(pid, signal.SIGUSR1), stop)
