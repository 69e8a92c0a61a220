"""Writing files whole and one writer at a time, and noticing when they change."""

import errno
import hashlib
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_TRIES, _PAUSE = 20, 0.05


def _replace(path: Path, new: Path) -> None:
    if sys.platform != "win32":
        new.replace(path)
        return
    # Windows refuses while anything has either file open, as a virus scanner or another reader does for a moment.
    for _ in range(_TRIES):
        with suppress(PermissionError):
            new.replace(path)
            return
        time.sleep(_PAUSE)
    advice = "it cannot be replaced. If another program, such as Excel, has it open, close it and run this again"
    raise PermissionError(errno.EACCES, advice, str(path))


def write_whole(path: Path, content: str | bytes) -> None:
    """After a kill or a full disk, `path` holds the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.partial")
    try:
        partial.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        _replace(path, partial)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """A second writer to the folder waits for the first."""
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        yield


def path_from(start: Path, path: Path) -> Path:
    """Relative, unless Windows has the two on different drives."""
    try:
        return Path(os.path.relpath(path, start))
    except ValueError:
        return path.absolute()


def digest(parts: Iterable[str | bytes]) -> str:
    total = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="replace") if isinstance(part, str) else part
        total.update(b"%d:" % len(data))
        total.update(data)
    return total.hexdigest()[:32]


def digest_files(paths: Iterable[Path]) -> str:
    in_order = sorted(paths, key=lambda path: path.parts)  # Windows would otherwise ignore case.
    return digest(part for path in in_order for part in (path.name, path.read_bytes()))
