"""The files of one assignment, and the names that users call it by."""

import re
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from chainrule.errors import UserError

ENGINE = Path(__file__).resolve().parents[1]
# A wheel carries the public part of the course inside the package. A checkout is the course.
KIT = ENGINE / "kit" if (ENGINE / "kit").is_dir() else ENGINE.parents[1]


class Assignment(Struct, frozen=True):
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


class Source(Assignment, frozen=True):
    """An assignment's folder under source/, which also holds what students never get."""

    @property
    def lesson(self) -> Path:
        return self.folder / f"{self.stem}.lesson.py"

    @property
    def private(self) -> Path:
        return self.folder / "private"


def assignments_in(parent: Path) -> list[Assignment]:
    found = (Assignment(key.parent.name, key.parent) for key in sorted(parent.glob("*/key.json")))
    return [assignment for assignment in found if assignment.suite.is_file()]


def ids_meant(name: str, ids: Collection[str]) -> list[str]:
    """Those that a user can mean by 05-backprop, 05, 5 or backprop. 05 is that lesson, and not 05-backprop-quiz."""
    if Path(name).name in ids:
        return [Path(name).name]
    wanted, fitting = Path(name).name.lower().replace("_", "-"), []
    for id in ids:
        number, _, title = id.lower().replace("_", "-").partition("-")
        if wanted in (f"{number}-{title}", title) or wanted.zfill(2) == number:
            fitting.append(id)
    return [id for id in fitting if not any(id.startswith(f"{other}-") for other in fitting)]


def pick_id(name: str, ids: Collection[str]) -> str:
    match ids_meant(name, ids):
        case [id]:
            return id
        case []:
            raise UserError(f"There is no assignment {name!r}. Choose from: {', '.join(ids)}.")
        case several:
            raise UserError(f"{name!r} could mean {' or '.join(several)}. Give the whole name.")
