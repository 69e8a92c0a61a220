"""Whether the cost for each student stays level as a class grows."""

import csv
import json
import shutil
import zipfile
from pathlib import Path

from benchmarks.grading import HEADLINE, class_of
from benchmarks.timing import duration, heading, row, timed
from benchmarks.work import Class
from chainrule.course import Course

_MARKED, _COLLECTED = (250, 2500), (300, 6000)


def write_download(work: Class, count: int, path: Path) -> Path:
    """As Canvas names the files."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as download:
        for number, (student, notebook) in enumerate(work.notebooks(count), 1000):
            download.writestr(f"{student}_{number}_{7 * number}_backprop.ipynb", json.dumps(notebook))
    return path


def _forget_class(course: Course) -> None:
    for folder in ("submitted", "autograded", "graded", ".chainrule"):
        shutil.rmtree(course.root / folder, ignore_errors=True)
    (course.root / "gradebook.db").unlink(missing_ok=True)


def _table(title: str, sizes: tuple[int, int], small: dict[str, float], large: dict[str, float]) -> None:
    heading(title, "Command", *(f"{size:,} students" for size in sizes), "Cost for each, large against small")
    for command in small:
        growth = large[command] / sizes[1] / (small[command] / sizes[0])
        row(f"`{command}`", duration(small[command]), duration(large[command]), f"{growth:.2f}×")


def _fill_in(sheet: Path) -> None:
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    with sheet.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *([*cells[:4], cells[3], "Right."] for cells in rows)])


def _after_grading(course: Course, scratch: Path, count: int) -> dict[str, float]:
    def seconds(*arguments: object) -> float:
        return timed("chainrule", *arguments, cwd=course.root).seconds

    _forget_class(course)
    seconds("collect", HEADLINE, write_download(class_of(course, HEADLINE), count, scratch / "download.zip"))
    times = {"grade": seconds("grade", HEADLINE)}
    times["mark --sheet"] = seconds("mark", HEADLINE, "--sheet", sheet := scratch / f"marks-{count}.csv")
    _fill_in(sheet)
    times["mark --read"] = seconds("mark", HEADLINE, "--read", sheet)
    times["feedback"] = seconds("feedback", HEADLINE)
    times["term"] = seconds("term")
    times["quiz"] = seconds("quiz", HEADLINE, "--out", scratch / f"quiz-{count}")
    return times


def returning(course: Course, scratch: Path, sample: int) -> None:
    _table("From grading to the term's end", _MARKED, *(_after_grading(course, scratch, size) for size in _MARKED))


def collecting(course: Course, scratch: Path, sample: int) -> None:
    work, times = class_of(course, HEADLINE), []
    for count in _COLLECTED:
        _forget_class(course)
        download = write_download(work, count, scratch / "download.zip")
        times.append({"collect": timed("chainrule", "collect", HEADLINE, download, cwd=course.root).seconds})
    _table("Collecting", _COLLECTED, *times)
