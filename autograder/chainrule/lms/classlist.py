"""What is kept of the rosters that `collect` was given, so that no later command needs one."""

from pathlib import Path

import msgspec

from chainrule.course import Course
from chainrule.errors import UserError
from chainrule.files import write_whole
from chainrule.lms.people import Person

CLASS_LIST_VERSION = 1


class ClassList(msgspec.Struct, frozen=True, kw_only=True):
    version: int = CLASS_LIST_VERSION
    students: list[str] = []
    """Those on the latest roster."""
    names: dict[str, str] = {}
    """By id, from every roster so far."""


def _path(course: Course) -> Path:
    return course.folder("submitted") / ".class.json"


def read_class_list(course: Course) -> ClassList:
    path = _path(course)
    try:
        stored = msgspec.json.decode(path.read_bytes(), type=dict)
        if stored["version"] != CLASS_LIST_VERSION:
            raise UserError(f"{path} has version {stored['version']}, which needs a newer chainrule.")
        return msgspec.convert(stored, ClassList)
    except (FileNotFoundError, NotADirectoryError):
        return ClassList()
    except (msgspec.DecodeError, KeyError) as error:
        raise UserError(f"{path} is damaged ({error}). Delete it, and collect with --roster again.") from None


def keep_roster(course: Course, roster: list[Person]) -> None:
    names = read_class_list(course).names | {person.id: person.name for person in roster if person.name}
    write_whole(_path(course), msgspec.json.encode(ClassList(students=[person.id for person in roster], names=names)))
