"""Unconfined workers, for checking one's own work on any platform."""

import _thread
import ctypes
import faulthandler
import gc
import multiprocessing
import os
import socket
import sys
import tempfile
import threading
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from chainrule.course import Limits
from chainrule.sandbox import worker
from chainrule.sandbox.process import SHELL_MODULE, Process, copy_files
from chainrule.suite.load import load_suite

if TYPE_CHECKING:
    from multiprocessing.synchronize import Semaphore


def _start_method() -> str:
    chosen = multiprocessing.get_start_method(allow_none=True)
    return "fork" if sys.platform == "linux" and chosen != "spawn" else "spawn"


def leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


def _signal_when(asked: "Semaphore") -> None:
    asked.acquire()
    _thread.interrupt_main(worker.ASK_POSITION)


class Local(Struct, frozen=True):
    suite: Path | None = None
    """Holds the probes and helper functions, for a worker that does not inherit them."""
    limits: Limits = Limits()
    live: dict[str, Any] | None = None
    """The namespace of a running notebook, to use in place of loaded code."""
    on_a_copy: bool = False
    """The folder is somebody else's, and must not be written to."""
    modules: tuple[str, ...] = ()
    """Imported before a fork, so that only the first worker waits for them."""

    def launch(self, folder: Path | None, modules: Sequence[str] = (), may_write: bool = False) -> Process:
        ours, theirs = socket.socketpair()
        method = _start_method()
        if self.live is not None and method != "fork":
            return _in_thread(ours, theirs, self.live)
        for name in self.modules if method == "fork" else ():
            import_module(name)
        for name in modules if method == "fork" else ():
            # Our shell takes over the process that imports it.
            import_module("IPython" if name == SHELL_MODULE else name)
        scratch = None
        if self.on_a_copy or may_write or not folder:
            scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            copy_files(folder, Path(scratch.name))
        # Windows cannot signal one process from another, so there the worker is asked to signal itself.
        asked = multiprocessing.Semaphore(0) if sys.platform == "win32" else None
        arguments = (theirs, scratch.name if scratch else folder, method == "spawn", asked)
        child = multiprocessing.get_context(method).Process(target=self._work, args=arguments)  # type: ignore[attr-defined]
        # Python warns about forking a process that has threads, as a kernel does. The child uses none of them.
        with theirs, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child.start()

        def interrupt() -> None:
            if asked:
                asked.release()
            else:
                os.kill(child.pid, worker.ASK_POSITION)

        def stop() -> None:
            child.kill()
            # Windows cannot remove a process's current folder. Otherwise multiprocessing collects it at the next start.
            if scratch or sys.platform == "win32":
                child.join()
            if scratch:
                scratch.cleanup()

        return Process(ours, child.pid, interrupt, stop)

    def _work(self, connection: socket.socket, folder: str | Path, spawned: bool, asked: "Semaphore | None") -> None:
        if spawned and self.suite:
            load_suite(self.suite)
        # The student's garbage is collected as often as in grading, whatever the command has set for itself.
        gc.freeze()
        gc.set_threshold(700)
        os.chdir(folder)
        os.environ["MPLBACKEND"] = "agg"
        if self.live is None and (matplotlib := sys.modules.get("matplotlib")):
            matplotlib.rcParams["backend"] = "agg"
        faulthandler.disable()  # Under pytest, a crash would print our own stack.
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nothing, descriptor)
        threading.Thread(target=leave_with_parent, daemon=True).start()
        if asked:
            threading.Thread(target=_signal_when, args=[asked], daemon=True).start()
        worker.limit_memory(self.limits.memory_mb)
        worker.serve(connection, self.live)
        os._exit(0)


def _in_thread(ours: socket.socket, theirs: socket.socket, live: dict[str, Any]) -> Process:
    """Without fork, a running notebook's functions can only be called where they are."""
    helper = worker.Worker(theirs, live, in_kernel=True)

    def work() -> None:
        sys.stdout = sys.stderr = helper.printed
        with theirs, suppress(EOFError, OSError, SystemExit):
            helper.serve()

    output = sys.stdout, sys.stderr
    thread = threading.Thread(target=work, daemon=True)
    thread.start()

    def interrupt() -> None:
        if frame := sys._current_frames().get(thread.ident or 0):
            helper.send_position(frame)

    def stop() -> None:
        ours.close()
        # Each case that is left catches one of these, so keep asking for a while.
        for _ in range(100):
            thread.join(0.01)
            if not thread.is_alive():
                break
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))
        sys.stdout, sys.stderr = output

    return Process(ours, None, interrupt, stop)
