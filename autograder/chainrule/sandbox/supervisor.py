"""On the trusted side: answering the system calls of a worker with wide rights that a filter cannot judge.

A worker can change its memory while a call waits. So a path that is read here only ever explains a refusal, or is
acted on here. What may be opened is Landlock's decision.
"""

import errno
import fcntl
import os
import re
import select
import socket
import struct
import sys
import threading
import time
from contextlib import suppress
from ctypes import c_int
from functools import cache
from pathlib import Path

from chainrule.sandbox.scratch import SHARED_MEMORY, members
from chainrule.sandbox.syscalls import SUPERVISED

MAX_TASKS = 128 + 2 * (os.cpu_count() or 1)
"""Processes and threads together. A pool starts one for each core."""

# From <linux/seccomp.h>.
_RECEIVE, _SEND, _ADD_DESCRIPTOR, _GO_ON = 0xC0502100, 0xC0182101, 0x40182103, 1
_CALL, _REPLY, _DESCRIPTOR = struct.Struct("=QIIiIQ6Q"), struct.Struct("=QqiI"), struct.Struct("=QIIII")
_CURRENT_FOLDER, _SA_RESTART = -100, 0x10000000
_ABOUT_A_PROCESS = re.compile(r"/proc/(self|\d+)/(stat|statm|status|maps|cmdline)")
# Libraries look here, and do without.
_OPTIONAL = ("/proc/", "/sys/", "/dev/", "/etc/", "/var/cache/", "/usr/local/share/fonts/")


@cache
def _names() -> dict[int, str]:
    import pyseccomp

    return {pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, name): name for name in SUPERVISED.split()}


class Supervisor:
    def __init__(
        self, descriptors: list[int], group: int, scratch: Path, readable: list[Path], private: bool, sockets: bool
    ) -> None:
        self._listener, self._reports = descriptors
        self._group, self._sockets = group, sockets
        self._scratch = f"{scratch}/"
        self._writable = (self._scratch, f"{SHARED_MEMORY}/") if private else (self._scratch,)
        self._readable = (*self._writable, *(f"{path}/" for path in readable))
        self._spare_tasks = MAX_TASKS - 1
        self._stopped, self._stop = os.pipe()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        os.write(self._stop, b".")
        self._thread.join()
        for descriptor in (self._listener, self._reports, self._stopped, self._stop):
            os.close(descriptor)

    def _serve(self) -> None:
        waiting = select.poll()
        for descriptor in (self._listener, self._stopped):
            waiting.register(descriptor, select.POLLIN)
        while waiting.poll() == [(self._listener, select.POLLIN)]:
            with suppress(OSError):  # The caller has gone.
                fcntl.ioctl(self._listener, _RECEIVE, buffer := bytearray(_CALL.size))
                call, pid, _, number, _, _, *arguments = _CALL.unpack(buffer)
                try:
                    result = self._answer(call, pid, _names()[number], arguments)
                    reply = (0, 0, _GO_ON) if result is None else (result, 0, 0)
                except (OSError, OverflowError, ValueError) as error:
                    reply = (0, -(getattr(error, "errno", None) or errno.EINVAL), 0)
                fcntl.ioctl(self._listener, _SEND, _REPLY.pack(call, *reply))

    def _report(self, refused: str) -> None:
        with suppress(OSError):
            os.write(self._reports, os.fsencode(refused) + b"\0")

    def _refuse(self, refused: str, number: int = errno.EPERM) -> OSError:
        self._report(refused)
        return OSError(number, refused)

    def _answer(self, call: int, pid: int, name: str, arguments: list[int]) -> int | None:
        """The call's result, or None to let the kernel make it. Raises its error."""
        first = c_int(arguments[0]).value
        if name in ("open", "chmod"):
            first, arguments = _CURRENT_FOLDER, [0, *arguments]
        if name in ("open", "openat"):
            with suppress(OSError, OverflowError, ValueError):
                return self._open(call, pid, first, _text_at(pid, arguments[1]), arguments[2])
        elif name in ("chmod", "fchmodat"):
            return self._chmod(_seen_from(pid, first, _text_at(pid, arguments[1])), arguments[2])
        elif name == "fchmod":
            return self._chmod(f"/proc/{pid}/fd/{first}", arguments[1])
        elif name in ("kill", "tgkill"):
            return self._signal(first, c_int(arguments[1]).value)
        elif name == "socket":
            if first != socket.AF_UNIX:
                raise self._refuse("the network")
            if not (self._sockets and arguments[1] & 0xF == socket.SOCK_STREAM):
                # libc tries a non-blocking one to look up a user, and does without.
                if not arguments[1] & socket.SOCK_NONBLOCK:
                    self._report("a local socket")
                raise OSError(errno.EPERM, "a local socket")
        elif name == "rt_sigaction":
            _restart_calls(pid, arguments[1])
        else:
            self._count_task()
        return None

    def _count_task(self) -> None:
        if self._spare_tasks <= 0:
            self._spare_tasks = MAX_TASKS
            for pid in members(self._group):
                with suppress(OSError):
                    self._spare_tasks -= len(list(Path(f"/proc/{pid}/task").iterdir()))
        if self._spare_tasks <= 0:
            raise self._refuse(f"more than {MAX_TASKS} processes and threads", errno.EAGAIN)
        self._spare_tasks -= 1

    def _signal(self, target: int, number: int) -> int | None:
        """A process that believes it leads a group stands for that group."""
        if target == 0:
            return 0
        if os.getpgid(abs(target)) != self._group:
            raise self._refuse("a signal to another process")
        if target > 0:
            return None
        os.kill(-target, number)
        return 0

    def _chmod(self, path: str, mode: int) -> int:
        """Landlock does not guard modes. The owner keeps the right to delete."""
        file = os.open(path, os.O_PATH)
        try:
            if not f"{(held := Path(f'/proc/self/fd/{file}')).readlink()}/".startswith(self._writable):
                raise self._refuse("a change to a file outside its folder")
            held.chmod(mode & 0o777 | (0o700 if held.is_dir() else 0))
        finally:
            os.close(file)
        return 0

    def _open(self, call: int, pid: int, folder: int, name: str, flags: int) -> int | None:
        if about := _ABOUT_A_PROCESS.fullmatch(name):
            # Landlock could allow all of /proc or none of it.
            subject = pid if about[1] == "self" else int(about[1])
            if os.getpgid(subject) != self._group:
                return None
            with Path(f"/proc/{subject}/{about[2]}").open("rb") as opened:
                request = bytearray(_DESCRIPTOR.pack(call, 0, opened.fileno(), 0, os.O_CLOEXEC))
                return fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, request)
        is_shared_memory = name.startswith(f"{SHARED_MEMORY}/")
        if flags & os.O_PATH or "__pycache__" in name or name in sys.path:
            return None
        if name.startswith(("/proc/", "/dev/")) and not is_shared_memory:
            return None  # Their links would lead to this process's own files.
        path = _seen_from(pid, folder, name)
        is_new = flags & os.O_CREAT and not Path(path).exists()
        file = os.open(Path(path).parent if is_new else path, os.O_PATH)
        try:
            real = f"{Path(f'/proc/self/fd/{file}').readlink()}/"
        finally:
            os.close(file)
        writes = is_new or flags & os.O_ACCMODE
        is_optional = real.startswith(_OPTIONAL) and not is_shared_memory
        if not is_optional and not real.startswith(self._writable if writes else self._readable):
            self._report(f"{'writing' if writes else 'reading'} {name}")
        return None


