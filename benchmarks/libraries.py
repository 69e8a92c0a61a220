"""An ordinary nbgrader assignment that uses pandas and scikit-learn, in CPU time."""

import ctypes
import json
import os
import resource
import shutil
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchmarks.timing import duration, heading, ratio, row, timed
from chainrule.course import Course
from chainrule.notebooks import PYTHON, notebook_json

STUDENTS = 40
_PR_SET_CHILD_SUBREAPER = 36
_SETUP = """import pandas as pd
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
digits = load_digits(as_frame=True).frame"""
_ANSWERS = {
    "means = digits.groupby('target').mean()": "assert means.shape == (10, 64)",
    "train, test = train_test_split(digits, random_state=0)": "assert len(test) == 450",
    "model = RandomForestClassifier(TREES, random_state=0).fit(train.drop(columns='target'), train.target)": (
        "assert model.score(test.drop(columns='target'), test.target) > 0.9"
    ),
}


def _notebook(trees: int) -> bytes:
    cells: list[dict[str, Any]] = [{"cell_type": "code", "source": _SETUP}]
    for number, (answer, test) in enumerate(_ANSWERS.items()):
        for source, is_test in ((answer.replace("TREES", str(trees)), False), (test, True)):
            role = {"schema_version": 3, "grade_id": f"q{number}-{is_test}", "grade": is_test, "locked": is_test}
            role |= {"solution": not is_test} | ({"points": 1} if is_test else {})
            cells.append({"cell_type": "code", "source": source, "metadata": {"nbgrader": role}})
    return notebook_json(cells, PYTHON)


def _seconds(*command: object, cwd: Path) -> tuple[float, float]:
    """Wall time, and CPU time with the processes that outlive their parents, as a fork server does."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    wall = timed(*command, cwd=cwd).seconds
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return wall, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def libraries(course: Course, scratch: Path, sample: int) -> None:
    if not (find_spec("pandas") and find_spec("sklearn")):
        print("\nThe part `libraries` needs pandas and scikit-learn.")
        return
    ours, theirs, sample = scratch / "ours", scratch / "theirs", min(sample, STUDENTS)
    (ours / "source/hw").mkdir(parents=True)
    (ours / "source/hw/hw.ipynb").write_bytes(_notebook(150))
    for number in range(STUDENTS):
        (folder := ours / f"submitted/s{number:03}/hw").mkdir(parents=True)
        # A fifth are wrong.
        (folder / "hw.ipynb").write_bytes(_notebook(1 if number % 5 == 4 else 150 + number))
    shutil.copytree(ours, theirs)
    timed("nbgrader", "generate_assignment", "hw", cwd=theirs)
    for folder in sorted(theirs.glob("submitted/*"))[sample:]:
        shutil.rmtree(folder)
    # What a run costs whatever the size of the class is counted once.
    first = _seconds("nbgrader", "autograde", "hw", "--student=s000", cwd=theirs)
    several = _seconds("nbgrader", "autograde", "hw", "--force", cwd=theirs)
    peer = [one + (more - one) / (sample - 1) * (STUDENTS - 1) for one, more in zip(first, several)]
    own = _seconds("chainrule", "grade", "hw", cwd=ours)
    scores = [result["score"] for result in json.loads((ours / "graded/hw/results.json").read_bytes())["submissions"]]
    assert scores == [2 if number % 5 == 4 else 3 for number in range(STUDENTS)]
    heading(f"{STUDENTS} notebooks with pandas and scikit-learn", "Grader", "Time", "CPU time")
    row("`nbgrader autograde`", *map(duration, peer))
    row("`chainrule grade`", *(f"{duration(mine)} ({ratio(stock, mine)})" for stock, mine in zip(peer, own)))
