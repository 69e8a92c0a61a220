"""A fork server's scratch space: emptied between workers, and of a bounded size."""

import os
import shutil
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

SHARED_MEMORY = Path("/dev/shm")
_NEW_MOUNTS, _NEW_USERS, _NEW_NETWORK = 0x20000, 0x10000000, 0x40000000
_NO_SUID_OR_DEVICES, _RECURSIVE_SLAVE, _DETACH = 0x6, 0x84000, 2
_BLOCK = 4096


class Scratch:
    """Where Linux lets a process have mounts of its own, this is a file system in memory that nobody else sees."""

    def __init__(self, root: Path, megabytes: int, private: bool, shared_memory: bool) -> None:
        """Call this before any thread starts."""
        self._options = f"size={megabytes}m,nr_inodes={(megabytes << 20) // _BLOCK},mode=711".encode()
        self.root = root
        self.mounts: list[Path] = []
        wanted = [root, SHARED_MEMORY] if shared_memory and not root.is_relative_to(SHARED_MEMORY) else [root]
        if private:
            with suppress(OSError):
                _unshare()
                for path in wanted:
                    self._mount(path)
                    self.mounts.append(path)

    def _mount(self, path: Path) -> None:
        from chainrule.sandbox.landlock import checked, libc

        checked(libc.mount(b"tmpfs", bytes(path), b"tmpfs", _NO_SUID_OR_DEVICES, self._options))

    def _unmount(self, path: Path) -> None:
        from chainrule.sandbox.landlock import checked, libc

        checked(libc.umount2(bytes(path), _DETACH))

    def empty(self) -> None:
        for folder in self.root.iterdir():
            with suppress(RecursionError):
                shutil.rmtree(folder, ignore_errors=True)
        for path in filter(os.listdir, self.mounts):
            self._unmount(path)
            self._mount(path)

    def remove(self) -> None:
        if self.mounts:
            self._unmount(self.root)
        shutil.rmtree(self.root, ignore_errors=True)


def _unshare() -> None:
    from chainrule.sandbox.landlock import checked, libc

    user, group = os.geteuid(), os.getegid()
    if libc.unshare(_NEW_MOUNTS | _NEW_NETWORK):
        checked(libc.unshare(_NEW_USERS | _NEW_MOUNTS | _NEW_NETWORK))
        for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            Path("/proc/self", name).write_text(text, "ascii")
    checked(libc.mount(None, b"/", None, _RECURSIVE_SLAVE, None))


def members(group: int) -> list[int]:
    """A worker and the processes that it has started. None can leave the group."""
    found = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):  # noqa: PTH208
        with suppress(OSError):
            if os.getpgid(pid) == group:
                found.append(pid)
    return found


def bytes_held(folder: Path, processes: list[int]) -> int:
    """With the files that are deleted, but still open."""
    sizes = {}
    for parent, folders, files in os.walk(folder):
        for name in (*folders, *files):
            with suppress(OSError):
                status = Path(parent, name).lstat()
                sizes[status.st_ino] = max(status.st_blocks * 512, _BLOCK)
    for pid in processes:
        with suppress(OSError):
            for link in Path(f"/proc/{pid}/fd").iterdir():
                with suppress(OSError):
                    if (status := link.stat()).st_nlink == 0:
                        sizes[status.st_ino] = status.st_blocks * 512
    return sum(sizes.values())


def watch_size(folder: Path, megabytes: int, group: int, ended: threading.Event) -> None:
    """For a folder on the disk. Past its size no file can be written, and far past it the worker is ended."""
    assert sys.platform == "linux"
    import resource

    while not ended.wait(0.05):
        with suppress(OSError):
            try:
                held = bytes_held(folder, processes := members(group))
            except RecursionError:
                held = sys.maxsize
            if held > 4 * megabytes << 20:
                os.killpg(group, signal.SIGKILL)
            for pid in processes if held > megabytes << 20 else ():
                resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, 0))
