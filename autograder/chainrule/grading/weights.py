"""How assignments add up to a term's total, by the groups in course.toml."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from statistics import fmean

from chainrule.course import Course, pick_id
from chainrule.course.assignment import ids_meant
from chainrule.course.choices import left_out
from chainrule.errors import UserError


@dataclass(frozen=True)
class WeightGroup:
    name: str
    assignments: list[str]
    weight: float
    drop_lowest: int = 0
    awaited: tuple[str, ...] = ()
    """The names and patterns that nothing in the course fits yet."""

    def kept(self, shares: Mapping[str, float]) -> list[str]:
        """Those of these that count. One always does."""
        ranked = sorted((id for id in self.assignments if id in shares), key=shares.__getitem__)
        return ranked[min(self.drop_lowest, len(ranked) - 1) :]

    def share(self, shares: Mapping[str, float]) -> float | None:
        """Each assignment counts the same, whatever its points."""
        return fmean(shares[id] for id in kept) if (kept := self.kept(shares)) else None


def weighted(groups: list[WeightGroup], shares: Mapping[str, float]) -> float | None:
    """A group with none of these is left out, and the others fill its place."""
    parts = [(share, group.weight) for group in groups if group.weight and (share := group.share(shares)) is not None]
    return fmean(*zip(*parts)) if parts else None


def _fits(pattern: str, ids: list[str]) -> dict[str, float]:
    """How closely it fits each id that it does: a name best, and a pattern by the characters that it spells out."""
    if ids_meant(pattern, ids):
        return {pick_id(pattern, ids): float("inf")}
    spelt = len(re.sub(r"[*?]|\[.*?\]", "", pattern))
    return {id: spelt for id in ids if fnmatchcase(id, pattern)}


def read_weights(course: Course, begun: list[str]) -> list[WeightGroup]:
    """Without any, the assignments that have `begun` count equally."""
    given, ids = course.settings.weights, sorted(set(course.ids()) - left_out(course))
    if not given:
        return [WeightGroup("all", begun, 100)]
    if not any(group.weight for group in given.values()):
        raise UserError("course.toml: every weight is 0.")
    fits = {name: {pattern: _fits(pattern, ids) for pattern in group.assignments} for name, group in given.items()}
    homes = {}
    for id in ids:
        claims = {name: max(fit.get(id, -1) for fit in patterns.values()) for name, patterns in fits.items()}
        closest = homes[id] = [name for name, claim in claims.items() if claim >= 0 and claim == max(claims.values())]
        if len(closest) > 1:
            raise UserError(f"course.toml: {id} fits the weights of {' and '.join(closest)}. Name it in one of them.")
    return [
        WeightGroup(
            name,
            [id for id in ids if name in homes[id]],
            group.weight,
            group.drop_lowest,
            tuple(pattern for pattern, fit in fits[name].items() if not fit),
        )
        for name, group in given.items()
    ]
