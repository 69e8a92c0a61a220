"""Where things are: the installed kit, a course directory, and the files of one assignment."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import msgspec

from chainrule.errors import UserError

ENGINE = Path(__file__).resolve().parent
# A wheel carries the public part of the course inside the package. A checkout is the course.
KIT = ENGINE / "kit" if (ENGINE / "kit").is_dir() else ENGINE.parents[1]
SEED_VARIABLE = "CHAINRULE_SEED"


class Limits(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    seconds: float = 5.0
    memory_mb: int = 1024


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


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The content of course.toml."""

    version: int = 1
    limits: Limits = Limits()
    timezone: str | None = None
    late: LatePolicy = LatePolicy()
    deadlines: dict[str, DeadlineSettings] = {}


@dataclass(frozen=True)
class Assignment:
    """A folder that holds a public suite and its key."""

    id: str
    folder: Path

    @property
    def stem(self) -> str:
        """04-chain-rule has the files chain_rule.ipynb and test_chain_rule.py."""
        return re.sub(r"\W", "_", re.sub(r"^\d+\W", "", self.id))

    @property
    def notebook(self) -> Path:
        return self.folder / f"{self.stem}.ipynb"

    @property
    def suite(self) -> Path:
        return self.folder / f"test_{self.stem}.py"

    @property
    def key(self) -> Path:
        return self.folder / "key.json"


class Source(Assignment):
    """An assignment's folder under source/, which also holds what students never get."""

    @property
    def lesson(self) -> Path:
        return self.folder / f"{self.stem}.lesson.py"

    @property
    def private(self) -> Path:
        return self.folder / "private"


@dataclass(frozen=True)
class Course:
    root: Path
    submitted: Path = Path("submitted")
    gradebook: Path = Path("gradebook.db")
    """These two are relative to the root, unless nbgrader's configuration puts them elsewhere."""

    @cached_property
    def settings(self) -> Settings:
        path = self.root / "course.toml"
        try:
            text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
            return msgspec.toml.decode(text, type=Settings)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise UserError(f"{path}: {error}") from None

    def sources(self) -> list[Source]:
        lessons = sorted(self.root.glob("source/*/*.lesson.py"))
        return [Source(path.parent.name, path.parent) for path in lessons]

    def ids(self) -> list[str]:
        """Everything that can have grades: our assignments, plain nbgrader ones, and whatever has been graded."""
        found = (path for name in ("source", "assignments", "graded") for path in self.root.glob(f"{name}/[!.]*"))
        return sorted({path.name for path in found if path.is_dir()})

    def released(self, assignment_id: str) -> Assignment:
        return Assignment(assignment_id, self.root / "assignments" / assignment_id)

    def solution(self, assignment: Assignment) -> Path:
        return self.root / "solutions" / f"{assignment.stem}.py"

    @property
    def seed_file(self) -> Path:
        return self.root / ".chainrule" / "seed"

    @property
    def secrets(self) -> tuple[Path, ...]:
        """The course, and by name its most private files, on which confinement is tested."""
        answers = [*sorted(self.root.glob("solutions/*.py"))[-1:], *(each.lesson for each in self.sources()[-1:])]
        return self.root, self.seed_file, self.root / "gradebook.db", *answers

    def seed(self) -> str:
        """The secret behind the hidden cases, made on first use."""
        if given := os.environ.get(SEED_VARIABLE):
            return given
        if not self.seed_file.exists():
            self.seed_file.parent.mkdir(mode=0o700, exist_ok=True)
            draft = self.seed_file.with_suffix(f".{os.getpid()}")
            draft.write_text(os.urandom(16).hex(), encoding="ascii")
            try:
                # Unlike a rename, a link fails if another run got there first.
                self.seed_file.hardlink_to(draft)
            except FileExistsError:
                pass
            finally:
                draft.unlink()
        return self.seed_file.read_text(encoding="utf-8").strip()


def find_course(named: Path | None = None) -> Course | None:
    """The course that --course names, or else the one around the current directory."""
    if named is not None:
        if not (named / "course.toml").is_file():
            raise UserError(f"{named} is not a course directory: it has no course.toml.")
        return Course(named.resolve())
    around = (Path.cwd(), *Path.cwd().parents)
    return next((Course(folder) for folder in around if (folder / "course.toml").is_file()), None)


def require_course(named: Path | None = None) -> Course:
    if course := find_course(named):
        return course
    raise UserError("This command needs a course directory. Run it in your clone, or give --course DIR.")


def assignments_in(parent: Path) -> list[Assignment]:
    found = (Assignment(key.parent.name, key.parent) for key in sorted(parent.glob("*/key.json")))
    return [assignment for assignment in found if assignment.suite.is_file()]


def known_assignments(near: Path | None = None) -> list[Assignment]:
    """One folder per id: those in or beside `near` come first, then the course's, then the kit's."""
    course = find_course()
    parents = [near.resolve().parent, near.resolve()] if near else []
    parents += [course.root / "assignments"] if course else []
    known: dict[str, Assignment] = {}
    for parent in (*parents, KIT / "assignments"):
        for assignment in assignments_in(parent):
            known.setdefault(assignment.id, assignment)
    return sorted(known.values(), key=lambda assignment: assignment.id)


def pick_id(name: str, ids: Iterable[str]) -> str:
    """The id that a user means by 05-backprop, 05, 5 or backprop."""
    ids = list(ids)
    wanted = Path(name).name.lower().replace("_", "-")
    for id in ids:
        number, _, title = id.lower().replace("_", "-").partition("-")
        if name == id or wanted in (f"{number}-{title}", title) or wanted.zfill(2) == number:
            return id
    raise UserError(f"There is no assignment {name!r}. Choose from: {', '.join(ids)}.")


def pick_assignment(name: str, near: Path | None = None) -> Assignment:
    known = {assignment.id: assignment for assignment in known_assignments(near)}
    return known[pick_id(name, known)]
