"""Running a command against the clock."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ENVIRONMENT = os.environ | {
    # Otherwise an editable install would be compiled again by every process.
    "PYTHONDONTWRITEBYTECODE": "",
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "CHAINRULE_SEED": "benchmark",
    # The pytest that we compare with starts faster without the plugins of a developer's environment.
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
}


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    """The peak of the largest process."""
    output: str


def timed(*command: object, cwd: Path, codes: tuple[int, ...] = (0,)) -> Timing:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        child = subprocess.Popen(list(map(str, command)), cwd=cwd, env=ENVIRONMENT, stdout=output, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode not in codes:
            raise RuntimeError(f"{command} exited with {child.returncode}:\n{errors.read()[-2000:]}")
        return Timing(seconds, usage.ru_maxrss / 1024, output.read())


def median(measure: Callable[[], Timing], runs: int = 3) -> float:
    return statistics.median(measure().seconds for _ in range(runs))


def heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def ratio(theirs: float, ours: float) -> str:
    return f"{theirs / ours:.{1 if theirs < 20 * ours else 0}f}×"
