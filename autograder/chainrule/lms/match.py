"""Finding each sender in a list of people, without ever choosing between two."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from chainrule.lms.download import LmsIdentity
from chainrule.lms.roster import Person, name_words


@dataclass
class Matches:
    found: dict[LmsIdentity, int] = field(default_factory=dict)
    """Where each is in the list of people."""
    missed: dict[LmsIdentity, str] = field(default_factory=dict)
    """Why not."""
    doubtful: set[int] = field(default_factory=set)
    """People who may be one of the missed."""


def _spellings(name: str) -> set[str]:
    """A name from each of its words on, without spaces. "Last, First", "First Last" and "lastfirst" all meet."""
    words = name_words(name)
    return {"".join(words[start:] + words[:start]) for start in range(len(words))}


def _names_differ(sender: LmsIdentity, person: Person) -> bool:
    """Whether two names have nothing in common. One word is no full name, unless Canvas ran it together."""
    theirs, ours = name_words(sender.name), name_words(person.name)
    if not ours or len(theirs) < (1 if sender.key.startswith("canvas:") else 2):
        return False
    return not any(word in "".join(theirs) for word in ours if len(word) > 1 or not word.isascii())


class _Index:
    def __init__(self, people: Sequence[Person]) -> None:
        self.people = people
        self.entries: dict[tuple[str, str], set[int]] = defaultdict(set)
        for index, person in enumerate(people):
            labels = [("key", person.key), *(("name", each) for each in _spellings(person.name))]
            labels += [("id", each.casefold()) for each in (person.id, *person.aliases, person.email)]
            labels.append(("mailbox", person.email.partition("@")[0].casefold()))
            for label in labels:
                if label[1]:
                    self.entries[label].add(index)

    def _with(self, kind: str, values: Sequence[str]) -> set[int]:
        return {index for value in values for index in self.entries.get((kind, value), ())}

    def candidates(self, sender: LmsIdentity) -> tuple[set[int], str]:
        """Who this could be, and any reason to doubt it."""
        lms, _, mark = sender.key.partition(":")
        if stated := self._with("key", [f"lms:{mark}"]):
            return stated, ""
        ids = [id.casefold() for id in sender.ids]
        mailboxes = [id for id in ids if not id.isdecimal()]
        numbered = self._with("key", [sender.key])
        if numbered and lms == "canvas":
            return numbered, ""
        if named := numbered or self._with("id", ids) or self._with("mailbox", mailboxes):
            # A bare number can be another student's by chance, or a group's.
            differ = lms in ("canvas", "moodle") and all(_names_differ(sender, self.people[each]) for each in named)
            return named, "the id and the name there do not agree" if differ else ""
        namesakes = self._with("name", list(_spellings(sender.name)))
        # Someone whom the list gives another number in this LMS is another person of the same name.
        return {each for each in namesakes if not self.people[each].key.startswith((f"{lms}:", "lms:"))}, ""


def match(senders: Sequence[LmsIdentity], people: Sequence[Person]) -> Matches:
    if {sender.key for sender in senders}.isdisjoint(person.key for person in people):
        # Moodle numbers people afresh for each assignment, so another one's worksheet gives names only.
        people = [replace(each, key="") if each.key.startswith("moodle:") else each for each in people]
    index, matches = _Index(people), Matches()
    claims: dict[int, list[LmsIdentity]] = defaultdict(list)
    for sender in senders:
        candidates, doubt = index.candidates(sender)
        ids = " or ".join(people[each].id for each in sorted(candidates))
        if len(candidates) == 1 and not doubt:
            claims[min(candidates)].append(sender)
        else:
            matches.missed[sender] = f"could be {ids}" + f", but {doubt}" * bool(doubt) if ids else "is not listed"
            matches.doubtful |= candidates
    for person, claimants in claims.items():
        if len(claimants) == 1:
            matches.found[claimants[0]] = person
        else:
            matches.missed |= dict.fromkeys(claimants, f"is one of {len(claimants)} who could be {people[person].id}")
            matches.doubtful.add(person)
    return matches
