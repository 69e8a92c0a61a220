"""The fork server: a small process that holds NumPy and no answers, and forks each worker."""

import os
import signal
import socket
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import msgspec

from chainrule.sandbox import worker
from chainrule.sandbox.memory import tune_memory
from chainrule.sandbox.rights import SCRATCH_MB, WideRights, mirrored
from chainrule.sandbox.scratch import SHARED_MEMORY, Scratch
from chainrule.suite.load import load_suite

READY, READY_IN_PRIVATE = b"ready", b"ready in private"
"""The second says that the scratch folder is on a mount of the server's own."""


class Setup(msgspec.Struct):
    scratch: str
    """The folder under which each worker gets its own."""
    memory_mb: int
    confined: bool
    secrets: list[str]
    suites: list[str]
    modules: list[str]
    rights: WideRights | None


def _work(setup: Setup, confinement: Any, connection: int, scratch: Path) -> NoReturn:
    try:
        os.setpgid(0, 0)
        os.chdir(mirrored(scratch, setup.rights.workplace) if setup.rights else scratch)
        os.environ.update(HOME=str(scratch), TMPDIR=str(scratch))
        tempfile.tempdir = str(scratch)
        worker.limit_memory(setup.memory_mb)
        channel = socket.socket(fileno=connection)
        # A child that held it open would hide the worker's end.
        channel.set_inheritable(False)
        os.register_at_fork(after_in_child=channel.close)
        os.dup2(1, 2)
        if confinement:
            confinement.apply(scratch, channel)
        worker.serve(channel)
    finally:
        os._exit(1)


def _end(group: int) -> None:
    """A worker, and whatever it has started."""
    with suppress(OSError):
        os.kill(group, signal.SIGKILL)
    with suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    with suppress(ChildProcessError):
        os.waitpid(group, 0)
        while True:
            os.waitpid(-group, 0)


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    setup = msgspec.json.decode(sys.argv[2], type=Setup)
    pid = 0
    megabytes = setup.rights.scratch_mb if setup.rights else SCRATCH_MB
    scratch = Scratch(Path(setup.scratch), megabytes, setup.confined, shared_memory=bool(setup.rights))
    try:
        if setup.confined and setup.rights and SHARED_MEMORY not in scratch.mounts:
            from chainrule.sandbox.semaphores import do_without_shared_memory

            do_without_shared_memory()
        worker.preload([*worker.USUAL_MODULES, *setup.modules])
        for suite in setup.suites:
            load_suite(Path(suite))
        confinement = None
        if setup.confined:
            from chainrule.sandbox.confine import Confinement, adopt_orphans

            adopt_orphans()
            confinement = Confinement([Path(path) for path in setup.secrets], setup.rights, scratch)
        tune_memory()
        while control.send(READY_IN_PRIVATE if scratch.mounts else READY):
            words, descriptors, *_ = socket.recv_fds(control, 4096, 1)
            if not descriptors:
                break
            folder, *modules = words.decode().split()
            if not sys.modules.keys() >= set(modules):
                worker.preload(modules)
                tune_memory()
            if (pid := os.fork()) == 0:
                control.close()
                _work(setup, confinement, descriptors[0], scratch.root / folder)
            os.close(descriptors[0])
            control.send(b"%d" % pid)
            # Only when told, so that the id is not reused while the other side might still signal it.
            control.recv(1)
            _end(pid)
            pid = 0
            scratch.empty()
    except Exception as error:
        with suppress(OSError):
            control.send(f"{error}".encode(errors="replace")[:500] or b"?")
    finally:
        # This also runs when the grader is killed outright, since that closes the control socket.
        if pid:
            _end(pid)
        scratch.remove()
    os._exit(0)
