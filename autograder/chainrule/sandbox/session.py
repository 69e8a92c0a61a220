"""The trusted side of a conversation with workers: one student's code, with a new worker after each crash."""

import ast
import pickle
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import msgspec
from msgspec import Struct, field

from chainrule.sandbox import protocol
from chainrule.sandbox.cache import Cache
from chainrule.sandbox.namespace import compile_step
from chainrule.sandbox.observe import clip
from chainrule.sandbox.peer import Peer
from chainrule.sandbox.precompiled import marshalled
from chainrule.sandbox.process import SHELL_MODULE, TICK, Launcher, Process, TimeBudget
from chainrule.sandbox.protocol import (
    Fault,
    Fetch,
    Invoke,
    Load,
    Loaded,
    Ran,
    Returned,
    Run,
    Runs,
    Starting,
    Step,
    Stuck,
)
from chainrule.submission.cells import Cell
from chainrule.submission.dependencies import needs_ipython
from chainrule.submission.helpers import Helper
from chainrule.submission.parse import label_of
from chainrule.submission.statement import Statement

_DECODER = msgspec.msgpack.Decoder(protocol.FromWorker)
STOPPED = "Stopped"
"""The kind of fault of a statement that hung, or ended the process."""
_START_UP_SECONDS = 120
_MAX_LOST_STATEMENTS = 8
_SERVED = Cache[bytes](megabytes=32)
"""The references' replies. A class asks them much the same things, since it meets the same cases."""
Reply = TypeVar("Reply")


class Stopped(BaseException):
    """The worker is gone. Not an `Exception`, so that no test or callback swallows it."""

    def __init__(self, reason: Literal["time", "crash"], where: Fault | None = None, for_ever: bool = False) -> None:
        self.reason, self.where, self.for_ever = reason, where, for_ever


class Code(Struct, frozen=True, dict=True):
    """What a worker loads."""

    statements: list[Statement] = field(default_factory=list)
    cells: list[Cell] = field(default_factory=list)
    folder: Path | None = None
    answers: Collection[str] = ()
    banned: Collection[str] = ()
    functions: Mapping[str, Any] = field(default_factory=dict)
    """Stand-ins for the student's own. They stay on this side, and the worker calls back."""
    values: Mapping[str, Any] = field(default_factory=dict)
    helpers: Mapping[str, Helper] = field(default_factory=dict)
    origin: str = ""
    errors_end_cells: bool = False
    faults: dict[Statement, Fault] = field(default_factory=dict)
    """Shared by all sessions on one piece of work, so that a statement which hangs is waited for once."""

    @cached_property
    def _all_statements(self) -> list[Statement]:
        return [*self.statements, *(statement for helper in self.helpers.values() for statement in helper.statements)]

    @cached_property
    def ipython(self) -> bool:
        return any(map(needs_ipython, self._all_statements))

    def launch(self, launcher: Launcher) -> Process:
        plots = any("matplotlib" in statement.imports for statement in self._all_statements)
        modules = [name for name, wanted in ((SHELL_MODULE, self.ipython), ("matplotlib.pyplot", plots)) if wanted]
        return launcher.launch(self.folder, modules, not all(statement.is_simple for statement in self._all_statements))

    def request(self, statements: list[Statement], functions: dict[str, Any]) -> Load:
        run = (cell.number for cell in self.cells if cell.kind == "code" and cell.source.strip())
        counts = {number: count for count, number in enumerate(run, 1)} if self.ipython else {}
        numbers = {statement.cell for statement in statements}
        sources = {label_of(cell.number, self.origin): cell.source for cell in self.cells if cell.number in numbers}
        for program in (helper.program for helper in self.helpers.values()):
            sources |= {label_of(cell.number, program.origin): cell.source for cell in program.cells}
        return Load(
            [_step(statement, counts.get(statement.cell, 0)) for statement in statements],
            sources,
            list(self.answers),
            list(self.banned),
            functions,
            {name: pickle.dumps(value) for name, value in self.values.items()},
            {name: list(map(_step, helper.statements)) for name, helper in self.helpers.items()},
            self.ipython,
            self.errors_end_cells,
        )


def _is_risky(statement: Statement) -> bool:
    """Whether running it can take long or end the process, which a plain `def` cannot."""
    return not (statement.is_definition and statement.is_simple) and statement.code != "import numpy as np"


def _step(statement: Statement, count: int = 0) -> Step:
    # A main block's `if` takes a line of its own.
    line, output = statement.line - statement.in_main_block, count if statement.is_displayed else 0
    return _compiled(Step(statement.code, statement.label, line, _is_risky(statement), statement.star, output))


@lru_cache(maxsize=1024)
def _compiled(step: Step) -> Step:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):  # The worker meets it again, and reports it.
        return msgspec.structs.replace(step, compiled=marshalled([compile_step(step)]))
    return step


