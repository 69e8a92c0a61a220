"""What an instructor waits for."""

import json
import shutil
import statistics
from pathlib import Path

from benchmarks.peer import plain_course
from benchmarks.timing import Timing, duration, heading, median, ratio, row, timed
from benchmarks.work import KINDS, Class
from chainrule.course import Course
from chainrule.gradebook.cells.items import load_criteria
from chainrule.grading.sandboxes import fetch_wasm
from chainrule.judge.criteria import Criteria

HEADLINE = "05-backprop"
CLASS = 200


def class_of(course: Course, id: str) -> tuple[Class, Criteria]:
    source = next(each for each in course.sources() if each.id == id)
    return Class(course, source), load_criteria(course.released(id))


def _grade(root: Path, id: str, *options: Path | str, afresh: bool = True) -> Timing:
    for folder in ("graded", "autograded") if afresh else ():
        shutil.rmtree(root / folder, ignore_errors=True)
    if afresh:
        (root / "gradebook.db").unlink(missing_ok=True)
    return timed("chainrule", "grade", id, *options, "--json", cwd=root)


def _with_full_marks(timing: Timing) -> int:
    results = json.loads(timing.output)["submissions"]
    if ungraded := [each for each in results if each["status"] != "graded"]:
        raise RuntimeError(f"not graded: {ungraded[0]}")
    return sum(each["score"] == each["max_score"] for each in results)


def _stock(folder: Path, work: Class, criteria: Criteria, count: int) -> float:
    return timed("nbgrader", "autograde", work.source.id, cwd=plain_course(folder, work, criteria, count)).seconds


def _stock_for_a_class(folder: Path, work: Class, criteria: Criteria, sample: int) -> float:
    """A sample smaller than the class is scaled up, with nbgrader's start-up counted once."""
    seconds = _stock(folder, work, criteria, sample)
    if sample >= CLASS:
        return seconds
    return seconds + (CLASS - sample) * (seconds - _stock(folder, work, criteria, 1)) / (sample - 1)


def headline(course: Course, scratch: Path, sample: int) -> None:
    work, criteria = class_of(course, HEADLINE)
    stock = _stock_for_a_class(scratch / "peer", work, criteria, sample)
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
    compare("`grade` of the plain nbgrader course", plain_course(scratch / "peer", work, criteria, CLASS))


def assignments(course: Course, scratch: Path, sample: int) -> None:
    heading(f"`grade` on {CLASS} notebooks of each kind", "Assignment", "Stock", *KINDS)
    for source in course.sources()[1:]:
        work, criteria = class_of(course, source.id)
        stock = _stock_for_a_class(scratch / "peer", work, criteria, min(sample, 11))
        cells = []
        for kind in KINDS:
            timing = _grade(course.root, source.id, work.write(scratch / "class", CLASS, kind))
            if (right := _with_full_marks(timing)) != CLASS and "wrong" not in kind:
                raise RuntimeError(f"only {right} of {source.id}'s right notebooks ({kind}) have full marks")
            cells.append(f"{duration(timing.seconds)} ({ratio(stock, timing.seconds)})")
        row(source.id, duration(stock), *cells)


def scale(course: Course, scratch: Path, sample: int) -> None:
    work, _ = class_of(course, HEADLINE)
    heading("Larger classes", "Submissions", "Time", "Each", "Largest process", "Report")
    for count in (CLASS, 2000, 10_000):
        timing = _grade(course.root, HEADLINE, work.write(scratch / "class", count))
        size = (course.root / "graded" / HEADLINE / "report.html").stat().st_size
        each = f"{1000 * timing.seconds / count:.1f} ms"
        row(f"{count:,}", duration(timing.seconds), each, f"{timing.megabytes:.0f} MB", f"{size >> 10} kB")


def sandboxes(course: Course, scratch: Path, sample: int) -> None:
    folder = class_of(course, HEADLINE)[0].write(scratch / "class", CLASS)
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
