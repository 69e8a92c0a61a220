"""Checking one's own work on the public cases."""

from functools import lru_cache
from pathlib import Path

from chainrule.course import Assignment, Limits, find_course
from chainrule.judge.criteria import Rubric
from chainrule.judge.scoring import mark
from chainrule.result import Result
from chainrule.sandbox.local import Local
from chainrule.student.locate import open_own_work
from chainrule.submission.work import Work


@lru_cache(maxsize=16)
def _load(assignment: Assignment, limits: Limits, stamps: tuple[int, int]) -> Rubric:
    return Rubric.public_only(assignment, limits)


def public_rubric(assignment: Assignment) -> Rubric:
    course = find_course()
    stamps = assignment.suite.stat().st_mtime_ns, assignment.key.stat().st_mtime_ns
    return _load(assignment, course.settings.limits if course else Limits(), stamps)


def check_work(rubric: Rubric, work: Work) -> Result:
    launcher = Local(rubric.suite.path, rubric.limits, modules=rubric.suite.modules)
    return mark(rubric, work, launcher, Path(work.file).stem)


def check_path(path: Path, assignment_name: str | None = None) -> tuple[Assignment, Result]:
    with open_own_work(path, assignment_name) as (assignment, work):
        return assignment, check_work(public_rubric(assignment), work)
