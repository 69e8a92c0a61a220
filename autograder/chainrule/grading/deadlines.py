"""Deadlines, extensions and late penalties, from course.toml."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from chainrule.course import Course, LatePolicy, pick_id
from chainrule.errors import UserError
from chainrule.gradebook.marks import AssignmentMarks

_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Deadline:
    due: datetime
    extensions: dict[str, datetime]
    """By student id, in lower case."""
    policy: LatePolicy

    def due_for(self, ids: Iterable[str]) -> datetime:
        return max([self.due, *(self.extensions.get(id.casefold(), self.due) for id in ids)])

    def closes(self, due: datetime) -> datetime:
        return due + timedelta(minutes=self.policy.grace_minutes)

    def days_late(self, due: datetime, handed_in: datetime) -> int:
        """Days or parts of one, by the clock on the wall: a day on which the clocks change is still one day."""
        closes, handed_in = self.closes(due), handed_in.replace(microsecond=0).astimezone(UTC)
        days = max(0, math.floor((handed_in - closes) / _DAY))
        while handed_in > closes + days * _DAY:
            days += 1
        return days

    def penalty(self, days: int, score: float, max_score: float) -> float:
        if self.policy.zero_after_days is not None and days > self.policy.zero_after_days:
            return score
        return min(score, max_score * days * self.policy.percent_per_day / 100)

    @property
    def has_penalty(self) -> bool:
        return bool(self.policy.percent_per_day) or self.policy.zero_after_days is not None


def _moment(value: object, zone: tzinfo | None, where: str) -> datetime:
    if isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\d", text := value.strip()):
        with suppress(ValueError):
            value = date.fromisoformat(text) if len(text) == 10 else datetime.fromisoformat(text)
    if not isinstance(value, date):
        raise UserError(f'course.toml: {where} is {value!r}. Write a time like "2026-11-06 17:00".')
    moment = value if isinstance(value, datetime) else datetime.combine(value, time(23, 59, 59))
    if moment.tzinfo:
        return moment.astimezone(zone) if zone else moment
    if zone is None:
        raise UserError(f'course.toml: {where} needs a time zone. Put a line like timezone = "Europe/London" on top.')
    moment = moment.replace(tzinfo=zone)
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise UserError(f"course.toml: {where} falls in the hour when the clocks change. Add an offset, like +01:00.")
    return moment


def read_deadlines(course: Course) -> dict[str, Deadline]:
    """By assignment. All are read, so that a misspelt name cannot pass for an assignment without a deadline."""
    zone, deadlines = course.zone, {}
    for name, given in course.settings.deadlines.items():
        try:
            id = pick_id(name, course.ids())
        except UserError as error:
            raise UserError(f"course.toml, [deadlines.{name}]: {error}") from None
        if id in deadlines:
            raise UserError(f"course.toml has two deadlines for {id}.")
        due, extensions = _moment(given.due, zone, f"the deadline of {id}"), {}
        for student, value in given.extensions.items():
            where = f"the extension for {student} on {id}"
            if isinstance(value, dict):
                raise UserError(f"course.toml: {where} is not a time. Put quotes around an id that has a dot in it.")
            extensions[student.casefold()] = _moment(value, zone, where)
            if extensions[student.casefold()] < due:
                raise UserError(f"course.toml: {where} is before the deadline.")
        deadlines[id] = Deadline(due, extensions, given.late or course.settings.late)
    return deadlines


def deadline_of(course: Course, assignment: str, marks: AssignmentMarks) -> Deadline | None:
    """course.toml's, or else nbgrader's due date. Extensions in nbgrader's gradebook count too."""
    deadline = read_deadlines(course).get(assignment)
    if deadline is None and marks.due:
        deadline = Deadline(marks.due.astimezone(course.zone or UTC), {}, course.settings.late)
    if deadline is None:
        return deadline
    granted = {
        student.casefold(): max(deadline.due + own.extension, deadline.due_for([student]))
        for student, own in marks.students.items()
        if own.extension
    }
    return replace(deadline, extensions=deadline.extensions | granted)
