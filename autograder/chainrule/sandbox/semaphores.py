"""Process pools where a worker has no /dev/shm, in which libc keeps the semaphores that have names."""

import _multiprocessing
import ctypes
import mmap
import os
from typing import Any

from chainrule.sandbox.landlock import checked, libc

_NAMED: Any = _multiprocessing.SemLock
_pages: list[mmap.mmap] = []


class _Inherited(_NAMED):
    """Forked children need no name for a semaphore. It can lie in memory that they share with their parent."""

    def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> Any:
        if not unlink:
            return _NAMED(kind, value, maxvalue, name, unlink)
        _pages.append(page := mmap.mmap(-1, mmap.PAGESIZE))
        address = ctypes.addressof(ctypes.c_char.from_buffer(page))
        checked(libc.sem_init(ctypes.c_void_p(address), 1, value))
        return _NAMED._rebuild(address, kind, maxvalue, None)


def do_without_shared_memory() -> None:
    """Call this before libraries are imported. joblib's processes are not forked, so its jobs run one by one."""
    os.environ["JOBLIB_MULTIPROCESSING"] = "0"
    vars(_multiprocessing)["SemLock"] = _Inherited
