"""The fork server: a small process that holds NumPy and no answers, and forks each worker."""

import gc
import os
import shutil
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

import msgspec

from chainrule.sandbox import worker
from chainrule.suite.load import load_suite

READY = b"ready"
# Loaded on first use otherwise, which each worker would pay for again.
_WARM = ["numpy.random", "numpy.typing", "numpy.fft", "numpy.linalg", "numpy.ma", "math", "dataclasses"]


class Setup(msgspec.Struct):
    scratch: str
    """The folder under which each worker gets its own."""
    memory_mb: int
    confined: bool
    secrets: list[str]
    suites: list[str]
    modules: list[str]


def _work(setup: Setup, confinement: Any, connection: int, scratch: Path) -> NoReturn:
    try:
        os.chdir(scratch)
        os.environ.update(HOME=str(scratch), TMPDIR=str(scratch))
        worker.limit_memory(setup.memory_mb)
        channel = socket.socket(fileno=connection)
        os.dup2(1, 2)
        if confinement:
            confinement.apply(scratch, connection)
        worker.serve(channel)
    finally:
        os._exit(1)


def _import(*modules: str) -> None:
    for name in modules:
        with suppress(Exception):  # A worker that needs it gets the error.
            import_module(name)


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    setup = msgspec.json.decode(sys.argv[2], type=Setup)
    pid = 0
    try:
        _import(*_WARM, *setup.modules)
        for suite in setup.suites:
            load_suite(Path(suite))
        confinement = None
        if setup.confined:
            from chainrule.sandbox.confine import Confinement

            confinement = Confinement([Path(path) for path in setup.secrets])
        # A collection in a worker would touch, and so copy, every page that it shares with this process.
        gc.freeze()
        control.send(READY)
        while (request := socket.recv_fds(control, 4096, 1))[1]:
            words, (connection,), *_ = request
            folder, *modules = words.decode().split()
            if not sys.modules.keys() >= set(modules):
                _import(*modules)
                gc.freeze()
            if pid:
                # Only now, so that the id is not reused while the other side might still signal it.
                os.waitpid(pid, 0)
            if (pid := os.fork()) == 0:
                control.close()
                _work(setup, confinement, connection, Path(setup.scratch, folder))
            os.close(connection)
            control.send(b"%d" % pid)
    except Exception as error:
        with suppress(OSError):
            control.send(f"{error}".encode(errors="replace")[:500] or b"?")
    finally:
        # This also runs when the grader is killed outright, since that closes the control socket.
        if pid:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
        shutil.rmtree(setup.scratch, ignore_errors=True)
    os._exit(0)
