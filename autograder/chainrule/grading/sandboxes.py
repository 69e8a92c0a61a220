"""Choosing the back end that confines workers, and starting the one for WebAssembly."""

import sys
from collections.abc import Sequence
from contextlib import ExitStack
from ctypes.util import find_library
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from chainrule.grading.job import Job
from chainrule.grading.terms import Terms
from chainrule.sandbox.process import Launcher
from chainrule.sandbox.session import Code, Session
from chainrule.sandbox.wasm.errors import WasmUnavailable
from chainrule.submission.cells import Cell
from chainrule.submission.find import Submission
from chainrule.submission.program import Program

Sandbox = Literal["native", "wasm"]
_ELSEWHERE = "Grade it on Linux, in WSL 2, or in the container of docs/platforms.md."
_LOOK_UP = "from importlib.util import find_spec\ndef has(name): return find_spec(name) is not None"


def _wasm_is_installed() -> bool:
    # Only the path is searched. Once setuptools' own finder has been asked for pip, nbgrader cannot be imported.
    return all(map(PathFinder.find_spec, ("deno", "pip", "platformdirs", "psutil")))


def best_sandbox() -> Sandbox:
    if sys.platform != "linux":
        return "wasm"
    if not _wasm_is_installed():
        return "native"
    from chainrule.sandbox import landlock

    return "native" if landlock.version() and find_library("seccomp") else "wasm"


def fetch_wasm() -> None:
    if not _wasm_is_installed():
        raise WasmUnavailable('it is not installed. Run pip install -e ".[wasm]" in the folder of the kit.')
    from chainrule.sandbox.wasm.runtime import fetch_runtime

    fetch_runtime()


def _missing_libraries(terms: Terms, job: Job, launcher: Launcher) -> list[str]:
    """Those that the instructor's notebooks import, and that a native worker would have."""
    own = {path.parts[0].removesuffix(".py") for notebook in job.templates for path in notebook.data}
    named = {name.partition(".")[0] for notebook in job.templates for name in notebook.imports} - own
    with Session(launcher, Code(Program([Cell("code", _LOOK_UP, 0)]).statements), seconds=60) as session:
        session.begin()
        missing = {name for name in named if not session.fetch("has")(name) and find_spec(name)}
    # The stand-in for Matplotlib will do unless a test cell or a marker may look at a plot.
    if any(
        original.is_manual or terms.kind == "nbgrader" for notebook in job.templates for original in notebook.to_run
    ):
        missing |= named & {"matplotlib"}
    return sorted(missing)


def _failures_of_solution(terms: Terms, job: Job, launcher: Launcher) -> list[str]:
    if terms.course and terms.kind == "nbgrader":
        solution = terms.course.folder("source", assignment=terms.id)
    elif terms.source:
        solution = terms.source.notebook
    else:
        return []
    items = job.examine(Submission("solution", solution), launcher).result.exercises
    return [f"{item.name}: {item.message}" for item in items if item.status in ("failed", "not_graded")]


def wasm_launcher(terms: Terms, job: Job, secrets: Sequence[Path]) -> Launcher:
    """Raises `WasmUnavailable` unless the sandbox holds, and can give this assignment its right grades."""
    fetch_wasm()
    from chainrule.sandbox.wasm.launcher import WasmLauncher
    from chainrule.sandbox.wasm.selftest import prove_isolation

    spec = job.spec
    with ExitStack() as unless_fit:
        launcher = unless_fit.enter_context(WasmLauncher(spec.limits, suites=spec.suites, modules=spec.modules))
        prove_isolation(launcher, secrets)
        if missing := _missing_libraries(terms, job, launcher):
            raise WasmUnavailable(f"{terms.id} needs {', '.join(missing)}, which it lacks.\n{_ELSEWHERE}")
        if failures := _failures_of_solution(terms, job, launcher):
            raise WasmUnavailable(f"the solution of {terms.id} fails there.\n{failures[0]}\n{_ELSEWHERE}")
        unless_fit.pop_all()
    return launcher
