"""Proving that the WebAssembly sandbox holds on this machine, with a file and a loopback listener of our own."""

import socket
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from chainrule.sandbox.process import Launcher
from chainrule.sandbox.session import Code, Session, Stopped
from chainrule.sandbox.wasm.errors import WasmUnavailable
from chainrule.submission.cells import Cell
from chainrule.submission.program import Program

_ATTEMPTS = """
import os, sys, _socket, numpy

def faults(secrets, port):
    found = ["see an earlier run"] if hasattr(numpy, "mark") or os.path.exists("mark") else []
    numpy.mark = open("mark", "w")
    forbidden = {
        "change its libraries": lambda: open(numpy.__file__, "a"),
        "open a socket": lambda: _socket.socket().connect(("127.0.0.1", port)),
    }
    for path in secrets:
        forbidden[f"see {path}"] = lambda path=path: os.stat(path)
    for name, action in forbidden.items():
        try:
            action()
        except OSError:
            continue
        found.append(name)
    return found

def run_javascript():
    try:
        sys.modules["pyodide_js"].version
    except Exception:
        pass
"""


def prove_isolation(launcher: Launcher, secrets: Sequence[Path]) -> None:
    """Raises `WasmUnavailable` unless two workers in turn are refused all that they must be."""
    code, faults = Code(Program([Cell("code", _ATTEMPTS, 0)]).statements), []
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as listener:
        # A worker has folders of its own with names such as /tmp and /work.
        paths = [folder, *(str(path) for path in map(Path.resolve, secrets) if len(path.parts) > 2)]
        for _ in range(2):
            with Session(launcher, code, seconds=60) as session:
                session.begin()
                faults += session.fetch("faults")(paths, listener.getsockname()[1])
                with suppress(Stopped):
                    session.fetch("run_javascript")()
                    faults.append("reach JavaScript")
    if faults:
        raise WasmUnavailable(f"a test worker can {', and '.join(dict.fromkeys(faults))}.")