class GroupClock:
    """The time that a worker and its children have computed, or all slept. Waiting for a free core is not counted."""

    def __init__(self, group: int) -> None:
        self._group, self._seconds, self._checked = group, 0.0, time.monotonic()
        self._ticks: dict[str, int] = {}

    def __call__(self) -> float:
        ticks, runnable = {}, False
        for pid in members(self._group):
            with suppress(OSError, IndexError):
                for task in Path(f"/proc/{pid}/task").iterdir():
                    stat = (task / "stat").read_bytes().rpartition(b")")[2].split()
                    ticks[task.name] = int(stat[11]) + int(stat[12])
                    runnable = runnable or stat[0] in b"RD"
        computed = sum(max(count - self._ticks.get(task, 0), 0) for task, count in ticks.items()) / 100
        now = time.monotonic()
        self._seconds += computed if runnable else max(computed, now - self._checked)
        self._ticks, self._checked = ticks, now
        return self._seconds


def _text_at(pid: int, address: int) -> str:
    with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
        return os.fsdecode(os.pread(memory.fileno(), 4096, address).partition(b"\0")[0])


def _seen_from(pid: int, folder: int, name: str) -> str:
    if name.startswith("/"):
        return f"/proc/{pid}/root{name}"
    return f"/proc/{pid}/cwd/{name}" if folder == _CURRENT_FOLDER else f"/proc/{pid}/fd/{folder}/{name}"


def _restart_calls(pid: int, action: int) -> None:
    """A child's end would interrupt a `fork` that waits for us, which no shell expects. This has it start again."""
    with suppress(OSError, OverflowError), Path(f"/proc/{pid}/mem").open("r+b", buffering=0) as memory:
        handler, flags = struct.unpack("QQ", os.pread(memory.fileno(), 16, action).ljust(16, b"\0"))
        os.pwrite(memory.fileno(), struct.pack("QQ", handler, flags | _SA_RESTART), action)
