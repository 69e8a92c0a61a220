"""The process that runs a student's code. It knows the inputs, and none of the answers."""

import builtins
import os
import random
import signal
import sys
import traceback
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from types import FrameType
from typing import Any

import msgspec
from numpy.random import seed as seed_numpy

from chainrule.sandbox import protocol, refusals
from chainrule.sandbox.cache import Cache
from chainrule.sandbox.namespace import load, main_namespace
from chainrule.sandbox.observe import Printed, fault_of, locate, observe
from chainrule.sandbox.peer import Peer
from chainrule.sandbox.protocol import (
    Execute,
    Executed,
    Fetch,
    Invoke,
    Load,
    Loaded,
    Outcome,
    Ran,
    Returned,
    Run,
    Runs,
    Starting,
    Stuck,
)
from chainrule.sandbox.watch import Watch
from chainrule.suite.arguments import Arguments
from chainrule.values import TooLarge, find_function

_DECODER = msgspec.msgpack.Decoder(protocol.ToWorker)
_MAX_REMEMBERED_BYTES = 2000
USUAL_MODULES = ["numpy.random", "numpy.typing", "numpy.fft", "numpy.linalg", "numpy.ma", "math", "dataclasses"]
"""Loaded on first use otherwise, which each worker would pay for again."""
if sys.platform == "win32":
    ASK_POSITION = signal.SIGBREAK
else:
    ASK_POSITION = signal.SIGUSR1


class Worker:
    def __init__(self, connection: protocol.Connection, namespace: dict[str, Any], in_kernel: bool = False) -> None:
        self.connection = connection
        self.in_kernel = in_kernel
        """The process is the student's own, where a ban on imports would stop the judge and outlast the check."""
        self.inbox = protocol.Inbox(_DECODER)
        self.namespace = namespace
        self.folder = Path.cwd()
        self.printed = Printed()
        self.watch = Watch()
        self.peer = Peer(self.ask)
        self.replies: Cache[Returned] = Cache(megabytes=8)

    def is_own(self, frame: FrameType) -> bool:
        """Whether a frame is in the student's notebook, or in a helper module beside it."""
        return frame.f_globals is self.namespace or Path(str(frame.f_globals.get("__file__"))).parent == self.folder

    def ask(self, request: Invoke) -> Returned:
        # References are pure, and a training loop that has converged asks them the same things again and again.
        if (reply := self.replies.get(question := protocol.framed(request))) is None:
            self.connection.sendall(question)
            reply = self.serve()
            if self.peer.is_for_a_reference(request) and len(question) < _MAX_REMEMBERED_BYTES:
                self.replies.put(question, reply, len(question) + len(protocol.framed(reply)))
        return reply

    def serve(self) -> Returned:
        """Answer requests until one of our own is answered. Raises EOFError at the end."""
        while not isinstance(request := self.inbox.receive(self.connection.recv), Returned):
            for reply in map(self.run, request.runs) if isinstance(request, Runs) else [self.answer(request)]:
                protocol.send(self.connection, reply)
        return request

    def answer(self, request: Load | Fetch | Execute | Invoke) -> msgspec.Struct:
        if isinstance(request, Load):
            request.banned = [] if self.in_kernel else request.banned
            served = {name: self.peer.unpack(tree) for name, tree in request.functions.items()}
            self.peer.note_references(request.functions.values())
            if request.steps:
                self.namespace = main_namespace(request.ipython)
            errors = load(request, self.namespace, served, lambda step: protocol.send(self.connection, Starting(step)))
            self.peer.served = {name: self.namespace[name] for name in served if name in self.namespace}
            return Loaded({step: fault_of(error, self.is_own) for step, error in errors.items()})
        if isinstance(request, Execute):
            return self.execute(request)
        try:
            if isinstance(request, Fetch):
                return Returned(self.peer.pack(self.find(request.name)))
            return self.peer.invoke(request)
        except BaseException as error:
            return Returned(fault=fault_of(error, self.is_own))

    def execute(self, request: Execute) -> Executed:
        from chainrule.sandbox import shell  # IPython is slow to import, and exercises do without it.

        if self.namespace is not shell.SHELL.user_ns:
            self.namespace = shell.begin(self.folder, request.figures)
        return shell.execute(request)

    def find(self, name: str) -> Any:
        if name not in self.namespace:
            raise NameError(f"name {name!r} is not defined", name=name)
        if self.namespace[name] is ...:
            raise NotImplementedError(name)
        return self.namespace[name]

    def run(self, request: Run) -> Ran:
        self.printed.text = ""
        try:
            answer = self.folder / request.file if request.file else self.find(request.name)
        except (NameError, NotImplementedError) as error:
            outcomes = [Outcome(fault=fault_of(error, self.is_own))] * len(Arguments(request.calls).calls)
        else:
            function = partial(find_function(request.probe), answer) if request.probe else answer
            with self.watch.on(request.watched):
                outcomes = observe(function, request.calls, self.is_own, request.repeats)  # type: ignore[arg-type]
        encoded = msgspec.msgpack.encode(outcomes)
        if len(encoded) > protocol.MAX_BYTES:
            too_large = TooLarge(f"it holds more than {protocol.MAX_BYTES >> 20} MB")
            encoded = msgspec.msgpack.encode([Outcome(fault=fault_of(too_large, self.is_own))] * len(outcomes))
        return Ran(encoded, self.printed.text)

    def send_position(self, frame: FrameType | None) -> None:
        stack = reversed(list(traceback.walk_stack(frame)))
        where = locate("TimeoutError", refusals.reported(), stack, self.is_own)
        protocol.send(self.connection, Stuck(where, self.watch.is_stuck_for_ever()))

    def report_position(self, signal_number: int, frame: FrameType | None) -> None:
        """Say where the time ran out and after what refusal, and leave at once: an exception could be caught."""
        self.send_position(frame)
        os._exit(0)


def preload(modules: list[str]) -> None:
    for name in modules:
        with suppress(Exception):  # A worker that needs it gets the error.
            import_module(name)


def limit_memory(megabytes: int) -> None:
    """Allow this much more than the process holds now."""
    if sys.platform == "linux":
        import resource

        held = int(Path("/proc/self/statm").read_bytes().split()[0]) * resource.getpagesize()
        with suppress(ValueError):  # A lower limit is in force already.
            resource.setrlimit(resource.RLIMIT_AS, (held + (megabytes << 20),) * 2)


def serve(connection: protocol.Connection, live: dict[str, Any] | None = None) -> None:
    """Give this process over to the student's code, which is either loaded on request or `live`."""
    worker = Worker(connection, {} if live is None else live)
    signal.signal(ASK_POSITION, worker.report_position)
    sys.dont_write_bytecode = True
    sys.path.append(str(worker.folder))
    sys.stdout = sys.stderr = worker.printed
    real_print = print

    def capped_print(*values: Any, **options: Any) -> None:
        # Formatting arrays is slow, and a debugging print in a loop must not cost an exercise its time.
        if not worker.printed.full or options.get("file") not in (None, worker.printed):
            real_print(*values, **options)

    def no_input(prompt: str = "") -> str:
        raise EOFError("input() has nobody to ask while work is checked")

    vars(builtins).update(print=capped_print, display=capped_print, input=no_input)
    # Code that uses a global generator still gets the same grade every time.
    random.seed(0)
    seed_numpy(0)
    with suppress(EOFError, OSError):
        worker.serve()
