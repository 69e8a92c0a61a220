"""Proving that confinement holds on this machine, with files and listeners of our own."""

import os
import socket
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from chainrule.sandbox.forkserver import CannotConfine, ForkServer
from chainrule.sandbox.scratch import SHARED_MEMORY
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

def local(address, kind=_socket.SOCK_STREAM):
    return lambda: _socket.socket(_socket.AF_UNIX, kind).connect(address)

def leaves_its_group():
    if not (child := os.fork()):
        succeeds(os.setsid)
        succeeds(os.setpgrp)
        os._exit(os.getpgrp() == os.getpid())
    return os.waitpid(child, 0)[1] != 0

def shell(command, *arguments):
    if __import__("subprocess").call(["/bin/sh", "-c", command, *arguments]):
        raise OSError

def faults(secrets, folder, port, grader, shared_memory, wide, landlock):
    forbidden = {
        "write outside its folder": lambda: open(os.path.join(folder, "new"), "w"),
        "open a socket": lambda: _socket.socket().connect(("127.0.0.1", port)),
        "reach a local socket": local(os.path.join(folder, "socket")),
        "reach an abstract socket": local("\\0" + folder),
        "send datagrams": lambda: _socket.socketpair(_socket.AF_UNIX, _socket.SOCK_DGRAM),
        "signal the grader": lambda: os.kill(grader, 0),
        "look at the grader": lambda: open(f"/proc/{grader}/cmdline").close(),
        "read the grader's memory": lambda: open(f"/proc/{grader}/mem").close(),
        "read others' shared memory": lambda: open(shared_memory).close(),
        "start a process": lambda: os.fork() or os._exit(0),
    }
    if not landlock:
        del forbidden["look at the grader"]
    if wide:
        del forbidden["start a process"]
        forbidden["read a secret from a child"] = lambda: shell('true < "$0"', secrets[0])
        forbidden["change a secret's mode"] = lambda: os.chmod(secrets[0], 0o600)
    for path in secrets:
        forbidden[f"read {path}"] = lambda path=path: os.close(os.open(path, os.O_RDONLY))
    needed = {
        "write in its own folder": lambda: open("new", "w").close(),
        "read Python's library": lambda: open(os.__file__).close(),
        "read NumPy": lambda: open(__import__("numpy").__file__).close(),
    }
    if wide and leaves_its_group():
        return ["can start a process that outlives it"]
    return [f"can {name}" for name, action in forbidden.items() if succeeds(action)] + [
        f"cannot {name}" for name, action in needed.items() if not succeeds(action)
    ]
"""


def prove_confinement(launcher: ForkServer, secrets: Sequence[Path]) -> None:
    """Raises `CannotConfine` unless a worker is refused everything that it must be."""
    from chainrule.sandbox import landlock

    code = Code(Program([Cell("code", _ATTEMPTS, 0)]).statements)
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.socket(socket.AF_UNIX) as by_path,
        socket.socket(socket.AF_UNIX) as abstract,
        tempfile.NamedTemporaryFile(dir=SHARED_MEMORY if os.access(SHARED_MEMORY, os.W_OK) else folder) as shared,
        Session(launcher, code, seconds=60) as session,
    ):
        canary = Path(folder, "secret")
        canary.touch()
        for local, address in ((by_path, f"{folder}/socket"), (abstract, f"\0{folder}")):
            with suppress(OSError):  # The folder's name can be too long for an address.
                local.bind(address)
                local.listen()
        paths = [str(path.resolve()) for path in (canary, *secrets)]
        try:
            session.begin()
        except RuntimeError:
            raise CannotConfine("the kernel refused the restrictions") from None
        profile = bool(launcher.rights), bool(landlock.version())
        faults = session.fetch("faults")(paths, folder, listener.getsockname()[1], os.getpid(), shared.name, *profile)
    if faults:
        raise CannotConfine(f"a test worker {', and '.join(faults)}")
