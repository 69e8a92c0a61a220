"""Work that is more like the reference, or a classmate's, than chance explains. It never changes a score.

A trait that two people share counts by how rare it is in the rest of the class, and each answer that differs counts
against. The sum is a log likelihood ratio, and among N comparisons a match needs log(2 N), which chance rarely gives.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations

from chainrule.grading.traits import Trait, TraitKind
from chainrule.result import Match, SharedTrait

# The share of their answers that a copier takes, and how likely each share is.
_COPIED = {0.99: 0.5, 0.9: 0.25, 0.5: 0.15, 0.2: 0.1}
# For a trait that nobody else has: how much each token or word adds to its rarity, and the most that they all can.
_RARITY: dict[TraitKind, tuple[float, float]] = {"structure": (0.08, 5), "comment": (0.8, 5), "writing": (0.7, 20)}
_SHORT = {"structure": 6, "comment": 3, "writing": 6}
_LEAST_EVIDENCE, _FEW, _MOST_LISTED = 9.0, 5, 5
_PHRASES: dict[TraitKind, str] = {
    "structure": "the same code but for names and layout in",
    "names": "the same names too in",
    "comment": "an identical comment in",
    "mistake": "the same rare mistake in",
    "writing": "the same written answer to",
}


class _Work:
    def __init__(self, traits: Iterable[Trait]) -> None:
        self.traits = frozenset(traits)
        self.structure = {trait.item: trait for trait in self.traits if trait.kind == "structure"}
        self.comments = sum(trait.kind == "comment" for trait in self.traits)


class _Class:
    """How common each trait is."""

    def __init__(self, works: list[_Work], compared: int) -> None:
        """`compared` of the works are the ones being compared, and are left out of the counts."""
        self.counts = Counter(trait for work in works for trait in work.traits)
        self._others, self._compared = len(works) - compared, compared
        self._answers: Counter[tuple[str, str]] = Counter()
        self._shared: Counter[tuple[str, str]] = Counter()
        for trait, count in self.counts.items():
            self._answers[trait.kind, trait.item] += count
            self._shared[trait.kind, trait.item] += count if count > 1 else 0

    def others_with(self, trait: Trait) -> int:
        return self.counts[trait] - self._compared

    def chance(self, trait: Trait) -> float:
        """That somebody working alone has this trait."""
        place, others = (trait.kind, trait.item), self.others_with(trait)
        # Where many answers coincide, one more coincidence is no surprise, however long the answer is.
        crowded = 5 * (self._shared[place] - self._compared) > self._answers[place]
        unseen = 1.0
        if trait.kind in _RARITY and not (others or crowded):
            rate, most = _RARITY[trait.kind]
            unseen = math.exp(-min(most, rate * max(0, trait.size - _SHORT[trait.kind])))
        population = self._answers[place] - self._compared if trait.kind == "structure" else self._others
        return (others + unseen) / (population + 1)

    def evidence(self, one: _Work, other: _Work) -> tuple[float, list[Trait]]:
        """The log likelihood ratio of copying, and the traits that speak for it."""
        shared = one.traits & other.traits
        same = [trait for trait in shared if trait.kind == "structure"]
        differ = len(one.structure.keys() & other.structure.keys()) - len(same)
        chances = list(map(self.chance, same))
        terms = [
            math.log(prior) + differ * math.log(1 - share) + sum(math.log(1 - share + share / p) for p in chances)
            for share, prior in _COPIED.items()
        ]
        total = max(terms) + math.log(sum(math.exp(term - max(terms)) for term in terms))
        telling = [trait for trait, chance in zip(same, chances) if chance < 0.5]
        for trait in shared.difference(same):
            if (weight := self._weight(trait, one, other)) > 0:
                total += weight
                telling.append(trait)
        return total, telling

    def _weight(self, trait: Trait, one: _Work, other: _Work) -> float:
        if trait.kind == "names":
            structure = one.structure[trait.item]
            # A long answer has names of its own. Those of a short one are the parameters'.
            unseen = 0.3 if structure.size > 25 else 1
            chance = (self.others_with(trait) + unseen) / (self.others_with(structure) + 1)
            return math.log(0.5 + 0.5 / chance) if chance < 0.4 else 0
        if self.others_with(trait) > max(_FEW - 2, self._others / 50):
            return 0
        surprise = -math.log(self.chance(trait))
        if trait.kind == "mistake":
            # The same wrong code has been counted already. Just above 0, it is still listed as evidence.
            return min(surprise, 2) if one.structure.get(trait.item) != other.structure.get(trait.item) else 1e-9
        return surprise - math.log(max(one.comments, other.comments)) if trait.kind == "comment" else surprise


def _alike(
    students: list[str], items: list[str], wanted: float, works: Mapping[str, _Work], everyone: _Class
) -> Iterator[list[str]]:
    """Split the students answer by answer, until those who are still together are a surprise."""
    if wanted <= 0 or not items:
        yield students
        return
    groups = defaultdict(list)
    for student in students:
        groups[works[student].structure.get(items[0])].append(student)
    for trait, group in groups.items():
        if len(group) > 1:
            surprise = -math.log(everyone.chance(trait)) if trait else 0
            yield from _alike(group, items[1:], wanted - surprise, works, everyone)


def _candidates(works: Mapping[str, _Work], everyone: _Class) -> set[tuple[str, str]]:
    """The pairs worth comparing. Their number grows in step with the class."""
    holders = defaultdict(list)
    for student, work in works.items():
        for trait in work.traits:
            if 1 < everyone.counts[trait] <= _FEW and trait.kind not in ("names", "mistake"):
                holders[trait].append(student)
    groups = list(holders.values())
    items = sorted({item for work in works.values() for item in work.structure})
    for first in range(0, len(items), 1 + len(items) // 8):
        groups += _alike(list(works), items[first:] + items[:first], math.log(len(works)) + 3, works, everyone)
    # In a large ring of copies, each is compared with its neighbours.
    windows = (group[start : start + _FEW] for group in groups for start in range(max(1, len(group) - _FEW + 1)))
    return {pair for window in windows for pair in combinations(window, 2)}


def _match(student: str | None, strength: float, traits: list[Trait]) -> Match:
    items = {kind: sorted({trait.item for trait in traits if trait.kind == kind}) for kind in _PHRASES}
    reasons = "; ".join(f"{_PHRASES[kind]} {', '.join(names)}" for kind, names in items.items() if names)
    shared = [SharedTrait(kind, item) for kind, names in items.items() for item in names]
    text = f"Like {f'the work of {student}' if student else 'the reference solution'}: {reasons}."
    return Match(student, round(strength, 1), shared, text)


def _threshold(comparisons: float) -> float:
    return max(_LEAST_EVIDENCE, math.log(max(2 * comparisons, 1)))


def find_matches(traits: Mapping[str, list[Trait]], reference: list[Trait]) -> dict[str, list[Match]]:
    """Each student's, the strongest first."""
    works = {student: _Work(own) for student, own in sorted(traits.items()) if own}
    found: dict[str, list[Match]] = defaultdict(list)
    everyone = _Class(list(works.values()), compared=2)
    for one, other in _candidates(works, everyone):
        strength, telling = everyone.evidence(works[one], works[other])
        if strength > _threshold(len(works) ** 2 / 2):
            found[one].append(_match(other, strength, telling))
            found[other].append(_match(one, strength, telling))

    # Those who may have copied the reference must not make its answers look natural.
    model = _Work(reference)
    answers = set(model.structure.values())
    close = {student for student, work in works.items() if 4 * len(work.traits & answers) > 3 * len(work.structure)}
    apart = [work for student, work in works.items() if student not in close]
    independent, rest = _Class(apart, compared=0), _Class(apart, compared=1)
    for student, work in works.items():
        strength, telling = (independent if student in close else rest).evidence(work, model)
        if strength > _threshold(len(works)):
            found[student].append(_match(None, strength, telling))
    return {
        student: sorted(matches, key=lambda match: (-match.strength, match.text))[:_MOST_LISTED]
        for student, matches in found.items()
    }
