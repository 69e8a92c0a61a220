"""Where the time for one student goes. Everything runs on one core, so the clock counts every process."""

import gc
import io
import os
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout, suppress
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.grading import HEADLINE, class_of
from benchmarks.timing import heading, row
from benchmarks.work import KINDS
from chainrule import trials
from chainrule.course import Course
from chainrule.grading.grader import Grader
from chainrule.grading.job import assignment_job
from chainrule.grading.terms import Terms
from chainrule.judge.criteria import Criteria
from chainrule.sandbox.memory import tune_memory
from chainrule.sandbox.session import Session
from chainrule.submission import program
from chainrule.submission.cells import read_cells
from chainrule.submission.find import Submission
from chainrule.submission.statement import global_of
from chainrule.suite.arguments import Arguments

_STUDENTS = 100
_STEPS = {
    "Parsing": (program, "parse_cell"),
    "Starting workers": (Session, "_start"),
    "Running answers": (Session, "run"),
    "Comparing": (trials, "_trial"),
}


def _seconds_by_step(grader: Grader, submissions: list[Submission]) -> dict[str, float]:
    """A worker runs on while the grader judges, so the grader's own steps are timed by its CPU time."""
    wall: dict[str, float] = defaultdict(float)
    cpu: dict[str, float] = defaultdict(float)

    def clocked(step: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any) -> Any:
            wall[step] -= time.perf_counter()
            cpu[step] -= time.process_time()
            try:
                return function(*args)
            finally:
                wall[step] += time.perf_counter()
                cpu[step] += time.process_time()

        return call

    with ExitStack() as stack:
        stack.enter_context(grader.launcher)
        for step, (owner, name) in _STEPS.items():
            stack.enter_context(patch.object(owner, name, clocked(step, getattr(owner, name))))
        tune_memory()
        for submission in submissions:
            clocked("All", grader.grade_one)(submission)
    spent = {"Parsing": cpu["Parsing"], "Starting workers": wall["Starting workers"], "Comparing": cpu["Comparing"]}
    spent["The rest"] = cpu["All"] - sum(cpu[step] for step in _STEPS)
    return spent | {"Running answers": wall["All"] - sum(spent.values()), "All": wall["All"]}


def _own_seconds(criteria: Criteria, submission: Submission) -> float:
    """One call of each answer on each case, in this warm process, with nothing of ours around it."""
    namespace: dict[str, Any] = {}
    for statement in program.Program(read_cells(next(submission.path.glob("*.ipynb")))).needed(criteria.names):
        with suppress(Exception):
            exec(statement.code, namespace)
    seconds = 0.0
    for name, key in product(criteria.names, (criteria.public, criteria.hidden or {})):
        probe, answer = criteria.suite.exercises[name].probe, namespace.get(global_of(name))
        function: Any = partial(probe, answer) if probe else answer
        for args, _ in Arguments(key[name].calls).calls:
            seconds -= time.perf_counter()
            with suppress(Exception):
                function(*args)
            seconds += time.perf_counter()
    return seconds


def steps(course: Course, scratch: Path, sample: int) -> None:
    columns = [*_STEPS, "The rest", "All", "Own code"]
    heading("Milliseconds for each student", "Class", *columns)
    classes = [(source.id, KINDS[0]) for source in course.sources()[1:]] + [
        (HEADLINE, "all wrong"),
        (HEADLINE, "loops"),
    ]
    cores, thresholds = os.sched_getaffinity(0), gc.get_threshold()
    os.sched_setaffinity(0, [min(cores)])
    gc.set_threshold(200_000)
    for id, kind in classes:
        folder = class_of(course, id).write(scratch / "class", _STUDENTS, kind)
        submissions = [Submission(path.name, path) for path in sorted(folder.iterdir())]
        spent = _seconds_by_step(Grader(Terms.of(course, id)), submissions)
        criteria = assignment_job(id, course).criteria
        with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            spent["Own code"] = sum(_own_seconds(criteria, submission) for submission in submissions)
        title = id if kind == KINDS[0] else f"{id}, {kind}"
        row(title, *(f"{1000 * spent[column] / _STUDENTS:.0f}" for column in columns))
    os.sched_setaffinity(0, cores)
    gc.set_threshold(*thresholds)
