"""Checking one's own work on the public cases."""

from pathlib import Path

from chainrule.course import Assignment, Limits, find_course
from chainrule.judge.marking import mark
from chainrule.judge.rubric import Rubric
from chainrule.result import Result
from chainrule.sandbox.local import Local
from chainrule.student.locate import open_own_work
from chainrule.submission.work import Work


def public_rubric(assignment: Assignment) -> Rubric:
    course = find_course()
    return Rubric.public_only(assignment, course.settings.limits if course else Limits())


def check_work(rubric: Rubric, work: Work) -> Result:
    return mark(rubric, work, Local(rubric.suite.path, rubric.limits), Path(work.file).stem)


def check_path(path: Path, assignment_name: str | None = None) -> tuple[Assignment, Result]:
    with open_own_work(path, assignment_name) as (assignment, work):
        return assignment, check_work(public_rubric(assignment), work)
