"""Running the product as its users do, on work that a test writes."""

import json
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from textwrap import dedent

from msgspec.structs import replace

from chainrule.course import Course
from chainrule.grading.job import assignment_job
from chainrule.grading.records import GradedCell, Record, ResultsFolder
from chainrule.grading.sources import SUBMITTED, Sources
from chainrule.grading.terms import Terms
from chainrule.judge.scoring import Scorer, score_work
from chainrule.result import ExerciseResult, Result
from chainrule.sandbox.cache import Cache
from chainrule.sandbox.local import Local
from chainrule.submission.cells import Cell, read_cells
from chainrule.submission.program import Program
from chainrule.submission.work import Work
from chainrule.suite.reference import draw_entry

ROOT = Path(__file__).resolve().parents[1]
COURSE = Course(ROOT)


def run(*command, cwd=ROOT, env=None, **options):
    """Run a program of this environment, such as nbgrader or pytest."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTHONUTF8": "1", "CHAINRULE_SEED": "tests"} | (env or {})
    return subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment, capture_output=True, encoding="utf-8", **options
    )


def chainrule(*args, **options):
    return run(sys.executable, "-m", "chainrule", *args, **options)


def graded(assignment, source, *args, **options):
    """The JSON of `chainrule grade`, by student."""
    done = chainrule("grade", assignment, source, "--json", "--out", f"{source}-out", *args, **options)
    assert done.returncode == 0, done.stderr
    return {each["student"]: each for each in json.loads(done.stdout)["submissions"]}


def notebook(*cells):
    """The text of a notebook. A cell is its code, or (cell type, text)."""
    pairs = [("code", cell) if isinstance(cell, str) else cell for cell in cells]
    stored = [
        {"cell_type": kind, "metadata": {}, "source": dedent(text).strip("\n")}
        | ({"outputs": [], "execution_count": None} if kind == "code" else {})
        for kind, text in pairs
    ]
    return json.dumps({"cells": stored, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


def copy_course(root, seconds=None):
    """A copy of the course, with a shorter time limit if the test means to reach it."""
    for folder in ("source", "assignments", "solutions"):
        shutil.copytree(ROOT / folder, root / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in (ROOT / "course.toml", *ROOT.glob("nbgrader_config.py")):
        shutil.copy(file, root)
    if seconds:
        settings = root / "course.toml"
        settings.write_text(re.sub(r"(?m)^seconds = .*", f"seconds = {seconds}", settings.read_text("utf-8")), "utf-8")
    return root


def store_scores(root, assignment, scores, out_of=10, written=0):
    """Records as `grade` leaves them, for one test and perhaps one written answer. None is unreadable work."""
    course = Course(root)
    sources = Sources(Terms(course, assignment), ResultsFolder(course.graded(assignment)))
    cells = [GradedCell("test", "warmup", "test", out_of, False), GradedCell("why", "warmup", "why", written, True)]
    for student, score in scores.items():
        result = Result(student=student, file="", status="unreadable", score=score, max_score=out_of)
        if score is not None:
            result.status = "graded"
            result.exercises = [ExerciseResult(name="test", status="failed", score=score, max_score=out_of)]
        work = {SUBMITTED: digest} if (digest := sources.digests(SUBMITTED).get(student)) else {}
        about = {"terms": sources.terms.digest(student) or "", "source": SUBMITTED if work else None, "work": work}
        sources.folder.save(Record(assignment=assignment, result=result, cells=cells, cases="public", **about))


@cache
def definitions(assignment):
    """The reference's imports and definitions as text, by the name that each binds."""
    program = Program(read_cells(COURSE.solution(COURSE.released(assignment))))
    return {min(each.binds): each.source for each in program.statements if each.binds}


@cache
def criteria(assignment):
    """With hidden cases and references."""
    return assignment_job(assignment, COURSE, seed="tests").criteria


def marked(assignment, exercise, *cells, seed=None):
    """One exercise's graded verdict on cells as `notebook` takes them, with NumPy imported. Takes milliseconds."""
    pairs = [("code", dedent(cell)) if isinstance(cell, str) else cell for cell in ("import numpy as np", *cells)]
    work = Work("", Program([Cell(*pair, number) for number, pair in enumerate(pairs, 1)]))
    terms = criteria(assignment)
    if seed:
        entry = draw_entry(COURSE, terms.suite.exercises[exercise], terms.reference.answers[exercise], seed)
        terms = replace(terms, hidden=terms.hidden | {exercise: entry}, _judged=Cache(megabytes=64))
    (result,) = Scorer(terms, work, Local(terms.suite.path)).results([exercise])
    return result


def scored(terms, *cells):
    work = Work("", Program([Cell("code", text, number) for number, text in enumerate(cells, 1)]))
    return {result.name: result for result in score_work(terms, work, Local(terms.suite.path)).exercises}
