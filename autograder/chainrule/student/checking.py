"""Checking one's own work on the public cases."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from chainrule.course import Assignment, Limits, find_course
from chainrule.gradebook.cells.items import load_criteria
from chainrule.judge.criteria import Criteria
from chainrule.judge.scoring import score_work
from chainrule.result import Result
from chainrule.sandbox.local import Local
from chainrule.student.locate import assignments_meant, open_own_work, own_assignment
from chainrule.student.questions import blank_questions
from chainrule.submission.statement import global_of
from chainrule.submission.work import Work


class Checked(NamedTuple):
    assignment: Assignment
    result: Result
    blank_questions: int


@lru_cache(maxsize=16)
def _load(assignment: Assignment, limits: Limits, stamps: tuple[int, int]) -> Criteria:
    return load_criteria(assignment, limits)


def public_criteria(assignment: Assignment) -> Criteria:
    course = find_course()
    stamps = assignment.suite.stat().st_mtime_ns, assignment.key.stat().st_mtime_ns
    return _load(assignment, course.settings.limits if course else Limits(), stamps)


def tests_meant(name: str, criteria: Criteria) -> list[str]:
    """The test of this name, or the methods of this class."""
    return [test for test in criteria.suite.tests if name in (test, global_of(test))]


def assignment_testing(name: str, assignment_name: str | None = None) -> Assignment | None:
    """The assignment that has a test of this name. Another folder's suite is loaded only if it mentions the name."""
    own = own_assignment(Path())
    for assignment in assignments_meant(assignment_name):
        is_likely = (
            assignment_name or assignment == own or global_of(name) in assignment.suite.read_text(encoding="utf-8")
        )
        if is_likely and tests_meant(name, public_criteria(assignment)):
            return assignment
    return None


def check_work(criteria: Criteria, work: Work) -> Result:
    launcher = Local(criteria.suite.path, criteria.limits, modules=criteria.suite.modules)
    return score_work(criteria, work, launcher, Path(work.file).stem)


def check_path(path: Path, assignment_name: str | None = None) -> Checked:
    with open_own_work(path, assignment_name) as (assignment, work):
        result = check_work(public_criteria(assignment), work)
        counted = next(copy for copy in (work, *work.others) if copy.file == result.file)
        return Checked(assignment, result, blank_questions(counted.program.cells))
