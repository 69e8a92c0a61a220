"""Which assignments and exercises a course has in, and their points, as course.toml chooses them."""

from chainrule.course.assignment import Assignment, pick_id
from chainrule.course.model import SETTINGS, Course
from chainrule.course.settings import LessonSettings
from chainrule.errors import UserError


def _lesson_id(course: Course, name: str) -> str:
    folders = (path for parent in ("source", "assignments") for path in course.root.glob(f"{parent}/[!.]*"))
    # A lecturer may have deleted the folders of what they leave out.
    if "-" in name and course.solution(Assignment(name, course.root)).is_file():
        return name
    try:
        return pick_id(name, sorted({folder.name for folder in folders}))
    except UserError as error:
        raise UserError(f"{SETTINGS}: {error}") from None


def left_out(course: Course) -> set[str]:
    return {_lesson_id(course, name) for name in course.settings.leave_out}


def is_taught(course: Course, id: str) -> bool:
    """What `build` once made of a lesson is not handed out after its source is deleted."""
    lessons = {source.id for source in course.sources()}
    return id not in left_out(course) and (id in lessons or not lessons)


def lesson_settings(course: Course, id: str) -> LessonSettings:
    chosen = [settings for name, settings in course.settings.assignments.items() if _lesson_id(course, name) == id]
    if len(chosen) > 1:
        raise UserError(f"{SETTINGS} has two [assignments] sections for {id}.")
    return chosen[0] if chosen else LessonSettings()
