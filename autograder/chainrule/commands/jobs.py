"""What `grade NAME` means."""

from chainrule.course import Course
from chainrule.grading.job import Job, assignment_job


def choose_job(name: str, course: Course | None) -> Job:
    if course and name in course.exams(issued=True):
        from chainrule.exams.job import ExamJob

        return ExamJob(course, name)
    return assignment_job(name, course)
