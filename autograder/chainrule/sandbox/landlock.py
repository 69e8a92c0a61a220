"""Which files a worker may open, enforced by Linux's Landlock."""

import ctypes
import os
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

# The same on every architecture. The rights are those of <linux/landlock.h>.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = (1 << bit for bit in range(6))
_MAKE_DIR, _MAKE_FILE, _MAKE_SOCKET, _MAKE_PIPE = (1 << bit for bit in range(7, 11))
_MAKE_LINK, _REFER, _TRUNCATE, _CONNECT = 1 << 12, 1 << 13, 1 << 14, 1 << 16
_SCRATCH = _WRITE_FILE | _READ_FILE | _READ_DIR | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_FILE
_WIDE_SCRATCH = _EXECUTE | _MAKE_SOCKET | _MAKE_PIPE | _MAKE_LINK | _CONNECT
_RIGHTS_BY_VERSION = {1: 13, 2: 14}
_OWN_SIGNALS_AND_ABSTRACT_SOCKETS = 0b11
SCOPES, GUARDS_SOCKETS = 6, 9
"""The versions that first keep signals and abstract sockets inside, and that first guard sockets with a path."""

libc = ctypes.CDLL(None, use_errno=True)


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def version() -> int:
    """0 if the kernel has no Landlock, or a container forbids it."""
    return max(libc.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1), 0)


def without(path: Path, secrets: list[Path]) -> Iterator[Path]:
    """`path`, or the parts of it that leave out the secrets. Landlock can only allow, never except."""
    if path in secrets or not path.exists():
        return
    if not any(secret.is_relative_to(path) for secret in secrets):
        yield path
        return
    for child in path.iterdir():
        if not child.is_symlink():
            yield from without(child, secrets)


class Ruleset:
    """Prepared once, since opening the paths costs more than applying them."""

    def __init__(self, readable: Iterable[Path], wide: bool) -> None:
        self._handled = (1 << _RIGHTS_BY_VERSION.get(version(), 15)) - 1
        self._handled |= _CONNECT if version() >= GUARDS_SOCKETS else 0
        self._scoped = _OWN_SIGNALS_AND_ABSTRACT_SOCKETS if version() >= SCOPES else 0
        self._read = _READ_FILE | (_EXECUTE if wide else 0)
        self._write = _SCRATCH | _REFER | _TRUNCATE | (_WIDE_SCRATCH if wide else 0)
        self._rules = [*map(self._reading, readable), self._rule(Path(os.devnull), _READ_FILE | _WRITE_FILE)]

    def _rule(self, path: Path, rights: int) -> bytes:
        return struct.pack("=Qi", rights & self._handled, os.open(path, os.O_PATH | os.O_CLOEXEC))

    def _reading(self, path: Path) -> bytes:
        return self._rule(path, self._read | (_READ_DIR if path.is_dir() else 0))

    def apply(self, writable: Iterable[Path]) -> None:
        """Allow reading the prepared paths, and writing in these alone. The caller closes the descriptors."""
        handled = struct.pack("=QQQ", self._handled, 0, self._scoped)
        ruleset = checked(libc.syscall(_CREATE_RULESET, handled, ctypes.c_size_t(len(handled)), 0))
        for rule in (*self._rules, *(self._rule(path, self._write) for path in writable)):
            checked(libc.syscall(_ADD_RULE, ruleset, 1, rule, 0))
        checked(libc.syscall(_RESTRICT_SELF, ruleset, 0))
