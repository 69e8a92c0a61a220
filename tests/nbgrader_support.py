"""Writing nbgrader notebooks, and running nbgrader's apps in this process, since each start takes seconds."""

import json
import sqlite3
import sys
from contextlib import chdir, closing, suppress
from textwrap import dedent
from unittest.mock import patch

from support import chainrule

WARMUP = "00-warmup"
RIGHT = {
    "answer-feature_means": "def feature_means(X):\n    return np.mean(X, axis=1)[:, None]",
    "answer-center": "def center(X):\n    return X - feature_means(X)",
    "answer-bell_prime": "def bell_prime(x):\n    return -2 * x * np.exp(-x * x)",
    "why": "Because the slopes multiply.",
}
WRONG = RIGHT | {"answer-bell_prime": "def bell_prime(x):\n    return np.exp(-(x**2))"}
QUESTION = '\n# %% [markdown] question="why" points=2\n# ### BEGIN SOLUTION\n# The model answer.\n# ### END SOLUTION\n'


def cell(source, id=None, kind="code", **role):
    """With an id, the cell has nbgrader metadata: `solution=True`, `locked=True`, or `points=` for a graded one."""
    stored = {"cell_type": kind, "metadata": {}, "source": dedent(source).strip("\n")}
    if id:
        flags = {"grade": "points" in role and not role.get("task"), "solution": False, "locked": False}
        stored["metadata"]["nbgrader"] = {"schema_version": 3, "grade_id": id, **flags, **role}
    return stored | ({"outputs": [], "execution_count": None} if kind == "code" else {})


def write_notebook(path, cells):
    path.parent.mkdir(parents=True, exist_ok=True)
    kernel = {"kernelspec": {"name": "python3", "language": "python", "display_name": "Python 3"}}
    minor = 5 if all("id" in each for each in cells) else 4
    path.write_text(json.dumps({"cells": cells, "metadata": kernel, "nbformat": 4, "nbformat_minor": minor}), "utf-8")


def cells_of(path):
    cells = json.loads(path.read_bytes())["cells"]
    return [each | {"source": "".join(each["source"])} for each in cells]


def grade_id(cell):
    return cell["metadata"].get("nbgrader", {}).get("grade_id")


def nbgrader(folder, *arguments):
    """Returns the exit status."""
    from jupyter_core.application import NoStart
    from nbgrader.apps import NbGraderApp

    with chdir(folder), suppress(NoStart), patch.object(sys, "path", list(sys.path)):
        app = NbGraderApp.instance()
        try:
            app.initialize(list(map(str, arguments)))
            app.start()
        except SystemExit as stop:
            return stop.code
        finally:
            app.reset()
    return 0


def gradebook(course):
    from nbgrader.api import Gradebook

    return Gradebook(f"sqlite:///{course / 'gradebook.db'}")


def append(path, text):
    path.write_text(path.read_text("utf-8") + text, "utf-8")


def answered(path, answers):
    return [each | {"source": answers.get(grade_id(each), each["source"])} for each in cells_of(path)]


def mark_by_hand(course, student, name, score, comment=None):
    """What formgrader does."""
    with gradebook(course) as book:
        found = book.find_grade(name, "warmup", WARMUP, student)
        found.manual_score, found.needs_manual_grade = score, False
        if comment:
            book.find_comment(name, "warmup", WARMUP, student).manual_comment = comment
        book.db.commit()


def totals(course, assignment):
    """By student: the score that formgrader shows, and the cells that it says need a person."""
    with gradebook(course) as book:
        return {
            work.student_id: (
                work.score,
                tuple(sorted(g.name for part in work.notebooks for g in part.grades if g.needs_manual_grade)),
            )
            for work in book.assignment_submissions(assignment)
        }


def grade(course, *arguments, status=0):
    """The JSON of `chainrule grade`, by student."""
    done = chainrule("grade", *arguments, "--json", cwd=course)
    assert done.returncode == status, done.stderr
    return {each["student"]: each for each in json.loads(done.stdout)["submissions"]}


def stored_grades(course):
    """Each automatic score, and whether it waits for a person, by student, notebook and cell."""
    query = """
        SELECT a.student_id, n.name, c.name, g.auto_score, g.needs_manual_grade FROM grade g
        JOIN base_cell c ON c.id = g.cell_id JOIN notebook n ON n.id = c.notebook_id
        JOIN submitted_notebook s ON s.id = g.notebook_id JOIN submitted_assignment a ON a.id = s.assignment_id"""
    with closing(sqlite3.connect(course / "gradebook.db")) as database:
        return {row[:3]: (row[3], bool(row[4])) for row in database.execute(query)}
