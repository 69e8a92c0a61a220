"""Where things are, and how they are set: the installed kit, a course directory, and one assignment's files."""

from chainrule.course.assignment import ENGINE, KIT, Assignment, Source, assignments_in, pick_id
from chainrule.course.find import find_course, known_assignments, pick_assignment, require_course
from chainrule.course.model import Course
from chainrule.course.settings import LatePolicy, Limits

__all__ = [
    "ENGINE",
    "KIT",
    "Assignment",
    "Course",
    "LatePolicy",
    "Limits",
    "Source",
    "assignments_in",
    "find_course",
    "known_assignments",
    "pick_assignment",
    "pick_id",
    "require_course",
]
