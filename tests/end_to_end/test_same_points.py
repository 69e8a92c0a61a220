"""The same work earns the same points for an exercise, a pytest function and an nbgrader cell, wherever it is run."""

import json
import re
import shutil
import sys
from xml.etree import ElementTree

import pytest

from support import chainrule, copy_course, graded, run

ID = "00-warmup"
CELL = {"grade": True, "grade_id": "is-odd", "locked": True, "points": 4, "schema_version": 3, "solution": False}
FUNCTIONS = """

import numpy as np
import pytest

@pytest.fixture
def slope(student):
    if student.bell_prime(np.array(0.0)) == 7:
        pytest.exit("seven")
    return student.bell_prime

@pytest.mark.points(2)
@pytest.mark.parametrize("x", [1.0, 3.0])
def test_falls(slope, x):
    assert slope(np.array(x)) < 0

@pytest.mark.points(8)
@pytest.mark.parametrize("x", [0.0, 3.0])
def test_is_flat(student, x):
    assert abs(student.bell_prime(np.array(x))) < 0.1
"""
ANSWERS = {
    "feature_means": "def feature_means(X): return X.mean(axis=1, keepdims=True)",
    "bell_prime": "def bell_prime(x): return -x",
}
POINTS = {"feature_means": 1, "center": 0, "bell_prime": 0, "test_falls": 2, "test_is_flat": 0, "is-odd": 4}
TOTAL = (7, 17)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = copy_course(tmp_path_factory.mktemp("points") / "course")
    cell = f"\n# %% nbgrader={json.dumps(CELL)}\nassert bell_prime(np.array(1.0)) == -bell_prime(np.array(-1.0))\n"
    for name, text in {"warmup.lesson.py": cell, "test_warmup.py": FUNCTIONS}.items():
        with (course / "source" / ID / name).open("a", encoding="utf-8") as file:
            file.write(text)
    built = chainrule("build", ID, cwd=course)
    assert "6 exercises, 17 points" in built.stdout, built.stderr
    return course


def workspace(course, folder, answers=ANSWERS):
    shutil.copytree(course / "assignments" / ID, folder / ID)
    notebook = json.loads((path := folder / ID / "warmup.ipynb").read_text(encoding="utf-8"))
    for cell in notebook["cells"]:
        name = cell["metadata"].get("nbgrader", {}).get("grade_id", "").removeprefix("answer-")
        cell["source"] = answers.get(name, cell["source"])
    path.write_text(json.dumps(notebook), encoding="utf-8")
    return folder


def test_grade_check_and_status(course, tmp_path):
    work = workspace(course, tmp_path / "pile" / "s001")
    checked = json.loads(chainrule("check", ID, "--json", cwd=work).stdout)["submissions"][0]
    for result in (checked, graded(ID, tmp_path / "pile", cwd=course)["s001"]):
        assert {item["name"]: item["score"] for item in result["exercises"]} == POINTS
        assert (result["score"], result["max_score"]) == TOTAL
    assert " 7/17 " in chainrule("status", cwd=work).stdout


def under_pytest(work):
    run("pytest", ID, "--junitxml=junit.xml", "-o", "junit_family=xunit1", cwd=work)
    return ElementTree.parse(work / "junit.xml")


def test_pytest(course, tmp_path):
    report = under_pytest(workspace(course, tmp_path))
    columns = (report.findall(f".//property[@name='{name}']") for name in ("score", "max_score"))
    assert tuple(sum(float(entry.get("value")) for entry in column) for column in columns) == TOTAL
    passed = [case.get("name") for case in report.iter("testcase") if case.find("failure") is None]
    assert passed == ["test_feature_means", "test_falls[1.0]", "test_falls[3.0]", "test_is_flat[0.0]", "is-odd"]


def test_a_test_that_ends_the_run_spoils_only_itself_under_pytest(course, tmp_path):
    report = under_pytest(workspace(course, tmp_path, {"bell_prime": "def bell_prime(x): return 7"}))
    errors = {case.get("name"): case.findtext("error") for case in report.iter("testcase")}
    assert [name for name, text in errors.items() if text] == ["test_falls[1.0]", "test_falls[3.0]"]
    assert "Not graded, because" in errors["test_falls[1.0]"] and "is-odd" in errors


def run_bundle(course, folder, kind, *args, cwd, **variables):
    """The bundle's own entry point, from the kit that it carries."""
    assert chainrule("bundle", kind, ID, "--out", f"{folder}.zip", cwd=course).returncode == 0
    shutil.unpack_archive(f"{folder}.zip", folder)
    shutil.unpack_archive(next(folder.glob("kit/*.whl")), kit := folder.with_name("kit"), "zip")
    variables["PYTHONPATH"] = str(kit)
    return run(sys.executable, "-P", "-m", f"chainrule.bundles.{kind}", *args, cwd=cwd, env=variables)


def test_github_and_classroom50(course, tmp_path):
    work = workspace(course, tmp_path / "work")
    names = ["CLASSROOM", "ASSIGNMENT", "SUBMISSION_TAG", "COMMIT_URL", "RELEASE_URL"]
    run_bundle(course, tmp_path / "classroom", "classroom50", cwd=work, **dict.fromkeys(names, "x"))
    result = json.loads((work / "result.json").read_text())
    assert {test["test-name"]: test["score"] / 2 for test in result["tests"]} == POINTS
    assert (result["score"] / 2, result["max-score"] / 2) == TOTAL
    log = run_bundle(course, tmp_path / "github", "github", cwd=work).stdout
    assert {name: int(score) for name, score in re.findall(r"(?m)^\S ([\w-]+) +(\d+)/", log)} == POINTS
    assert "7/17 points" in log


@pytest.mark.skipif(sys.platform != "linux", reason="Gradescope runs Linux")
def test_gradescope(course, tmp_path):
    workspace(course, (root := tmp_path / "autograder") / "submission")
    done = run_bundle(course, root / "source", "gradescope", root, cwd=root)
    assert done.returncode == 0, done.stderr
    tests = json.loads((root / "results/results.json").read_text())["tests"]
    assert {test["name"]: test["score"] for test in tests} == POINTS
    assert sum(test["max_score"] for test in tests) == TOTAL[1]
