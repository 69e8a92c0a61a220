"""Inside Pyodide: make it behave as a native worker's Python does, and serve."""

import gc
import os
import sys
from pathlib import Path

from chainrule.sandbox import worker
from chainrule.sandbox.wasm import integers, no_plots
from chainrule.suite.load import load_suite


class _Channel:
    def __init__(self) -> None:
        self._descriptor = os.open("/dev/channel", os.O_RDWR)

    def sendall(self, data: bytes, /) -> None:
        left = memoryview(data)
        while left:
            left = left[os.write(self._descriptor, left) :]

    def recv(self, count: int, /) -> bytes:
        return os.read(self._descriptor, count)


def load(modules: list[str]) -> None:
    worker.preload(modules)
    # Collecting one of Pyodide's own objects would call JavaScript.
    gc.freeze()


def prepare(suites: list[str], modules: list[str]) -> None:
    """Writes to the channel only to say what stands in the way."""
    os.environ.update(HOME="/work", TMPDIR="/work")
    sys.path[:] = filter(None, sys.path)
    sys.meta_path[:] = [finder for finder in sys.meta_path if "pyodide" not in type(finder).__module__]
    sys.meta_path.append(no_plots.Finder())
    integers.install()
    try:
        for suite in suites:
            load_suite(Path(suite))
    except Exception as error:
        _Channel().sendall(f"{Path(suite).name} fails with {type(error).__name__}: {error}".encode())
    # No extension module can be loaded after this, and the usual ones bring in all of NumPy's.
    load([*worker.USUAL_MODULES, *modules])


def serve() -> None:
    worker.serve(_Channel())
