"""What a student waits for."""

import statistics
import subprocess
import time
from pathlib import Path

import nbclient
import nbformat

from benchmarks.grading import class_of
from benchmarks.peer import plain, pytest_module
from benchmarks.timing import ENVIRONMENT, duration, heading, median, ratio, row, timed
from benchmarks.work import Notebook
from chainrule.course import Course

_LIVE = """
import time
times = []
for name in {names}:
    started = time.perf_counter()
    check(name)
    times.append(time.perf_counter() - started)
sorted(times)[len(times) // 2]
"""


def _in_a_kernel(notebook: Notebook, names: list[str], folder: Path) -> float:
    """The median over the exercises, each checked once."""
    sources = (
        cell["source"] for cell in notebook["cells"] if cell["cell_type"] == "code" and "scratch" not in cell["id"]
    )
    kept = [text for text in sources if not text.startswith(("with demo", "check("))]
    cells = [nbformat.v4.new_code_cell(text) for text in (*kept, _LIVE.format(names=names))]
    done = nbclient.execute(nbformat.v4.new_notebook(cells=cells), cwd=str(folder))
    return float(done.cells[-1].outputs[-1].data["text/plain"])


def _watched(path: Path) -> float:
    """From a save to the new verdict."""
    command, times = ["chainrule", "check", str(path), "--watch", "--json"], []
    with subprocess.Popen(command, env=ENVIRONMENT, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as watcher:
        assert watcher.stdout
        watcher.stdout.readline()
        for _ in range(5):
            time.sleep(0.2)
            started = time.perf_counter()
            path.write_text(path.read_text(encoding="utf-8").replace("# Attempt", "# Attempt 1"), encoding="utf-8")
            watcher.stdout.readline()
            times.append(time.perf_counter() - started)
        watcher.kill()
    return statistics.median(times)


def _one(course: Course, id: str, scratch: Path) -> None:
    work = class_of(course, id)
    criteria = work.criteria
    *_, (_, notebook) = work.notebooks(5)
    path = work.hand_in(notebook, scratch / "work" / id)
    theirs = work.hand_in(plain(notebook, criteria), scratch / "plain" / id)
    theirs.with_name("test_plain.py").write_text(pytest_module(notebook, criteria), encoding="utf-8")
    validate = median(lambda: timed("nbgrader", "validate", theirs, cwd=theirs.parent))
    pytest = median(lambda: timed("pytest", "-q", "--tb=line", cwd=theirs.parent, codes=(0, 1)))
    check = median(lambda: timed("chainrule", "check", path, cwd=scratch, codes=(0, 1)), 5)
    live, watched = _in_a_kernel(notebook, criteria.names, path.parent), _watched(path)
    row(id, *map(duration, (validate, pytest, check)), ratio(validate, check), duration(live), duration(watched))


def checking(course: Course, scratch: Path, sample: int) -> None:
    timed("chainrule", "start", scratch / "work", cwd=course.root)
    columns = ("`nbgrader validate`", "cold `pytest`", "`check`", "Against `validate`", "`check(fn)`", "`--watch`")
    heading("Checking one notebook with two mistakes in it", "Assignment", *columns)
    for source in course.sources()[1:]:
        _one(course, source.id, scratch)
