"""Confining a freshly forked worker, before it sees any student's code. Linux only."""

import ctypes
import os
import resource
import site
import socket
import struct
import sys
import sysconfig
from pathlib import Path

from chainrule.course import ENGINE
from chainrule.sandbox import landlock, refusals
from chainrule.sandbox.landlock import checked, libc
from chainrule.sandbox.rights import WideRights
from chainrule.sandbox.scratch import SHARED_MEMORY, Scratch
from chainrule.sandbox.syscalls import compile_filter

MAX_FILE_BYTES = 64 << 20
_SYSTEM = "/usr/lib /usr/lib64 /lib /lib64 /usr/share/zoneinfo /usr/share/fonts /etc/ld.so.cache /dev/urandom"
# Not /usr/local/share, where nbgrader keeps its exchange.
_PROGRAMS = """/bin /usr/bin /usr/libexec /usr/include /usr/share /usr/local/bin /usr/local/lib /dev/zero /dev/random
    /etc/passwd /etc/group /etc/localtime /etc/mime.types /etc/os-release /etc/fonts /etc/ssl/certs /etc/ssl/openssl.cnf
    /proc/cpuinfo /proc/meminfo /proc/stat /sys/devices/system/cpu /sys/devices/system/node /sys/fs/cgroup/cpu.max
    /sys/fs/cgroup/cpu/cpu.cfs_quota_us /sys/fs/cgroup/cpu/cpu.cfs_period_us"""
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 36, 38
_SET_FILTER, _NEW_LISTENER = 1, 8
_OPENED_BY_RULES = 3
_CAPABILITY_VERSION = 0x20080522
# Above the ids that systems give to people. Each worker adds its process id, so no two share a user.
_FIRST_SPARE_USER = 60_000


def _prctl(option: int, *values: int) -> None:
    checked(libc.prctl(option, *map(ctypes.c_ulong, (*values, 0, 0, 0, 0)[:4])))


def end_with_parent() -> None:
    _prctl(_PR_SET_PDEATHSIG, 9)


def adopt_orphans() -> None:
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def _libraries() -> set[Path]:
    """What Python needs to import. A virtual environment's root is not among them: a course may live there."""
    python = [sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib", *site.getsitepackages(), str(ENGINE)]
    installed = [entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
    return {Path(path).resolve() for path in (*python, *installed, *_SYSTEM.split())}


def readable_paths(secrets: list[Path], rights: WideRights | None) -> list[Path]:
    paths = _libraries()
    if rights:
        python = [f"{sys.prefix}/bin", f"{sys.prefix}/pyvenv.cfg", f"{sys.base_prefix}/bin", sys.executable]
        paths |= {Path(path).resolve() for path in (*python, *_PROGRAMS.split(), *rights.readable)}
    secrets = [path.resolve() for path in (*secrets, ENGINE / "kit")]
    return [part for path in paths for part in landlock.without(path, secrets)]


def has_local_sockets(rights: WideRights | None, private: bool) -> bool:
    """Without a network of its own, a worker would share the names of abstract sockets with others."""
    return bool(rights) and private and landlock.version() >= landlock.GUARDS_SOCKETS


class Confinement:
    def __init__(self, secrets: list[Path], rights: WideRights | None, scratch: Scratch) -> None:
        """Raises OSError or RuntimeError where this machine cannot confine."""
        import pyseccomp

        self._rules = None
        if landlock.version():
            self._rules = landlock.Ruleset(readable_paths(secrets, rights), bool(rights))
        elif os.geteuid() != 0:
            raise RuntimeError("this kernel or container has no Landlock")
        self._rights = rights
        self._shared_memory = [path for path in scratch.mounts if path == SHARED_MEMORY]
        self._seccomp = pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, "seccomp")
        program = compile_filter(bool(rights), has_local_sockets(rights, bool(scratch.mounts)))
        self._filter = ctypes.create_string_buffer(program, len(program))
        self._header = struct.pack("HP", len(program) // 8, ctypes.addressof(self._filter))

    def apply(self, scratch: Path, channel: socket.socket) -> None:
        """With wide rights, this sends the descriptors that a supervisor needs down the channel."""
        largest = self._rights.scratch_mb << 20 if self._rights else MAX_FILE_BYTES
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest, largest))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        _prctl(_PR_SET_NO_NEW_PRIVS, 1)
        if self._rights:
            # Together its processes can outgrow the machine. Then the kernel must end these, and no others.
            Path("/proc/self/oom_score_adj").write_bytes(b"1000")
        # Some Pythons close a range by a call for each number in it, so the range must be short.
        last = max(map(int, os.listdir("/proc/self/fd"))) + _OPENED_BY_RULES  # noqa: PTH208
        if self._rules:
            self._rules.apply([scratch, *self._shared_memory])
            checked(libc.capset(struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(24)))
        else:
            _become_nobody(scratch)
        os.closerange(3, channel.fileno())
        os.closerange(channel.fileno() + 1, last + 1)
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024 if self._rights else 256,) * 2)
        # After the change of user, which clears it.
        end_with_parent()
        listener = checked(libc.syscall(self._seccomp, _SET_FILTER, _NEW_LISTENER if self._rights else 0, self._header))
        if self._rights:
            refusals.reports, theirs = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
            socket.send_fds(channel, [b"."], [listener, theirs])
            os.close(listener)
            os.close(theirs)


def _become_nobody(scratch: Path) -> None:
    user = _FIRST_SPARE_USER + os.getpid() % 5000
    for path in (scratch, *scratch.rglob("*")):
        os.chown(path, user, user)
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)
