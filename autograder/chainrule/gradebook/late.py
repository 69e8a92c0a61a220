"""A course's own nbgrader late plugin."""

from nbformat.v4 import new_notebook
from nbgrader.preprocessors import AssignLatePenalties

from chainrule.course import Course
from chainrule.gradebook.sources import source_notebooks


def assign_late_penalties(course: Course, assignment: str, students: list[str]) -> None:
    """As `nbgrader autograde` would."""
    step = AssignLatePenalties(config=course.nbgrader)
    for notebook in source_notebooks(course, assignment):
        for student in students:
            about = {"notebook": notebook.stem, "assignment": assignment, "student": student, "db_url": course.db_url}
            step.preprocess(new_notebook(), {"nbgrader": about})
