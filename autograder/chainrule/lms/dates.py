"""Times as an LMS writes them, and as nbgrader's timestamp.txt holds them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

from chainrule.errors import UserError

_MONTHS = "january february march april may june july august september october november december"
_CLOCK = r"[, ]+(?:at )?(?P<hour>\d\d?)[:_.h]?(?P<minute>\d\d)(?::(?P<second>\d\d))? ?(?:(?P<half>[ap])\.?m\.?)?"
# Only forms whose day and month cannot be swapped.
_FORMS = [
    r"(?P<month>[a-z]{3,})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    r"(?P<day>\d\d?)\.? (?P<month>[a-z]{3,})[.,]* (?P<year>\d{4})",
    r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)",
]


def wall_time(text: str) -> datetime | None:
    """Such as "Sep 24, 2024 926 PM" or "Tuesday, 24 September 2024, 9:26 PM". It has no zone."""
    text = " ".join(text.lower().split())
    for form in _FORMS:
        if found := re.fullmatch(rf"(?:[a-z]+, )?{form}{_CLOCK}", text):
            named = (n for n, name in enumerate(_MONTHS.split(), 1) if name.startswith(found["month"]))
            month = int(found["month"]) if found["month"].isdecimal() else next(named, 0)
            hour = int(found["hour"]) % 12 + 12 * (found["half"] == "p") if found["half"] else int(found["hour"])
            with suppress(ValueError):
                clock = hour, int(found["minute"]), int(found["second"] or 0)
                return datetime(int(found["year"]), month, int(found["day"]), *clock)
    return None


def in_utc(wall: datetime, zone: tzinfo | None) -> datetime:
    """Without a zone, this computer's is used. In an hour that comes twice, the earlier one is meant."""
    return wall.replace(tzinfo=zone).astimezone(UTC)


def stamp_text(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f} UTC"


@cache
def _offsets_called(year: int) -> dict[str | None, set[timedelta | None]]:
    """What each abbreviation, such as EDT, stands for anywhere in the world."""
    offsets: dict[str | None, set[timedelta | None]] = {}
    for zone in map(ZoneInfo, available_timezones()):
        for moment in (datetime(year, 1, 15, tzinfo=zone), datetime(year, 7, 15, tzinfo=zone)):
            offsets.setdefault(moment.tzname(), set()).add(moment.utcoffset())
    return offsets


def _meanings(wall: datetime, name: str, course_zone: tzinfo | None) -> set[datetime]:
    """The moments that a time in a named zone could be. An abbreviation that the course's zone uses means that."""
    zones = [course_zone] if course_zone else []
    with suppress(KeyError, OSError):
        zones.append(UTC if name == "UTC" else ZoneInfo(name))
    for moment in (wall.replace(tzinfo=zone, fold=fold) for zone in zones for fold in (0, 1)):
        if moment.tzname() == name:
            return {moment.astimezone(UTC)}
    if zones and str(zones[-1]) == name:
        return {in_utc(wall, zones[-1])}
    offsets = _offsets_called(wall.year).get(name, set())
    return {wall.replace(tzinfo=UTC) - offset for offset in offsets if offset is not None}


def read_stamp(path: Path, zone: tzinfo | None) -> datetime | None:
    """As for nbgrader, a time without a zone is UTC."""
    if not path.is_file():
        return None
    text = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    with suppress(ValueError, OverflowError):
        if found := re.fullmatch(r"(\d{4}-\d\d-\d\d[ T][\d:.]+Z?) *([+-][\d:]+)?(?: ?([A-Za-z]\S*))?", text):
            moment = datetime.fromisoformat(found[1] + (found[2] or ""))
            if moment.tzinfo:
                return moment.astimezone(UTC)
            first, *others = _meanings(moment, found[3] or "UTC", zone)
            if not others:
                return first
            raise UserError(
                f"{path} holds {text!r}, but {found[3]} is the name of several time zones. "
                "Set `timezone` in course.toml to the one that is meant, or write an offset such as -0600 in its place."
            )
    raise UserError(f'{path} holds {text[:60]!r}. Write a time like "2026-11-06 17:00 Europe/London".')
