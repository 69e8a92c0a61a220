"""What users stored with the released commit opens whole. That commit's own engine makes it here."""

import csv
import io
import json
import shutil
import subprocess
import tarfile

import pytest

from nbgrader_support import QUESTION, RIGHT, WARMUP, WRONG, answered, append, mark_by_hand, write_notebook
from support import ROOT, chainrule

RELEASED = "8f77a9f"
LESSON = '''# %%
import numpy as np

from chainrule import check, demo

# %%
def leaky(Z: np.ndarray, slope: float) -> np.ndarray:
    """z for z > 0, and slope times z otherwise."""
    ### BEGIN SOLUTION
    return np.where(Z > 0, Z, slope * Z)
    ### END SOLUTION
'''
SUITE = """from chainrule.suite import Case, exercise


@exercise(points=2, hints=["Two straight lines."])
def test_leaky(draw):
    for n, m in draw.sizes(2):
        yield Case(Z=draw.distinct(n, m), slope=draw.rate())
"""
GRADES = {
    ("00-warmup", "101"): ("graded", "4.5", "5"),
    ("00-warmup", "102"): ("graded", "3", "5"),
    ("00-warmup", "103"): ("needs marking", "", "5"),
    ("midterm", "101"): ("graded", "30", "30"),
    ("midterm", "102"): ("graded", "0", "30"),
    ("midterm", "103"): ("not submitted", "", "30"),
}
pytestmark = pytest.mark.filterwarnings("ignore:Object of type")


def succeeds(course, *args, **options):
    done = chainrule(*args, cwd=course, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def exported(course, **options):
    rows = csv.DictReader(io.StringIO(succeeds(course, "export", WARMUP, "midterm", "--out", "-", **options)))
    return {(row["assignment"], row["student"]): (row["status"], row["score"], row["max_score"]) for row in rows}


def download(course, answers):
    for student, texts in answers.items():
        cells = answered(course / "assignments" / WARMUP / "warmup.ipynb", texts)
        write_notebook(course / "download" / f"sim_{student}_9{student}_warmup.ipynb", cells)


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    archive = subprocess.run(["git", "archive", RELEASED], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    course = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(course, filter="data")
    old = {"env": {"PYTHONPATH": str(course / "autograder")}}
    append(course / "source" / WARMUP / "warmup.lesson.py", QUESTION)
    (own := course / "source/20-leaky").mkdir()
    (own / "leaky.lesson.py").write_text(LESSON), (own / "test_leaky.py").write_text(SUITE)
    succeeds(course, "build", WARMUP, "20-leaky", **old)
    succeeds(course, "start", "workspace", **old)
    download(course, {101: RIGHT, 102: WRONG, 103: RIGHT})
    succeeds(course, "collect", WARMUP, "download", **old)
    succeeds(course, "grade", WARMUP, **old)
    mark_by_hand(course, "101", "why", 1.5, "Nearly."), mark_by_hand(course, "102", "why", 1)
    (course / "roster.csv").write_text("id\n101\n102\n")
    succeeds(course, "exam", "midterm", "--roster", "roster.csv", "--out", "papers", **old)
    returned = shutil.copytree(course / "papers/notebooks", course / "returned")
    shutil.copy(course / ".chainrule/exams/midterm/staff/solutions/101.ipynb", returned)
    succeeds(course, "grade", "midterm", "returned", **old)
    assert exported(course, **old) == GRADES
    return course


@pytest.fixture
def course(released, tmp_path):
    """Without the files' dates."""
    return shutil.copytree(released, tmp_path / "course", copy_function=shutil.copy)


def test_a_term_and_an_exam_keep_their_grades_and_marks(course):
    assert exported(course) == GRADES
    assert "3 unchanged" in succeeds(course, "collect", WARMUP, "download")
    assert "0 new and 2 as issued" in succeeds(course, "exam", "midterm", "--roster", "roster.csv", "--out", "papers")
    succeeds(course, "grade", WARMUP), succeeds(course, "grade", "midterm", "returned")
    assert exported(course) == GRADES


def test_work_that_changed_before_the_upgrade_is_not_final(course):
    path = course / "submitted/102" / WARMUP / "warmup.ipynb"
    write_notebook(path, answered(path, RIGHT | {"why": "I now think otherwise."}))
    assert exported(course) == GRADES | {(WARMUP, "102"): ("not graded", "", "5")}
    succeeds(course, "grade", WARMUP)
    assert exported(course) == GRADES | {(WARMUP, "102"): ("needs marking", "", "5")}


def test_a_workspace_and_a_lesson_of_ones_own(course, tmp_path):
    workspace = shutil.move(course / "workspace", tmp_path / "workspace")
    for lesson in ("04-chain-rule", "05-backprop", "09-cnn", "20-leaky"):
        solved = next((course / "source" / lesson).glob("*.ipynb"))
        shutil.copy(solved, workspace / lesson)
        (result,) = json.loads(chainrule("check", lesson, "--json", cwd=workspace).stdout)["submissions"]
        assert {test["status"] for test in result["exercises"] if test["code"]} == {"passed"}, lesson
    assert "Mean 2.0" in succeeds(course, "grade", "20-leaky", solved)
    succeeds(course, "build", "20-leaky", "--force")
    assert chainrule("check", "20-leaky", cwd=workspace).returncode == 0
