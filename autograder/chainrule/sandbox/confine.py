"""Confining a freshly forked worker, before it sees any student's code. Linux only."""

import ctypes
import os
import resource
import site
import struct
import sys
import sysconfig
from pathlib import Path

from chainrule.course import ENGINE
from chainrule.sandbox import landlock
from chainrule.sandbox.landlock import checked, libc
from chainrule.sandbox.syscalls import compile_filter

MAX_FILE_BYTES = 64 << 20
_SYSTEM = "/usr/lib /usr/lib64 /lib /lib64 /usr/share/zoneinfo /usr/share/fonts /etc/ld.so.cache /dev/urandom"
_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 1, 22, 38
_CAPABILITY_VERSION = 0x20080522
# Above the ids that systems give to people. Each worker adds its process id, so no two share a user.
_FIRST_SPARE_USER = 60_000


def _prctl(option: int, *values: int) -> None:
    checked(libc.prctl(option, *map(ctypes.c_ulong, (*values, 0, 0, 0, 0)[:4])))


def end_with_parent() -> None:
    _prctl(_PR_SET_PDEATHSIG, 9)


def _libraries() -> set[Path]:
    """What Python needs to import. A virtual environment's root is not among them: a course may live there."""
    python = [sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib", *site.getsitepackages(), str(ENGINE)]
    installed = [entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
    return {Path(path).resolve() for path in (*python, *installed, *_SYSTEM.split())}


class Confinement:
    def __init__(self, secrets: list[Path]) -> None:
        """Raises OSError or RuntimeError where this machine cannot confine."""
        self._rules = None
        if landlock.version():
            secrets = [path.resolve() for path in (*secrets, ENGINE / "kit")]
            self._rules = landlock.Ruleset(part for path in _libraries() for part in landlock.without(path, secrets))
        elif os.geteuid() != 0:
            raise RuntimeError("this kernel or container has no Landlock")
        program = compile_filter()
        self._filter = ctypes.create_string_buffer(program, len(program))
        self._header = ctypes.create_string_buffer(struct.pack("HP", len(program) // 8, ctypes.addressof(self._filter)))

    def apply(self, scratch: Path, connection: int) -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE_BYTES,) * 2)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        _prctl(_PR_SET_NO_NEW_PRIVS, 1)
        if self._rules:
            self._rules.apply(scratch)
            checked(libc.capset(struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(24)))
        else:
            _become_nobody(scratch)
        os.closerange(3, connection)
        os.closerange(connection + 1, 1 << 20)
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        # After the change of user, which clears it.
        end_with_parent()
        _prctl(_PR_SET_SECCOMP, 2, ctypes.addressof(self._header))


def _become_nobody(scratch: Path) -> None:
    user = _FIRST_SPARE_USER + os.getpid() % 5000
    for path in (scratch, *scratch.rglob("*")):
        os.chown(path, user, user)
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)
