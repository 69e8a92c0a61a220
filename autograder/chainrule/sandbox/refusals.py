"""Inside a worker: noticing that the sandbox refused something, whatever a library made of that."""

import errno
import os
from contextlib import suppress

reports: int | None = None
"""The pipe on which the supervisor, if there is one, says what it saw refused."""

_ERRORS = {errno.EPERM, errno.EACCES, errno.ENOSPC, errno.EFBIG, errno.EMFILE, errno.ENOSYS, errno.ENOTSUP}


def reported() -> str:
    """The first refusal since the last call."""
    if reports is not None:
        with suppress(OSError):
            return os.read(reports, 1 << 16).decode(errors="replace").partition("\0")[0]
    return ""


def behind(error: BaseException | None) -> str:
    """The refusal that led to an exception, if one did."""
    waiting, seen = [error], set()
    while waiting:
        if (error := waiting.pop()) is None or id(error) in seen:
            continue
        seen.add(id(error))
        if isinstance(error, MemoryError):
            return "more memory"
        if isinstance(error, OSError) and isinstance(error.errno, int) and error.errno in _ERRORS:
            return f"{error.filename or 'a request'} ({error.strerror})"
        waiting += [error.__cause__, error.__context__]
        waiting += error.exceptions if isinstance(error, BaseExceptionGroup) else []
    return ""
