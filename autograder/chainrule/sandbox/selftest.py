"""Proving that confinement holds on this machine, with files and a loopback listener of our own."""

import os
import socket
import tempfile
from collections.abc import Sequence
from pathlib import Path

from chainrule.sandbox.forkserver import CannotConfine
from chainrule.sandbox.process import Launcher
from chainrule.sandbox.session import Code, Session
from chainrule.submission.cells import Cell
from chainrule.submission.program import Program

_ATTEMPTS = """
import os, _socket

def succeeds(action):
    try:
        action()
    except (OSError, ImportError):
        return False
    return True

def faults(secrets, folder, port, grader):
    forbidden = {
        "write outside its folder": lambda: open(os.path.join(folder, "new"), "w"),
        "open a socket": lambda: _socket.socket().connect(("127.0.0.1", port)),
        "signal the grader": lambda: os.kill(grader, 0),
        "start a process": lambda: os.fork() or os._exit(0),
    }
    for path in secrets:
        forbidden[f"read {path}"] = lambda path=path: os.close(os.open(path, os.O_RDONLY))
    needed = {
        "write in its own folder": lambda: open("new", "w").close(),
        "read Python's library": lambda: open(os.__file__).close(),
        "read NumPy": lambda: open(__import__("numpy").__file__).close(),
    }
    return [f"can {name}" for name, action in forbidden.items() if succeeds(action)] + [
        f"cannot {name}" for name, action in needed.items() if not succeeds(action)
    ]
"""


def prove_confinement(launcher: Launcher, secrets: Sequence[Path]) -> None:
    """Raises `CannotConfine` unless a worker is refused everything that it must be."""
    code = Code(Program([Cell("code", _ATTEMPTS, 0)]).statements)
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as listener,
        Session(launcher, code, seconds=60) as session,
    ):
        canary = Path(folder, "secret")
        canary.touch()
        paths = [str(path.resolve()) for path in (canary, *secrets)]
        try:
            session.begin()
        except RuntimeError:
            raise CannotConfine("the kernel refused the restrictions") from None
        faults = session.fetch("faults")(paths, folder, listener.getsockname()[1], os.getpid())
    if faults:
        raise CannotConfine(f"a test worker {', and '.join(faults)}")
