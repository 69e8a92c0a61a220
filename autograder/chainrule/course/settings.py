"""course.toml."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from chainrule.errors import UserError

SETTINGS_VERSION = 1


class Limits(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    seconds: Annotated[float, msgspec.Meta(gt=0)] = 5.0
    memory_mb: Annotated[int, msgspec.Meta(gt=0)] = 1024


class SandboxSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """For nbgrader assignments."""

    readable: list[str] = []
    """Shared folders, absolute or from the course's root."""
    scratch_mb: Annotated[int, msgspec.Meta(gt=0)] = 1024


class LatePolicy(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    percent_per_day: Annotated[float, msgspec.Meta(ge=0, le=100)] = 0
    """Of the assignment's maximum, for each day or part of one."""
    grace_minutes: Annotated[int, msgspec.Meta(ge=0, le=1_000_000)] = 0
    zero_after_days: Annotated[int, msgspec.Meta(ge=0)] | None = None


class DeadlineSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Times are as TOML gives them. grading/deadlines.py reads them."""

    due: Any
    extensions: dict[str, Any] = {}
    late: LatePolicy | None = None


class WeightSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    assignments: Annotated[list[str], msgspec.Meta(min_length=1)]
    """Names, or patterns as in a shell."""
    weight: Annotated[float, msgspec.Meta(ge=0, le=1_000_000)]
    drop_lowest: Annotated[int, msgspec.Meta(ge=0)] = 0


class LessonSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    leave_out: list[str] = []
    """Exercises and written questions."""
    points: dict[str, Annotated[float, msgspec.Meta(gt=0, le=1_000_000)]] = {}


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The content of course.toml."""

    version: int = SETTINGS_VERSION
    title: str = "Neural networks from scratch"
    leave_out: list[str] = []
    assignments: dict[str, LessonSettings] = {}
    limits: Limits = Limits()
    sandbox: SandboxSettings = SandboxSettings()
    timezone: str | None = None
    late: LatePolicy = LatePolicy()
    deadlines: dict[str, DeadlineSettings] = {}
    weights: dict[str, WeightSettings] = {}


def read_settings(path: Path) -> Settings:
    """A course without the file has the defaults."""
    try:
        content = msgspec.toml.decode(path.read_text(encoding="utf-8-sig") if path.exists() else "")
        # First, since another version's settings would be reported as misspelt.
        if (version := content.get("version", SETTINGS_VERSION)) != SETTINGS_VERSION:
            raise UserError(f"{path} has version = {version!r}, and this chainrule reads version {SETTINGS_VERSION}.")
        return msgspec.convert(content, Settings)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UserError(f"{path}: {error}") from None
