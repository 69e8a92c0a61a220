"""Finding each sender in a list of people, without ever choosing between two."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from chainrule.lms.adapters import adapter_of
from chainrule.lms.people import LmsIdentity, Person, name_words, names_agree, run_together


@dataclass
class Matches:
    found: dict[LmsIdentity, int] = field(default_factory=dict)
    """Where each is in the list of people."""
    groups: dict[LmsIdentity, list[int]] = field(default_factory=dict)
    """The members, for senders that are groups."""
    missed: dict[LmsIdentity, str] = field(default_factory=dict)
    """Why not."""
    doubtful: set[int] = field(default_factory=set)
    """People who may be one of the missed."""


def _spellings(name: str) -> set[str]:
    """A name from each of its words on, without spaces. "Last, First", "First Last" and "lastfirst" all meet."""
    words = name_words(name)
    return {"".join(words[start:] + words[:start]) for start in range(len(words))}


class _Index:
    def __init__(self, senders: Sequence[LmsIdentity], people: Sequence[Person]) -> None:
        self.people = people
        self.entries: dict[tuple[str, str], set[int]] = defaultdict(set)
        adapters = {sender.lms: adapter_of(sender) for sender in senders}
        for index, person in enumerate(people):
            labels = [("key", person.key), ("group", run_together(person.group))]
            labels += [("name", spelling) for spelling in _spellings(person.name)]
            labels += [("id", id.casefold()) for id in person.ids]
            labels += [(f"{lms} id", adapter.lasting(person.lms_id)) for lms, adapter in adapters.items()]
            labels.append(("mailbox", person.email.partition("@")[0].casefold()))
            for label in labels:
                if label[1]:
                    self.entries[label].add(index)
        self.marks = {sender.mark for sender in senders}
        self.same_assignment = any(("key", sender.key) in self.entries for sender in senders)

    def _with(self, kind: str, values: Iterable[str]) -> set[int]:
        return {index for value in values for index in self.entries.get((kind, value), ())}

    def _is_another(self, sender: LmsIdentity, person: Person) -> bool:
        """Whether the list gives this namesake a mark of their own, other than one from another assignment."""
        keyed = person.key.startswith(f"{sender.lms}:")
        if adapter_of(sender).renumbers:
            return (keyed and self.same_assignment) or (bool(person.lms_id) and person.lms_id in self.marks)
        return keyed or bool(person.lms_id)

    def _by_id(self, sender: LmsIdentity) -> set[int]:
        """Those who fit the surest kind of id that fits anyone."""
        ids = [id.casefold() for id in sender.ids]
        return (
            self._with(f"{sender.lms} id", [adapter_of(sender).lasting(sender.mark)])
            or self._with("key", [sender.key])
            or self._with("id", ids)
            or self._with("mailbox", (id for id in ids if not id.isdecimal()))
        )

    def candidates(self, sender: LmsIdentity) -> tuple[set[int], str]:
        """Who this could be, and any reason to doubt it."""
        if identified := self._by_id(sender):
            confirmed = any(adapter_of(sender).confirms(sender, self.people[index]) for index in identified)
            return identified, "" if confirmed else ", but the id and the name there do not agree"
        namesakes = self._with("name", _spellings(sender.name))
        return {index for index in namesakes if not self._is_another(sender, self.people[index])}, ""

    def members(self, sender: LmsIdentity) -> set[int]:
        """Everyone in a group that is called what this sender is."""
        name = adapter_of(sender).group_name(sender)
        members = self._with("group", [run_together(name)])
        for person in (self.people[index] for index in self._by_id(sender) if members):
            if names_agree(sender.name, person.name) if sender.name and person.name else name == person.id:
                return set()  # A student who is called what a group is.
        return {index for index in members if name_words(self.people[index].group) == name_words(name)} or members


def match(senders: Sequence[LmsIdentity], people: Sequence[Person], groups: bool = False) -> Matches:
    """With `groups`, a sender can be one of the groups that the people are in."""
    index, matches = _Index(senders, people), Matches()
    claims: dict[int, list[LmsIdentity]] = defaultdict(list)
    for sender in senders:
        if groups and (candidates := index.members(sender)):
            names = sorted({people[person].group.casefold() for person in candidates})
            problem = f"could be the group {' or '.join(names)}" if len(names) > 1 else ""
            if not problem:
                matches.groups[sender] = []
        else:
            candidates, doubt = index.candidates(sender)
            ids = " or ".join(people[person].id for person in sorted(candidates)[:10])
            if not candidates:
                problem = "is not listed"
            else:
                problem = f"could be {ids}{doubt}" if doubt or len(candidates) > 1 else ""
        if problem:
            matches.missed[sender] = problem
            matches.doubtful |= candidates
        else:
            for person in sorted(candidates):
                claims[person].append(sender)
    for person, (sender, *rivals) in claims.items():
        if rivals:
            problem = f"is one of {len(rivals) + 1} who could be {people[person].id}"
            matches.missed |= dict.fromkeys((sender, *rivals), problem)
            matches.doubtful.add(person)
        elif sender in matches.groups:
            matches.groups[sender].append(person)
        else:
            matches.found[sender] = person
    return matches
