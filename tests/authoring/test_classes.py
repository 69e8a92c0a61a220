"""The guide's class, taken from the guide, through build and every interface."""

import json
import re
import shutil

import pytest

from support import ROOT, chainrule, graded, notebook, run

FILES = ("warmup.lesson.py", "test_warmup.py", "private/formulas.py", "private/mistakes.py")
GAIN = """
import numpy as np
class Gain:
    def __init__(self, g):
        self.g = g
    def forward(self, data):
        {}
    def backward(self, dout):
        {}
"""
FORWARD, BACKWARD = "self.seen = data; return self.g * data", "return self.g * dout, (dout * self.seen).sum()"
BLANK = "raise NotImplementedError()"
WORK = {
    "right": (FORWARD, BACKWARD, [1, 2]),
    "blank-backward": (FORWARD, BLANK, [1, 0]),
    "broken-backward": (FORWARD, "return (dout", [1, 0]),
    "crashing-forward": ("self.seen = data; return self.g @ data", BACKWARD, [0, 2]),
    "forgetful-forward": ("self.X = self.g * data; return self.X.T", BACKWARD.replace("seen", "X"), [0, 2]),
    "blank-forward": (BLANK, BACKWARD.replace("seen", "X"), [0, 2]),
    "both-wrong": ("self.seen = data; return data", BACKWARD.replace("sum", "mean"), [0, 0]),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    folder = shutil.copytree(ROOT / "source/00-warmup", root / "source/00-warmup")
    (root / "course.toml").write_text("version = 1\n")
    section = (ROOT / "docs/authoring.md").read_text("utf-8").partition("## Add a class")[2]
    for name, code in zip(FILES, re.findall(r"```python\n(.*?)```", section, re.S)):
        with (folder / name).open("a", encoding="utf-8") as file:
            file.write("\n\n" + code.replace("solutions.backprop", "solutions.warmup"))
    done = chainrule("build", "--force", cwd=root)
    assert done.returncode == 0, done.stdout + done.stderr
    return root


def test_each_method_earns_its_own_points(built):
    (built / "work").mkdir()
    for student, (forward, backward, _) in WORK.items():
        (built / f"work/{student}.ipynb").write_text(notebook(GAIN.format(forward, backward)))
    results = {student: got["exercises"][-2:] for student, got in graded("00-warmup", "work", cwd=built).items()}
    assert {student: [method["score"] for method in methods] for student, methods in results.items()} == {
        student: scores for student, (*_, scores) in WORK.items()
    }
    assert results["blank-backward"][1]["status"] == "not_started"
    assert results["broken-backward"][1]["mistake"] == "syntax-error"
    assert results["both-wrong"][1]["mistake"] == "averaged"
    assert results["right"][1]["code"].split() == f"def backward(self, dout): {BACKWARD}".split()


def test_a_student_sees_each_method(built, tmp_path):
    folder = shutil.copytree(built / "assignments/00-warmup", tmp_path / "00-warmup")
    ids = re.findall(r'"grade_id": "(check-Gain.*)"', (folder / "warmup.ipynb").read_text("utf-8"))
    assert ids == ["check-Gain-forward", "check-Gain-backward"]
    code = GAIN.format(FORWARD, "return dout, 0")
    (folder / "warmup.ipynb").write_text(notebook(code))
    (checked,) = json.loads(chainrule("check", "--json", cwd=folder).stdout)["submissions"]
    assert [method["status"] for method in checked["exercises"][-2:]] == ["passed", "failed"]
    pasted = checked["exercises"][-1]["message"].rpartition("Try it: ")[2]
    assert "What does g feed?" in chainrule("hint", "Gain", cwd=folder).stdout
    assert "1 failed, 1 passed" in run("pytest", "-q", "-k", "gain", cwd=folder).stdout
    (folder / "mine.py").write_text(
        f"{code}\n{pasted}\nfrom chainrule import check\nprint(check(Gain), check(Gain.backward))"
    )
    assert run("python", "mine.py", cwd=folder).stdout.endswith("1.0 0.0\n")


def test_revealing_a_method_says_that_its_class_goes_with_it(built, tmp_path):
    done = chainrule("reveal", "00-warmup", "Gain.forward", "--out", tmp_path, cwd=built)
    assert "also gives away Gain.backward" in done.stdout
