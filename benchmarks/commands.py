"""Every other command, and what building costs."""

import shutil
from pathlib import Path

from benchmarks.grading import CLASS, HEADLINE, class_of
from benchmarks.growth import write_download
from benchmarks.timing import duration, heading, median, ratio, row, timed
from chainrule.course import Course


def commands(course: Course, scratch: Path, sample: int) -> None:
    def show(title: str, *arguments: object, runs: int = 1) -> float:
        seconds = median(lambda: timed("chainrule", *arguments, cwd=course.root), runs)
        row(title, duration(seconds))
        return seconds

    write_download(class_of(course, HEADLINE), CLASS, scratch / "download.zip")
    (scratch / "roster.csv").write_text("\n".join(["id", *(f"s{number:03}" for number in range(1, 301))]))
    heading("Other commands", "Command", "Time")
    show("`--help`", "--help", runs=5)
    show("`start`", "start", scratch / "work")
    show("`status`, nothing started", "status", scratch / "work", runs=3)
    for source in course.sources():
        shutil.copy(source.notebook, scratch / "work" / source.id)
    show("`status`, everything solved", "status", scratch / "work", runs=3)
    show(f"`collect`, {CLASS} students", "collect", HEADLINE, scratch / "download.zip")
    timed("chainrule", "grade", HEADLINE, cwd=course.root)
    show(f"`export`, {CLASS} students", "export", HEADLINE, runs=3)
    show("`exam`, 300 papers", "exam", "midterm", "--roster", scratch / "roster.csv", "--out", scratch / "papers")
    for kind in ("students", "gradescope"):
        show(f"`bundle {kind}`", "bundle", kind, HEADLINE, "--out", scratch / f"{kind}.zip", runs=3)
    whole = show("`build`, everything", "build", "--force")
    with (course.root / "source" / HEADLINE / "backprop.lesson.py").open("a", encoding="utf-8") as lesson:
        lesson.write("\n# %% [markdown]\n# One more sentence.\n")
    one = timed("chainrule", "build", cwd=course.root).seconds
    row("`build`, after editing one lesson", f"{duration(one)} ({ratio(whole, one)} faster)")
    show("`build`, nothing changed", "build", runs=3)
