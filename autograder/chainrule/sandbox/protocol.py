"""The messages between the trusted side and a worker, and their framing.

Fields typed `Any` hold trees made by `chainrule.values.pack`.
"""

import struct
from collections.abc import Callable
from typing import Annotated, Any, Literal, Protocol

import msgspec
from msgspec import Struct

from chainrule.values import MAX_BYTES

MAX_MESSAGE = MAX_BYTES + (8 << 20)
MAX_TEXT = 2000
# What one notebook cell may show: characters, separate outputs, and characters of pictures and markup.
MAX_OUTPUT, MAX_OUTPUTS, MAX_RICH = 20_000, 100, 3 << 20
MAX_REFUSALS = 50
Text = Annotated[str, msgspec.Meta(max_length=MAX_TEXT)]
_LENGTH = struct.Struct("<I")
_CHUNK = 1 << 18


class Frame(Struct, frozen=True, array_like=True):
    file: Text
    line: int
    function: Text
    source: Text


class Fault(Struct, frozen=True):
    """An exception, with the frames that lie in the student's own code."""

    kind: Text
    text: Text
    frames: Annotated[list[Frame], msgspec.Meta(max_length=8)] = []
    missing: Text = ""
    """The name or module that a NameError or ImportError is about."""
    shapes: dict[Text, list[int]] = {}
    """The arrays that the failing line names."""


class Outcome(Struct, frozen=True, omit_defaults=True):
    """What came of one call."""

    value: Any = None
    fault: Fault | None = None
    changed: list[int] = []
    """Positions of the arguments that the call altered."""
    warning: Text = ""
    repeatable: bool = True
    """Whether the same seed gave the same result again."""
    varies: bool = False
    """Whether another seed gave another result."""


class Step(Struct, frozen=True, array_like=True):
    """One top-level statement."""

    code: str
    label: str
    """Its cell's, which tracebacks show."""
    line: int
    risky: bool
    """It can hang or crash, so the worker announces it first."""
    star: str | None
    output: int
    """The number under which `Out` keeps its value, or 0."""
    compiled: bytes = b""
    """The same code, from `marshalled`."""


class Load(Struct, tag=True):
    steps: list[Step]
    sources: dict[str, str]
    """The text of each cell, for tracebacks."""
    answers: list[str]
    """Those not written, which `from numpy import *` must not supply."""
    banned: list[str]
    functions: dict[str, Any]
    """Names to bind to functions of the trusted side, whatever the steps say."""
    values: dict[str, bytes]
    """The same for pickled values. Pickles only ever travel towards a worker."""
    modules: dict[str, list[Step]] = {}
    """The student's helper modules."""
    ipython: bool = False
    """The steps need a real IPython."""
    errors_end_cells: bool = False


class Loop(Struct, frozen=True, array_like=True):
    """One that may never end, and what decides whether it goes on."""

    file: str
    first: int
    last: int
    values: tuple[str, ...]
    """The variables whose values decide."""
    sizes: tuple[str, ...]
    """Those that decide by their size alone."""
    exposed: tuple[str, ...]
    """The variables that the loop's other statements use, and so could alter."""
    for_ever: str
    """A condition which, if it holds at the head of the loop, shows that the loop cannot end."""


class Run(Struct):
    name: str
    calls: bytes
    """From `encode_arguments`."""
    probe: Any = None
    file: str | None = None
    repeats: bool = True
    watched: list[Loop] = []


class Runs(Struct, tag=True):
    """Each gets its own reply, as soon as it is done."""

    runs: list[Run]


class Invoke(Struct, tag=True):
    """Call a function that the other side has handed over."""

    handle: int
    args: Any
    keywords: Any


class Fetch(Struct, tag=True):
    name: str


class Execute(Struct, tag=True):
    """Run a whole notebook cell."""

    source: str
    label: str
    trusted: bool
    """The instructor wrote it."""
    figures: bool = False
    """Somebody will look at the plots, so they are worth drawing."""
    as_kernel: bool = False
    """Run shell commands, and close each cell's figures. A lesson's cells do without."""
    compiled: bytes = b""
    """From `precompile`."""


class Output(Struct, frozen=True, array_like=True):
    kind: Literal["stdout", "stderr", "display", "result"]
    text: Annotated[str, msgspec.Meta(max_length=MAX_OUTPUT + 100)]
    rich: dict[Text, Annotated[str, msgspec.Meta(max_length=MAX_RICH)]] = {}
    """By media type, as nbformat stores it."""


class Executed(Struct, tag=True):
    outputs: Annotated[list[Output], msgspec.Meta(max_length=MAX_OUTPUTS)]
    fault: Fault | None = None
    value: float | bool | None = None
    """The cell's last value, if it is one of these."""
    complaint: Text = ""
    """What an instructor's code wrote to standard error, warnings aside."""
    refused: Annotated[dict[int, Text], msgspec.Meta(max_length=MAX_REFUSALS)] = {}
    """What the sandbox refused, by the line of the statement that asked."""


class Starting(Struct, tag=True):
    step: int


class Loaded(Struct, tag=True):
    faults: dict[int, Fault]


class Ran(Struct, tag=True):
    outcomes: bytes
    """An encoded list of `Outcome`, kept whole so that equal replies are judged once."""
    printed: Text = ""


class Returned(Struct, tag=True):
    value: Any = None
    fault: Fault | None = None


class Stuck(Struct, tag=True):
    """The answer to an interrupt."""

    where: Fault
    for_ever: bool = False
    """It is in a watched loop that cannot end."""


ToWorker = Load | Runs | Fetch | Execute | Invoke | Returned
FromWorker = Starting | Loaded | Ran | Executed | Invoke | Returned | Stuck


class Connection(Protocol):
    """As much of a socket as the messages need."""

    def sendall(self, data: bytes, /) -> None: ...

    def recv(self, count: int, /) -> bytes: ...


def framed(message: Struct) -> bytes:
    data = msgspec.msgpack.encode(message)
    return _LENGTH.pack(len(data)) + data


def send(connection: Connection, message: Struct) -> None:
    connection.sendall(framed(message))


class Inbox:
    """The messages that come in over one connection."""

    def __init__(self, decoder: msgspec.msgpack.Decoder) -> None:
        self._decoder, self._unread = decoder, bytearray()

    def receive(self, read: Callable[[int], bytes]) -> Any:
        """Raises EOFError if the other side has gone, and ValueError for anything malformed."""
        unread, end = self._unread, _LENGTH.size
        while True:
            if len(unread) >= _LENGTH.size:
                if (end := _LENGTH.size + _LENGTH.unpack_from(unread)[0]) > MAX_MESSAGE:
                    raise ValueError("the message is too long")
                if len(unread) >= end:
                    break
            if not (chunk := read(_CHUNK)):
                raise EOFError
            unread += chunk
        self._unread = unread[end:]
        return decode(memoryview(unread)[_LENGTH.size : end], self._decoder)


def decode(data: bytes | memoryview, decoder: msgspec.msgpack.Decoder) -> Any:
    try:
        return decoder.decode(data)
    except (msgspec.DecodeError, RecursionError, OverflowError, MemoryError, TypeError) as error:
        raise ValueError("the message is malformed") from error
