"""A small plain nbgrader course, simulated classes for it, and `chainrule mark` running on them."""

import csv
import json
import random
import re
import subprocess
import sys
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from msgspec.structs import replace

from chainrule.course import Course
from chainrule.files import digest
from chainrule.grading.answers import Answers, OwnCell, keep_answers
from chainrule.grading.records import ResultsFolder
from chainrule.grading.views import current_grades
from chainrule.submission.find import Submission
from nbgrader_support import cell, write_notebook

WORDS = re.findall(r"\w+", "slope sigmoid saturates product layers small gradient vanishes weights chain rule flat")
RUBRIC = """version = 1
[[questions.why]]
points = 2
text = "Names the saturation."
[[questions.why]]
points = 1
text = "Half of it."
[[questions.why]]
points = 0
text = "Misses it."
"""
MODEL = "### BEGIN SOLUTION\nThe slopes $\\sigma' \\le 1/4$ multiply.\n### END SOLUTION"


def essay(why=MODEL, code="def double(x):\n    return 2 * x", *more):
    return [
        cell(code, "double", solution=True),
        cell("assert double(2) == 4", "test", points=3, locked=True),
        cell("Why do gradients vanish?", kind="markdown"),
        cell(why, "why", "markdown", points=2, solution=True),
        *more,
    ]


def make_course(root, source=None):
    write_notebook(root / "source" / "ps1" / "essay.ipynb", source or essay())
    (root / "nbgrader_config.py").write_text("c = get_config()\n")
    (root / "rubrics").mkdir()
    (root / "rubrics" / "ps1.toml").write_text(RUBRIC)
    return root


def hand_in(root, student, cells):
    write_notebook(root / "submitted" / student / "ps1" / "essay.ipynb", cells)


def simulate(root, like, size):
    """Records of `size` students, as if graded from a source that is gone. Each has the result of the one `like`."""
    folder, chance = ResultsFolder(root / "graded" / "ps1"), random.Random(0)
    model = folder.read("ps1")[0][like]
    for number in range(size):
        student, text = f"t{number:04}", " ".join(chance.choices(WORDS, k=30))
        result = replace(model.result, student=student, written={"why": digest([text])[:12]})
        record = replace(model, result=result, source="gone", work={"gone": digest([text])}, traits=[])
        folder.save(record)
        answers = Answers(cells=[OwnCell("markdown", text, [], {})], written={"why": [0]})
        keep_answers(folder.answers_file(student), answers, record, Submission(student, root / "gone"))


def finals(root, assignment="ps1"):
    return {grade.student: grade for grade in current_grades(Course(root), assignment).students}


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save_rows(path, rows, encoding="utf-8-sig", **dialect):
    with path.open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)


@contextmanager
def serving(root, *options, assignment="ps1"):
    """The server's process and its link."""
    command = [sys.executable, "-m", "chainrule", "mark", assignment, *options]
    with subprocess.Popen(command, cwd=root, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, next(link[0] for line in server.stdout if (link := re.search(r"http\S+", line)))
        finally:
            server.kill()


def fetch(url, body=None, **headers):
    """The status, the headers and the content."""
    try:
        response = build_opener(ProxyHandler({})).open(Request(url, body, headers))
    except HTTPError as refusal:
        response = refusal
    with response:
        return response.status, response.headers, response.read()


def post(link, action, expect=200, **fields):
    status, _, content = fetch(f"{link}api/{action}", json.dumps({"page": "1", "marker": "A", **fields}).encode())
    assert status == expect, content
    return json.loads(content)
