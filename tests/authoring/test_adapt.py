"""A lecturer makes the course their own through course.toml, and starts an assignment."""

import json
import shutil
import zipfile

import pytest

from chainrule import earlier
from chainrule.authoring.build import build
from chainrule.course import Course
from chainrule.course.settings import LessonSettings
from chainrule.errors import UserError
from chainrule.gradebook.cells.choices import chosen_cells, item_of
from chainrule.submission.cells import read_cells
from chainrule.submission.program import Program
from nbgrader_support import QUESTION, RIGHT, WARMUP, answered, append, write_notebook
from support import COURSE, chainrule, criteria, run

CHOICES = """title = "Learning machines"
leave_out = ["08"]
[assignments.warmup]
leave_out = ["feature_means"]
points = { center = 4, why = 6 }
"""
RUBRIC = 'version = 1\n[[questions.why]]\npoints = 2\ntext = "Right."\n[[questions.why]]\npoints = 0\ntext = "No."\n'


def succeeds(course, *arguments):
    done = chainrule(*arguments, cwd=course)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def git(course, *arguments):
    done = run("git", "-c", "user.name=Simulated", "-c", "user.email=s@example.org", *arguments, cwd=course)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def build_one(root, id):
    course = Course(root)
    return build(course, next(source for source in course.sources() if source.id == id))


@pytest.mark.slow
def test_choices_reach_every_interface_and_an_update_merges(course):
    shutil.copy(COURSE.root / ".gitattributes", course)
    append(lesson := course / "source" / WARMUP / "warmup.lesson.py", QUESTION)
    build_one(course, WARMUP)
    git(course, "init", "-b", "ours"), git(course, "add", "-A"), git(course, "commit", "-m", "This year")
    git(course, "branch", "theirs")
    (course / "course.toml").write_text(CHOICES)
    (course / "rubrics").mkdir(exist_ok=True), (course / "rubrics" / f"{WARMUP}.toml").write_text(RUBRIC)
    assert "Run `chainrule build`" in chainrule("grade", WARMUP, lesson, cwd=course).stderr
    assert "2 exercises, 5 points" in succeeds(course, "build", WARMUP)
    changed = git(course, "diff", "--name-only").split()
    assert {name for name in changed if not name.startswith("assignments/")} == {
        "course.toml",
        f"source/{WARMUP}/private/built.json",
    }

    git(course, "commit", "-am", "Ours"), git(course, "switch", "theirs")
    lesson.write_text(lesson.read_text("utf-8").replace("keepdims=True", "keepdims=bool(1)"), "utf-8")
    append(lesson, "\n# %% [markdown]\n# Next year's remark.\n")
    build_one(course, WARMUP)
    git(course, "commit", "-am", "Next year"), git(course, "switch", "ours"), git(course, "merge", "theirs")
    succeeds(course, "build", WARMUP, "--force")

    handed_out = course / "assignments" / WARMUP / "warmup.ipynb"
    assert "keepdims=bool(1)" in handed_out.read_text("utf-8") and "Next year" in handed_out.read_text("utf-8")
    write_notebook(work := course / "submitted/s001" / WARMUP / "warmup.ipynb", answered(handed_out, RIGHT))
    for command in (["grade", WARMUP], ["check", work]):
        (result,) = json.loads(succeeds(course, *command, "--json"))["submissions"]
        assert {test["name"]: test["score"] for test in result["exercises"]} == {"center": 4, "bell_prime": 1}
    assert "2 passed" in run("pytest", handed_out.parent, f"--work={work}", cwd=course).stdout
    succeeds(course, "mark", WARMUP, "--sheet", "sheet.csv")
    assert ",6," in (course / "sheet.csv").read_text("utf-8")
    assert "needs marking,,11,5" in succeeds(course, "export", WARMUP, "--out", "-")
    succeeds(course, "bundle", "gradescope", WARMUP, "--out", "gradescope.zip")
    shutil.unpack_archive(course / "gradescope.zip", course / "gradescope")
    assert "Mean 5.0" in succeeds(course / "gradescope/course", "grade", WARMUP, work)


@pytest.mark.parametrize("source", COURSE.sources(), ids=lambda source: source.id)
def test_any_exercise_can_be_left_out_and_is_then_given(source):
    cells = read_cells(source.notebook)
    regions = "".join(cell.source for cell in cells).count("BEGIN SOLUTION")
    for name in criteria(source.id).names:
        chosen = chosen_cells(cells, LessonSettings([name]))
        assert name not in map(item_of, chosen) and not Program(chosen).broken
        assert "".join(cell.source for cell in chosen).count("BEGIN SOLUTION") == regions - 1, name


def test_a_lesson_that_is_left_out_is_supplied_and_not_shipped(course, monkeypatch):
    for lesson in ("02-forward", "10-autodiff"):
        shutil.rmtree(course / "source" / lesson)
    with pytest.raises(UserError, match=r'leave_out = \["02-forward"\]'):
        build_one(course, "03-loss")
    (course / "course.toml").write_text(
        'title = "Learning machines"\nleave_out = ["02", "05", "06", "09", "11", "12", "14"]'
    )
    assert "supplies part of 02-forward" in build_one(course, "03-loss")
    succeeds(course, "bundle", "students", "--out", "students.zip")
    with zipfile.ZipFile(course / "students.zip") as bundle:
        bundle.extractall(course / "home")
    workspace = course / "home/chainrule-work"
    assert (workspace / "README.md").read_text("utf-8").startswith("# Learning machines\n")
    assert " ".join(lesson.name[:2] for lesson in sorted(workspace.glob("[01]*"))) == "00 01 03 04 07 08 13"
    monkeypatch.chdir(workspace / "03-loss")
    assert earlier("02-forward").softmax(criteria("02-forward").public["softmax"].cases[0]["Z"]).sum(
        0
    ) == pytest.approx(1)
    assert "def linear" not in (workspace / "03-loss/supplied/02-forward/revealed.py").read_text("utf-8")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('leave_out = ["08-convolutoin"]', "no assignment '08-convolutoin'"),
        ('[assignments.warmpu]\nleave_out = ["center"]', "no assignment 'warmpu'"),
        ('[assignments.00]\nleave_out = ["centre"]', "Choose from: feature_means, center"),
        ("[assignments.00]\npoints = { center = -1 }", "points"),
    ],
)
def test_a_slip_in_the_choices_is_named(course, settings, message):
    (course / "course.toml").write_text(settings)
    with pytest.raises(UserError, match=message):
        build_one(course, WARMUP)


def test_a_new_assignment_builds_at_once_and_its_authors_slips_get_advice(course):
    succeeds(course, "new", "20-smooth")
    assert "1 checked by SymPy" in build_one(course, "20-smooth")
    for taken in ("20-smooth", "21-smooth", "../x"):
        assert chainrule("new", taken, cwd=course).returncode == 2

    formulas, suite = (course / "source/20-smooth" / name for name in ("private/formulas.py", "test_smooth.py"))
    right = formulas.read_text()
    formulas.write_text(right.replace("sympy as sp", "numpy as sp"))
    with pytest.raises(UserError, match=r"formulas.py, line 9(?s:.*)each\(sp.sqrt"):
        build_one(course, "20-smooth")
    formulas.write_text(right)
    judge = "def careless(result, case):\n    assert abs(result - case.expected).max() < 1e-9\n\n\n"
    suite.write_text(suite.read_text().replace("@exercise(", f"{judge}@exercise(judge=careless, "))
    with pytest.raises(UserError, match=r"judge raised AssertionError at test_smooth.py, line 7"):
        build_one(course, "20-smooth")
