"""What an instructor waits for."""

import json
import shutil
import statistics
from functools import partial
from itertools import pairwise
from pathlib import Path

from benchmarks.peer import plain_course
from benchmarks.timing import Timing, duration, heading, median, ratio, row, timed
from benchmarks.work import KINDS, Class
from chainrule.course import Course
from chainrule.grading.sandboxes import fetch_wasm

HEADLINE = "05-backprop"
CLASS = 200
_STOCK_SECONDS: dict[str, float] = {}
_SMALL_SAMPLE = 11
_ENDLESS_HELPERS = {
    "forgets to count": "def helper(xs):\n    i = total = 0\n    while i < len(xs):\n        total += xs[i]",
    "never converges": "def helper(xs):\n    x = xs[0]\n    while abs(x) > 1e-9:\n        x = -x",
    "counts the wrong way": "def helper(xs):\n    i = 0\n    while i < len(xs):\n        i -= 1",
    "waits for a draw that never comes": "def helper(xs):\n    while np.random.rand() < xs[0]:\n        pass",
}


def class_of(course: Course, id: str) -> Class:
    return Class(course, next(source for source in course.sources() if source.id == id))


def _grade(root: Path, id: str, *options: Path | str, afresh: bool = True) -> Timing:
    for folder in ("graded", "autograded") if afresh else ():
        shutil.rmtree(root / folder, ignore_errors=True)
    if afresh:
        (root / "gradebook.db").unlink(missing_ok=True)
    return timed("chainrule", "grade", id, *options, "--json", cwd=root)


def _with_full_marks(timing: Timing) -> int:
    results = json.loads(timing.output)["submissions"]
    if ungraded := [result for result in results if result["status"] != "graded"]:
        raise RuntimeError(f"not graded: {ungraded[0]}")
    return sum(result["score"] == result["max_score"] for result in results)


def _stock(folder: Path, work: Class, sample: int) -> float:
    """For a whole class, timed once in a run. Only the headline's is timed on all of `sample`.

    A smaller number is scaled up by the median time from one graded notebook to the next. That leaves out the odd
    kernel which takes 3 s longer to start, and so favours the peer.
    """
    if (id := work.source.id) not in _STOCK_SECONDS:
        count = sample if id == HEADLINE else min(sample, _SMALL_SAMPLE)
        seconds = timed("nbgrader", "autograde", id, cwd=plain_course(folder, work, count)).seconds
        written = sorted(path.stat().st_mtime for path in folder.glob("autograded/*/*/*.ipynb"))
        gaps = [later - earlier for earlier, later in pairwise(written)]
        _STOCK_SECONDS[id] = seconds + (CLASS - count) * statistics.median(gaps)
    return _STOCK_SECONDS[id]


def headline(course: Course, scratch: Path, sample: int) -> None:
    work = class_of(course, HEADLINE)
    stock = _stock(scratch / "peer", work, sample)
    heading(f"{CLASS} notebooks of {HEADLINE}, a fifth wrong", "Command", "Time", "Against stock `autograde`")
    row(f"stock `nbgrader autograde` (timed on {sample})", duration(stock), "")

    def compare(title: str, root: Path, *source: Path) -> None:
        seconds = median(lambda: _grade(root, HEADLINE, *source))
        again = _grade(root, HEADLINE, *source, afresh=False)
        if (right := _with_full_marks(again)) != CLASS * 4 // 5 and root == course.root:
            raise RuntimeError(f"{right} students have full marks")
        row(title, duration(seconds), ratio(stock, seconds))
        row(
            "and again, with nothing changed", duration(again.seconds), f"{ratio(seconds, again.seconds)} the row above"
        )

    compare("`grade` of a folder, with pages and report", course.root, work.write(scratch / "class", CLASS))
    for student, notebook in work.notebooks(CLASS):
        work.hand_in(notebook, course.root / "submitted" / student / HEADLINE)
    compare("`grade` with the gradebook written", course.root)
    compare("`grade` of the plain nbgrader course", plain_course(scratch / "peer", work, CLASS))


def _by_kind(course: Course, scratch: Path, sample: int, ids: list[str], kinds: tuple[str, ...]) -> None:
    heading(f"`grade` on {CLASS} notebooks", "Assignment", "Stock", *kinds)
    for id in ids:
        work = class_of(course, id)
        stock = _stock(scratch / "peer", work, sample)
        cells = []
        for kind in kinds:
            folder = work.write(scratch / "class", CLASS, kind)
            seconds = median(partial(_grade, course.root, id, folder))
            right = _with_full_marks(_grade(course.root, id, folder, afresh=False))
            if right != CLASS and "wrong" not in kind:
                raise RuntimeError(f"only {right} of {id}'s right notebooks ({kind}) have full marks")
            cells.append(f"{duration(seconds)} ({ratio(stock, seconds)})")
        row(id, duration(stock), *cells)


def assignments(course: Course, scratch: Path, sample: int) -> None:
    _by_kind(course, scratch, sample, [source.id for source in course.sources()[1:]], KINDS[:1])


def kinds(course: Course, scratch: Path, sample: int) -> None:
    _by_kind(course, scratch, sample, [HEADLINE], KINDS)


def matrix(course: Course, scratch: Path, sample: int) -> None:
    _by_kind(course, scratch, sample, [source.id for source in course.sources()[1:]], KINDS)


def endless(course: Course, scratch: Path, sample: int) -> None:
    work = class_of(course, HEADLINE)
    heading(f"A helper that never returns, called by {len(work.criteria.names)} answers", "Loop", "Time", "Time limits")
    for loop, helper in _ENDLESS_HELPERS.items():
        seconds = _grade(course.root, HEADLINE, work.hand_in(work.with_helper(helper), scratch / "s001")).seconds
        row(loop, duration(seconds), f"{seconds / course.settings.limits.seconds:.1f}")


def scale(course: Course, scratch: Path, sample: int) -> None:
    work = class_of(course, HEADLINE)
    heading("Larger classes", "Submissions", "Time", "Each", "Largest process", "Report")
    for count in (CLASS, 2000, 10_000):
        timing = _grade(course.root, HEADLINE, work.write(scratch / "class", count))
        size = (course.root / "graded" / HEADLINE / "report.html").stat().st_size
        each = f"{1000 * timing.seconds / count:.1f} ms"
        row(f"{count:,}", duration(timing.seconds), each, f"{timing.megabytes:.0f} MB", f"{size >> 10} kB")


def sandboxes(course: Course, scratch: Path, sample: int) -> None:
    folder = class_of(course, HEADLINE).write(scratch / "class", CLASS)
    fetch_wasm()
    heading(f"{CLASS} notebooks of {HEADLINE} in each sandbox", "Sandbox", "Time", "Against native")
    seconds, scores = {}, {}
    for name in ("native", "wasm"):
        timings = [_grade(course.root, HEADLINE, folder, "--sandbox", name) for _ in range(3)]
        seconds[name] = statistics.median(timing.seconds for timing in timings)
        scores[name] = [result["score"] for result in json.loads(timings[0].output)["submissions"]]
        row(name, duration(seconds[name]), ratio(seconds[name], seconds["native"]))
    if scores["wasm"] != scores["native"]:
        raise RuntimeError("the two sandboxes give different scores")