class Session:
    def __init__(self, launcher: Launcher, code: Code, seconds: float) -> None:
        self.seconds = seconds
        self.faults: dict[Statement, Fault] = {}
        """The statements that failed to load."""
        self._launcher, self._code = launcher, code
        # An assignment that hung in a call of an answer may well end with the reference in its place.
        self._lost = {
            statement: fault
            for statement, fault in code.faults.items()
            if fault.kind == STOPPED
            if not (isinstance(statement.node, ast.Assign) and statement.calls & code.functions.keys())
        }
        self._process: Process | None = None
        self._under_way: list[Run] = []
        self._budget = TimeBudget(seconds, None)
        self._peer, self._inbox = Peer(self._call_back, trusted=True), protocol.Inbox(_DECODER)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        if process := self._process:
            self._process, self._under_way = None, []
            process.stop()
            process.connection.close()

    def begin(self, slack: float = 1.0) -> None:
        """Have a worker ready, and start the time limit afresh."""
        while self._process is None:
            self._start()
        self._budget = TimeBudget(self.seconds * slack, self._process)

    def run(self, request: Run, following: Iterable[Run] = ()) -> Ran:
        """The worker goes straight on to the `following`. Ask for those next, in order, to collect their replies."""
        batch = None
        if not self._under_way:
            self._under_way = [request, *following]
            batch = Runs(list(self._under_way))
        if self._under_way.pop(0) != request:
            self.close()
            raise RuntimeError("the worker is running another exercise")
        return self.ask(batch, Ran)

    def fetch(self, name: str) -> Any:
        """The student's value of that name. A function stays in the worker, and a proxy comes back."""
        return self._peer.result(self.ask(Fetch(name), Returned))

    def ask(self, request: msgspec.Struct | None, expected: type[Reply] | Any) -> Reply:
        """Send a request, and serve the worker's calls until it replies. Raises `Stopped`."""
        try:
            if request is not None:
                self._send(protocol.framed(request))
            while isinstance(reply := self._inbox.receive(self._read), Invoke):
                self._send(self._serve(reply))
            if isinstance(reply, expected):
                return reply
        except (EOFError, OSError, ValueError, RecursionError):
            pass
        self.close()
        raise Stopped("crash")

    def _send(self, message: bytes) -> None:
        if self._process is None:
            raise EOFError
        self._process.connection.settimeout(_START_UP_SECONDS)
        self._process.connection.sendall(message)
        self._process.connection.settimeout(TICK)

    def _read(self, count: int) -> bytes:
        if self._process is None:
            return b""
        while not self._budget.spent():
            try:
                return self._process.connection.recv(count)
            except TimeoutError:
                continue
        stuck = self._position(self._process)
        self.close()
        raise Stopped("time", stuck.where, stuck.for_ever) if stuck else Stopped("time")

    def _position(self, process: Process) -> Stuck | None:
        deadline = time.monotonic() + 2

        def read(count: int) -> bytes:
            process.connection.settimeout(max(deadline - time.monotonic(), 0))
            return process.connection.recv(count)

        with suppress(EOFError, OSError, ValueError):
            process.interrupt()
            while time.monotonic() < deadline:
                if isinstance(reply := self._inbox.receive(read), Stuck):
                    return reply
        return None

    def _call_back(self, request: Invoke) -> Returned:
        return self.ask(request, Returned)

    def _serve(self, request: Invoke) -> bytes:
        references, question = tuple(self._code.functions.values()), protocol.framed(request)
        if (reply := _SERVED.get((references, question))) is None:
            crossed = self._peer.functions_crossed
            try:
                reply = protocol.framed(self._peer.invoke(request))
            except Exception as error:
                return protocol.framed(Returned(fault=Fault(type(error).__name__, clip(error))))
            # A reply in which the student's code had a part is this student's alone.
            if self._peer.is_for_a_reference(request) and self._peer.functions_crossed == crossed:
                _SERVED.put((references, question), reply, len(question) + len(reply))
        return reply

    def _start(self) -> None:
        """Launch and load. A statement that hangs or crashes is left out of the next attempt."""
        code = self._code
        give_up = len(self._lost) >= _MAX_LOST_STATEMENTS
        statements = [s for s in code.statements if s not in self._lost and not (give_up and _is_risky(s))]
        self._peer, self._inbox = Peer(self._call_back, trusted=True), protocol.Inbox(_DECODER)
        handles = {name: self._peer.pack(function) for name, function in code.functions.items()}
        self._peer.note_references(handles.values())
        self._peer.served = code.functions
        request: Load | None = code.request(statements, handles)
        self._process = code.launch(self._launcher)
        self._budget = TimeBudget(_START_UP_SECONDS, self._process)
        announced: set[int] = set()
        current = None
        reply: Starting | Loaded
        try:
            while isinstance(reply := self.ask(request, Starting | Loaded), Starting):
                request = None
                if 0 <= reply.step < len(statements):
                    current = statements[reply.step]
                    if reply.step not in announced:
                        announced.add(reply.step)
                        self._budget = TimeBudget(self.seconds, self._process)
        except Stopped as stop:
            if current is None:
                raise RuntimeError("the worker did not start") from None
            text = "ran out of time" if stop.reason == "time" else "ended the Python process"
            self._lost[current] = Fault(STOPPED, text)
        else:
            self.faults = {s: reply.faults[i] for i, s in enumerate(statements) if i in reply.faults} | self._lost
            code.faults.update(self.faults)
