"""The key: each exercise's cases, their expected values, and the fingerprints of wrong answers.

Public inputs are stored rather than redrawn, because NumPy does not promise stable random streams.
"""

from functools import cache, cached_property
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from chainrule.course import known_assignments
from chainrule.errors import UserError
from chainrule.suite.arguments import encode_arguments
from chainrule.suite.declare import Case
from chainrule.suite.fingerprint import Fingerprint, leaves
from chainrule.values import Layout, name_function, pack, unpack_stored

KEY_VERSION = 5
_OLDEST_VERSION = 4
"""Version 5 only adds layouts and deflated arrays."""


class KnownMistake(Struct, frozen=True):
    id: str
    message: str
    fingerprints: list[Fingerprint]


class DerivedMistake(Struct, frozen=True, array_like=True):
    """A mistake that nobody listed, which `build` made by disturbing the reference or its arguments."""

    id: str
    clause: str
    """Ends the sentence "Your result is exactly what comes out when …"."""
    signature: Fingerprint
    """Of how the results of all the ordinary cases differ from the right ones."""


class WorkedElement(Struct, frozen=True, array_like=True):
    """One element of one case's result, written out term by term."""

    case: int
    part: str
    element: tuple[int, ...]
    text: str


class ExerciseKey(Struct, frozen=True, dict=True):
    """One exercise's part of a key."""

    cases: list[Case]
    mistakes: list[KnownMistake] = field(default_factory=list)
    slips: list[DerivedMistake] = field(default_factory=list)
    workings: list[WorkedElement] = field(default_factory=list)

    @cached_property
    def sizes(self) -> list[int]:
        return [size_of(case) for case in self.cases]

    @cached_property
    def calls(self) -> bytes:
        """The arguments as a worker gets them, without the expected values."""
        return encode_arguments(self.cases)


Key = dict[str, ExerciseKey]


def size_of(case: Case) -> int:
    return sum(array.size for array in leaves(tuple(case.args.values())))


class _StoredCase(Struct, omit_defaults=True):
    args: dict[str, Any]
    expected: Any
    edge: str = ""
    layout: Layout = ""


class _StoredEntry(Struct):
    cases: list[_StoredCase]
    mistakes: list[KnownMistake]
    slips: list[DerivedMistake]
    workings: list[WorkedElement]


class _StoredKey(Struct):
    version: int
    exercises: dict[str, msgspec.Raw]


def dump_key(key: Key) -> bytes:
    def stored(case: Case) -> _StoredCase:
        args = {name: pack(value, name_function, text=True) for name, value in case.args.items()}
        return _StoredCase(args, pack(case.expected, text=True), case.label, case.layout)

    encode = msgspec.json.encode
    lines = [
        encode(name) + b":" + encode(_StoredEntry(list(map(stored, e.cases)), e.mistakes, e.slips, e.workings))
        for name, e in key.items()
    ]
    # One line per exercise keeps diffs local.
    return b'{"version":%d,"exercises":{\n%s\n}}\n' % (KEY_VERSION, b",\n".join(lines))


def _read(path: Path) -> dict[str, msgspec.Raw]:
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=_StoredKey)
    except (msgspec.DecodeError, FileNotFoundError) as error:
        raise UserError(f"{path} is missing or damaged ({error}). Get a fresh copy of it.") from None
    if stored.version < _OLDEST_VERSION:
        raise UserError(f"{path} has an older format. Run `chainrule build`, or get a fresh copy of it.")
    if stored.version > KEY_VERSION:
        raise UserError(f"{path} has format {stored.version}, which needs a newer chainrule.")
    return stored.exercises


def exercise_names(path: Path) -> list[str]:
    """What an assignment asks for, without running its suite."""
    return list(_read(path))


@cache
def asked_elsewhere(folder: Path) -> dict[str, list[str]]:
    """The names that each assignment but the one in `folder` asks for."""
    return {other.id: exercise_names(other.key) for other in known_assignments(folder) if other.id != folder.name}


def load_key(path: Path) -> Key:
    """The suite must be loaded first, since cases can name its functions."""

    def restored(stored: _StoredCase) -> Case:
        case = Case(**{name: unpack_stored(tree) for name, tree in stored.args.items()})
        case.expected, case.layout = unpack_stored(stored.expected), stored.layout
        return case.edge(stored.edge)

    entries = {name: msgspec.json.decode(raw, type=_StoredEntry) for name, raw in _read(path).items()}
    return {
        name: ExerciseKey(list(map(restored, e.cases)), e.mistakes, e.slips, e.workings) for name, e in entries.items()
    }
