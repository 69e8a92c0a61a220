"""Formgrader's buttons, through the API that they call."""

import json
from contextlib import chdir

import pytest

from nbgrader_support import QUESTION, RIGHT, WARMUP, answered, append, grade, mark_by_hand, nbgrader, write_notebook
from support import chainrule

pytestmark = [
    pytest.mark.usefixtures("own_jupyter"),
    pytest.mark.filterwarnings("ignore:Object of type .* not in session"),
]


def press(course, button, *arguments):
    from nbgrader.apps import NbGraderAPI
    from traitlets.config.loader import PyFileConfigLoader

    with chdir(course):
        config = PyFileConfigLoader("nbgrader_config.py", str(course)).load_config()
        config.CourseDirectory.root = str(course)
        return getattr(NbGraderAPI(config=config), button)(*arguments)


def test_work_that_is_no_notebook_and_an_exam_end_in_no_traceback(course):
    code = "\n".join(["import numpy as np", *list(RIGHT.values())[:3]])
    for student, name, text in (("s001", "warmup.py", code), ("s002", "scan.pdf", "%PDF-1.4")):
        (folder := course / "submitted" / student / WARMUP).mkdir(parents=True)
        (folder / name).write_text(text)
        assert press(course, "autograde", WARMUP, student)["success"]
    results = json.loads((course / "graded" / WARMUP / "results.json").read_bytes())["submissions"]
    assert [result["score"] for result in results] == [3, None]
    refused = press(course, "generate_assignment", "midterm")
    assert not refused["success"] and "Use `chainrule exam`" in refused["error"] and "Traceback" not in str(refused)


def test_autograding_the_whole_class_leaves_a_dropped_student_out(course):
    cells = answered(course / "assignments" / WARMUP / "warmup.ipynb", RIGHT)
    for student in ("s001", "s002"):
        write_notebook(course / "submitted" / student / WARMUP / "warmup.ipynb", cells)
    grade(course, WARMUP)
    assert chainrule("grade", WARMUP, "--drop", "s002", cwd=course).returncode == 0
    assert nbgrader(course, "autograde", WARMUP) == 0
    results = json.loads((course / "graded" / WARMUP / "results.json").read_bytes())["submissions"]
    assert [result["student"] for result in results] == ["s001"]


@pytest.mark.slow
def test_only_final_and_current_feedback_is_released(course, tmp_path):
    (exchange := tmp_path / "exchange").mkdir()
    append(course / "nbgrader_config.py", f"c.Exchange.root = {str(exchange)!r}\n")
    append(course / "source" / WARMUP / "warmup.lesson.py", QUESTION)
    append(course / "course.toml", '[late]\npercent_per_day = 10\n[deadlines.0]\ndue = "2025-11-06 17:00+00:00"\n')
    assert chainrule("build", WARMUP, cwd=course).returncode == 0
    cells = answered(course / "assignments" / WARMUP / "warmup.ipynb", RIGHT)
    for student in ("by-hand", "late", "unmarked", "unreadable"):
        write_notebook((folder := course / "submitted" / student / WARMUP) / "warmup.ipynb", cells)
        (folder / "timestamp.txt").write_text("2025-11-07 16:00:00 UTC")
        if student != "by-hand":
            (folder / "submission_secret.txt").write_text(student)
    (folder / "warmup.ipynb").write_text("{")
    grade(course, WARMUP)
    for student in ("by-hand", "late"):
        mark_by_hand(course, student, "why", 2)

    def released():
        done = press(course, "release_feedback", WARMUP)
        assert done["success"], done
        return done["log"], [page.read_text("utf-8") for page in exchange.glob("chainrule/feedback/*")]

    assert "unmarked is held back" in press(course, "generate_feedback", WARMUP)["log"]
    assert {page.parts[-3] for page in course.glob("feedback/*/*/*.html")} == {"by-hand", "late"}
    log, (page,) = released()
    assert "by-hand did not use" in log and "Score: 4.5 / 5.0" in page and "late penalty of 0.5" in page

    mark_by_hand(course, "late", "why", 1)
    for name, score in {"check-feature_means": 0, "check-center": 1, "check-bell_prime": 1, "why": 1}.items():
        mark_by_hand(course, "unreadable", name, score)
    assert "late is held back" in released()[0] and not (course / "feedback/late" / WARMUP / "warmup.html").exists()
    assert press(course, "generate_feedback", WARMUP, None, False)["success"]
    pages = "".join(released()[1])
    assert "Score: 3.5 / 5.0" in pages and "Score: 2.5 / 5.0" in pages
    assert "Score: 4.5" not in pages and "For staff" not in pages
