"""Which files a worker may open, enforced by Linux's Landlock."""

import ctypes
import os
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

# The same on every architecture. The rights are those of <linux/landlock.h>.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = (1 << bit for bit in range(1, 6))
_MAKE_DIR, _MAKE_FILE, _REFER, _TRUNCATE = 1 << 7, 1 << 8, 1 << 13, 1 << 14
_SCRATCH = _WRITE_FILE | _READ_FILE | _READ_DIR | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_FILE
_RIGHTS_BY_VERSION = {1: 13, 2: 14}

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

    def __init__(self, readable: Iterable[Path]) -> None:
        self._handled = (1 << _RIGHTS_BY_VERSION.get(version(), 15)) - 1
        self._rules = [self._rule(path, _READ_FILE | _READ_DIR * path.is_dir()) for path in readable]
        self._rules.append(self._rule(Path(os.devnull), _READ_FILE | _WRITE_FILE))

    def _rule(self, path: Path, rights: int) -> bytes:
        return struct.pack("=Qi", rights & self._handled, os.open(path, os.O_PATH | os.O_CLOEXEC))

    def apply(self, scratch: Path) -> None:
        """Allow reading the prepared paths, and writing in `scratch` alone. The caller closes the descriptors."""
        ruleset = checked(libc.syscall(_CREATE_RULESET, struct.pack("=Q", self._handled), ctypes.c_size_t(8), 0))
        for rule in (*self._rules, self._rule(scratch, _SCRATCH | _REFER | _TRUNCATE)):
            checked(libc.syscall(_ADD_RULE, ruleset, 1, rule, 0))
        checked(libc.syscall(_RESTRICT_SELF, ruleset, 0))
