"""A student as a roster has them and as a download does, and how their names compare."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from itertools import permutations

_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_MOST_WORDS = 6


@dataclass(frozen=True)
class Person:
    id: str
    """Safe as a file name, and unlike every other id even where file names ignore case."""
    name: str = ""
    email: str = ""
    aliases: tuple[str, ...] = ()
    """Other ids that an LMS knows this person by."""
    key: str = ""
    """As `LmsIdentity.key`. An LMS's own file gives it."""
    lms_id: str = ""
    """The mark on their files, as the instructor states it."""
    group: str = ""
    wall: datetime | None = None
    draft: bool | None = None
    """This and `wall` describe their work, where the roster is one assignment's own."""

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.id, *self.aliases, self.email)))


@dataclass(frozen=True)
class LmsIdentity:
    """What a download says about a student, or a group."""

    key: str
    """The LMS's name in lower case, a colon, and the mark that it puts on their files."""
    name: str = ""
    ids: tuple[str, ...] = ()
    """What a roster might call them. A number that only this download uses is not among these."""

    @property
    def lms(self) -> str:
        return self.key.partition(":")[0]

    @property
    def mark(self) -> str:
        """The number or username in the names of their files. It has nothing to do with marking."""
        return self.key.partition(":")[2]

    def __str__(self) -> str:
        if self.name and self.mark not in ("", self.name):
            return f"{self.name} ({self.lms} id {self.mark})"
        return self.name or self.mark or self.ids[0]


def is_safe_id(id: str) -> bool:
    """Whether it can name a folder on any system, and be no pattern to nbgrader."""
    return bool(re.fullmatch(r"\w[\w.@+' -]{0,99}(?<![. ])", id)) and not _DEVICE.fullmatch(id)


def name_words(name: str) -> list[str]:
    """Without case, accents or punctuation, which each system treats in its own way."""
    letters = "".join(letter for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
    return re.findall(r"[^\W_]+", re.sub("['’]", "", letters.casefold()))


def run_together(name: str) -> str:
    return "".join(name_words(name))


def names_agree(first: str, second: str) -> bool:
    """Whether one is made of the other's whole words, in any order. A middle name may be missing, but one word of
    several is not enough."""

    def spells(name: str, target: str) -> bool:
        words = name_words(name)
        inside = [word for word in words if word in target][:_MOST_WORDS]
        sizes = range(min(2, len(words)), len(inside) + 1)
        return "".join(words) == target or any(target in map("".join, permutations(inside, size)) for size in sizes)

    return spells(first, run_together(second)) or spells(second, run_together(first))


def name_slug(name: str) -> str:
    return "-".join(name_words(name))[:60]


def ids_from_names(people: list[tuple[str, str]]) -> list[str]:
    """For (name, number) pairs. The number is used only where the name is not enough."""
    slugs = [name_slug(name) for name, _ in people]
    counts = Counter(slugs)
    return [
        slug if counts[slug] == 1 and is_safe_id(slug) else f"{slug or 'student'}-{number}"
        for slug, (_, number) in zip(slugs, people)
    ]
