"""Inside Pyodide, once: compile what workers import, which takes several times as long as the rest of a start."""

import py_compile
import sys
from importlib import import_module
from pathlib import Path

from chainrule.sandbox.wasm.bundle import bundle

_MODULES = """
numpy.fft numpy.ma numpy.random numpy.testing numpy.typing msgspec sympy sympy.tensor.tensor pytest dis runpy symtable
"""


def main() -> None:
    """Writes the whole library to the channel."""
    sys.dont_write_bytecode = False
    for name in _MODULES.split():
        import_module(name)
    import_module("IPython.core.interactiveshell").InteractiveShell.instance(ipython_dir="/tmp").run_cell("%time 1")
    for module in list(sys.modules.values()):
        if (cached := getattr(module, "__cached__", None)) and not Path(cached).exists():
            py_compile.compile(str(module.__file__))
    files = {str(path): path.read_bytes() for path in Path("/lib").glob("python*/**/*") if path.is_file()}
    Path("/dev/channel").write_bytes(bundle(files))
