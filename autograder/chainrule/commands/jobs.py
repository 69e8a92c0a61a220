"""What `grade NAME` means."""

from chainrule.classroom.job import Job, assignment_job
from chainrule.course import Course


def choose_job(name: str, course: Course | None) -> Job:
    return assignment_job(name, course)
