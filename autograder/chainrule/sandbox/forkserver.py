"""Starting a fork server, and asking it for workers, one at a time."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import Self

import msgspec

from chainrule.course import ENGINE, Limits
from chainrule.errors import UserError
from chainrule.sandbox.process import Process, copy_files
from chainrule.sandbox.rights import SCRATCH_MB, WideRights, mirrored
from chainrule.sandbox.scratch import watch_size
from chainrule.sandbox.server import READY, READY_IN_PRIVATE, Setup
from chainrule.submission.find import files_of

_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "MPLBACKEND": "agg",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
}
_WIDE_ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}:/usr/local/bin:/usr/bin:/bin",
    "LANG": "C.UTF-8",
    "USER": "student",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PIP_RETRIES": "0",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    # Otherwise these reserve gigabytes of addresses, which count against the memory limit.
    "MALLOC_ARENA_MAX": "2",
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}
# Needed by some Pythons and BLAS builds to start at all.
_INHERITED = ("LD_LIBRARY_PATH", "OPENBLAS_CORETYPE")


class CannotConfine(UserError):
    def __str__(self) -> str:
        return (
            f"Students' code cannot be confined here: {self.args[0]}. Nothing was graded.\n"
            '  - Install the kit with pip install -e ".[wasm]", and pass --sandbox wasm; or\n'
            "  - grade on Linux 5.13 or later with libseccomp (WSL 2 or a virtual machine will do); or\n"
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
        rights: WideRights | None = None,
    ) -> None:
        """`suites` and `modules` are loaded once for all workers, which can never read `secrets`."""
        if confined and sys.platform != "linux":
            raise CannotConfine("confinement needs Linux")
        self._confined = confined
        self._readable = []
        if confined and rights:
            from chainrule.sandbox import confine, landlock

            # A child process is held by Landlock alone.
            rights = rights if landlock.version() else None
            self._readable = confine.readable_paths(list(secrets), rights)
        self.rights = rights
        self._scratch = Path(tempfile.mkdtemp(prefix="chainrule-")).resolve()
        self._scratch.chmod(0o711)
        self._names = count()
        self._state = b""
        """What the server has said since the last worker."""
        self._control, theirs = socket.socketpair()
        hidden, loaded = ([str(path.resolve()) for path in paths] for paths in (secrets, suites))
        setup = Setup(str(self._scratch), limits.memory_mb, confined, hidden, loaded, list(modules), rights)
        # The same engine and libraries as here, but nothing from the current directory.
        path = [entry for entry in sys.path if entry and Path(entry).resolve() != Path.cwd()] + [str(ENGINE.parent)]
        start = f"import sys; sys.path[:] = {path!a}; from chainrule.sandbox.server import main; main()"
        environment = _ENVIRONMENT | (_WIDE_ENVIRONMENT if rights else {})
        with theirs:
            self._server = subprocess.Popen(
                [sys.executable, "-P", "-c", start, str(theirs.fileno()), msgspec.json.encode(setup)],
                env=environment | {name: os.environ[name] for name in _INHERITED if name in os.environ},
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

    def _furnish(self, scratch: Path, folder: Path | None) -> None:
        scratch.mkdir(mode=0o700)
        if not self.rights:
            copy_files(folder, scratch)
            return
        (workplace := mirrored(scratch, self.rights.workplace)).mkdir(parents=True)
        copy_files(folder, workplace)
        # One notebook can run another.
        for notebook in (path for path in (files_of(folder) if folder else ()) if path.suffix == ".ipynb"):
            (copy := workplace / notebook.relative_to(folder or "")).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(notebook, copy)
        # The deepest first, so that no link is made by way of another.
        for path in sorted(self.rights.neighbours, reverse=True):
            (link := mirrored(scratch, path)).parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                link.symlink_to(path)

    def launch(self, folder: Path | None, modules: Sequence[str] = (), may_write: bool = False) -> Process:
        self._state = self._state or self._control.recv(4096)
        if self._state not in (READY, READY_IN_PRIVATE):
            reason = self._state.decode(errors="replace") or "the fork server ended"
            raise CannotConfine(reason) if self._confined else RuntimeError(reason)
        private = self._state == READY_IN_PRIVATE
        scratch = self._scratch / str(next(self._names))
        from_here = Path(f"/proc/{self._server.pid}/root{scratch}") if private else scratch
        try:
            self._furnish(from_here, folder)
        except BaseException:
            shutil.rmtree(from_here, ignore_errors=True)
            raise
        self._state = b""
        ours, theirs = socket.socketpair()
        # macOS can drop a descriptor that is closed before it is received, which the reply proves.
        with theirs:
            socket.send_fds(self._control, [" ".join([scratch.name, *modules]).encode()], [theirs.fileno()])
            pid = int(self._control.recv(4096))
        ending, clock = ExitStack(), None
        ending.callback(self._control.send, b".")
        if self._confined and not private:
            ending.callback((ended := threading.Event()).set)
            megabytes = self.rights.scratch_mb if self.rights else SCRATCH_MB
            threading.Thread(target=watch_size, args=(scratch, megabytes, pid, ended), daemon=True).start()
        if self._confined and self.rights and (descriptors := socket.recv_fds(ours, 1, 2)[1]):
            from chainrule.sandbox.confine import has_local_sockets
            from chainrule.sandbox.supervisor import GroupClock, Supervisor

            clock = GroupClock(pid)
            sockets = has_local_sockets(self.rights, private)
            ending.callback(Supervisor(descriptors, pid, scratch, self._readable, private, sockets).stop)
        ending.callback(os.kill, pid, signal.SIGKILL)
        return Process(ours, pid, lambda: os.kill(pid, signal.SIGUSR1), ending.close, clock)
