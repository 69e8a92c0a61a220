"""Workers in Pyodide, one at a time. One host serves many, and is replaced when a run leaves it unfit."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from chainrule.course import ENGINE, Limits
from chainrule.sandbox.process import Process, files_to_copy
from chainrule.sandbox.wasm.errors import WasmUnavailable
from chainrule.sandbox.wasm.host import Host, Kind
from chainrule.sandbox.wasm.runtime import PACKAGES, fetch_runtime

SLOWDOWN = 3
"""Time limits are this much longer, so that an answer which is in time natively is in time here."""
_GUEST = "from chainrule.sandbox.wasm import guest\n"


def _engine_files() -> dict[str, bytes]:
    """All that a native worker can read of the engine, which leaves out the kit."""
    names = (path.relative_to(ENGINE) for path in ENGINE.rglob("*") if path.is_file())
    wanted = (name for name in names if name.parts[0] != "kit" and "__pycache__" not in name.parts)
    return {f"{PACKAGES}/chainrule/{name.as_posix()}": (ENGINE / name).read_bytes() for name in wanted}


class WasmLauncher:
    def __init__(self, limits: Limits, *, suites: Sequence[Path] = (), modules: Sequence[str] = ()) -> None:
        """`suites` and `modules` are loaded once for all workers."""
        self._runtime, self._limits = fetch_runtime(), limits
        self._suites = {f"/suites/{suite.name}": suite.read_bytes() for suite in suites}
        self._modules = list(modules)
        self._host: Host | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if host := self._host:
            self._host = None
            host.kill()

    def _free_host(self) -> Host:
        if self._host and self._host.is_free():
            return self._host
        self.__exit__()
        host = self._host = Host(self._runtime, self._limits.memory_mb)
        script = f"{_GUEST}guest.prepare({list(self._suites)!a}, {self._modules!a})"
        host.start(script, _engine_files() | self._suites, Kind.PREPARE)
        try:
            problem = host.finish().decode(errors="replace")
        except OSError as error:
            problem = str(error)
        if problem:
            self.__exit__()
            raise WasmUnavailable(problem)
        return host

    def launch(self, folder: Path | None, modules: Sequence[str] = (), may_write: bool = False) -> Process:
        if new := [name for name in modules if name not in self._modules]:
            (host := self._free_host()).start(f"{_GUEST}guest.load({new!a})", {}, Kind.PREPARE)
            host.finish()
            self._modules += new
        files = {f"/work/{relative.as_posix()}": file.read_bytes() for file, relative in files_to_copy(folder)}
        (host := self._free_host()).start(f"{_GUEST}guest.serve()", files)
        return Process(host, None, host.interrupt, host.stop, host.cpu_seconds, SLOWDOWN)
