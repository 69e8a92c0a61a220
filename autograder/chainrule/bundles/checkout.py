"""Checking a student's repository on the public cases that came with this engine."""

from functools import partial
from pathlib import Path

from chainrule.course import KIT, Assignment, Course, assignments_in
from chainrule.errors import Unreadable
from chainrule.gradebook.cells.items import load_criteria
from chainrule.judge.scoring import score_work
from chainrule.result import Result
from chainrule.sandbox.local import Local
from chainrule.submission.work import open_work
from chainrule.suite.key import asked_elsewhere

ADVISORY = "These are the public cases, run in your own repository. Your grade comes from your instructor's own run."


def _check(root: Path, assignment: Assignment) -> Result:
    """The result's file is relative to `root`."""
    criteria = load_criteria(assignment, Course(KIT).settings.limits)
    folder = root / assignment.id if (root / assignment.id).is_dir() else root
    try:
        with open_work(folder, criteria.names, partial(asked_elsewhere, assignment.folder)) as work:
            result = score_work(criteria, work, Local(assignment.suite, criteria.limits), root.name)
    except Unreadable as error:
        points = criteria.points
        return Result(student=root.name, file="", status="unreadable", score=None, max_score=points, message=str(error))
    result.file = (folder / result.file).relative_to(root).as_posix()
    return result


def check_checkout(root: Path) -> dict[str, Result]:
    return {assignment.id: _check(root, assignment) for assignment in assignments_in(KIT / "assignments")}
