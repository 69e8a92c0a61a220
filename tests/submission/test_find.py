"""Finding the students in a source, and noticing when their work changes."""

import os
import shutil

import pytest

from accidents import Accident, hand_in, zipped
from chainrule.submission.find import Submission, open_submissions, submission_digest
from support import notebook


def test_the_digest_is_of_names_and_content_alone(tmp_path):
    folder = tmp_path / "s001"
    (folder / "old").mkdir(parents=True)
    for name in ("hw.py", "old/hw.py", "timestamp.txt"):
        (folder / name).write_text(name)
    before = submission_digest(Submission("s001", folder))

    copy = shutil.copytree(folder, tmp_path / "elsewhere" / "hw")
    os.utime(copy / "hw.py", (0, 0))
    (copy / "timestamp.txt").write_text("2026-10-01 12:00:00 UTC")
    seen = [submission_digest(Submission("s001", copy))]
    assert seen == [before]

    for change in (
        lambda: (copy / "hw.py").write_text("edited"),
        lambda: (copy / "hw.py").rename(copy / "hw2.py"),
        lambda: (copy / "old/timestamp.txt").write_text("data"),
    ):
        change()
        seen.append(submission_digest(Submission("s001", copy)))
    assert len(set(seen)) == 4


ANSWER = notebook("def grad_z(dA, Z): return dA")
IMPORTS = notebook("import numpy as np, mine", "def grad_z(dA, Z): return mine.grad_z(dA, Z)")
MODULE = "def grad_z(dA, Z): return dA"
SOURCES = [
    ("s001 s002 backprop", ["s001.ipynb", "s002.ipynb", "backprop.ipynb"]),
    ("s001 backprop", ["s001.py", "backprop.ipynb"]),
    ("s001 backprop", {"s001.ipynb": "", "backprop.ipynb": ANSWER}),
    ("s001 05-backprop", ["s001/backprop.ipynb", "05-backprop.ipynb"]),
    ("backprop_s001 backprop_s002", ["backprop_s001.ipynb", "backprop_s002.ipynb"]),
    ("s001 s002", ["s001.ipynb", "s002.pdf"]),
    ("s001 s003", ["05-backprop/s001.ipynb", "05-backprop/s003.ipynb"]),
    ("s001 s004 mine", {"s001.ipynb": IMPORTS, "mine.py": MODULE, "s004.py": MODULE}),
    (
        "given",
        ["backprop.ipynb", "backprop (1).ipynb", "backprop_old.py", "Untitled1.ipynb", "a.pdf", "data/x.csv"],
    ),
    ("given", {"Backprop.ipynb": ANSWER, "plots.py": "def show(): pass", "weights.npz": ""}),
    ("given", {"hw.ipynb": IMPORTS, "mine.py": MODULE}),
    ("given", ["05-backprop/backprop.ipynb"]),
    ("given", ["problem1.ipynb", "problem2.ipynb"]),
]


@pytest.mark.parametrize("as_zip", [False, True])
@pytest.mark.parametrize(("students", "files"), SOURCES)
def test_a_class_is_told_from_one_student(tmp_path, students, files, as_zip):
    if isinstance(files, list):
        files = {name: MODULE if name.endswith(".py") else ANSWER for name in files}
    source = hand_in(tmp_path, "given", Accident(files))
    if as_zip:
        (source := tmp_path / "given.zip").write_bytes(zipped(files))
    with open_submissions(source, "05-backprop", ["problem1", "problem2"], ["grad_z"]) as found:
        assert {submission.student for submission in found} == set(students.split())
