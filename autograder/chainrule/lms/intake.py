"""A whole download, into submitted/."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from chainrule.course import Course
from chainrule.errors import UserError
from chainrule.files import write_whole
from chainrule.lms.attempts import attempts_of
from chainrule.lms.download import Download
from chainrule.lms.filing import EARLIER, Outcome, Receipt, SubmissionFolder, missed_list, receipts_of
from chainrule.lms.match import match
from chainrule.lms.people import LmsIdentity, Person, ids_from_names, is_safe_id, name_slug, names_agree

# By outcome, and whether it is beyond doubt.
_REMARKS = {
    ("older", True): "The work that was here is later, and stays, for {}.",
    ("older", False): "In doubt: no time shows which attempt is later for {}. This download seems older, so the work "
    "that was here stays. If that is wrong, move that work away and collect again.",
    ("updated", False): "In doubt: no time shows which attempt is later for {}. This download's was taken. "
    f"If it is the older, bring the other back from {EARLIER}/.",
}
_DRAFTS = "Only a draft, with no final grade: {}."


@dataclass
class Intake:
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    """By student."""
    missed: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    """On the roster, with no work here or from before."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Share:
    """A sender's work, and one student who is to have it."""

    sender: LmsIdentity
    person: Person
    group: str = ""


def _unlisted(download: Download, submitted: Path, receipts: dict[str, Receipt]) -> list[_Share]:
    """Without a roster, a student keeps the id that they were filed under, or gets the LMS's, or their name."""
    lms, senders = download.lms, list(download.entries)
    known = list(receipts.items())
    if not lms.renumbers and not all(sender.ids for sender in senders):
        # A name is an id only as long as no namesake has it, in any assignment.
        assignments = sorted({folder.name for folder in submitted.glob("[!.]*/*/")})
        known = [pair for assignment in assignments for pair in receipts_of(submitted, assignment).items()] + known
        known = [(student, old) for student, old in known if old.student == student]
    filed = {(old.sender.lms, lms.lasting(old.sender.mark)): student for student, old in known}
    taken = {student.casefold() for student, _ in known}
    shares = []
    for sender, from_name in zip(senders, ids_from_names([(sender.name, sender.mark) for sender in senders])):
        id = next(filter(is_safe_id, sender.ids), from_name)
        if id.casefold() in taken:
            id = f"{id}-{sender.mark}"
        id = filed.get((sender.lms, lms.lasting(sender.mark)), id)
        shares.append(_Share(sender, Person(id)))
    return shares


def _listed(download: Download, roster: list[Person], intake: Intake) -> tuple[list[_Share], list[Person]]:
    """Whose each sender's work is, and the people about whom there is no doubt."""
    matches = match(list(download.entries), roster, groups=True)
    intake.missed += [f"{sender} {reason}" for sender, reason in matches.missed.items()]
    shares = [_Share(sender, roster[index]) for sender, index in matches.found.items()]
    # A member's own id can stand for a whole group, whose name then takes the place of theirs.
    under_other_names = [
        f"{share.sender.name} under {share.person.id}"
        for share in shares
        if share.sender.key == share.person.key and share.sender.name and share.person.name
        if not names_agree(share.sender.name, share.person.name) and share.sender.ids
    ]
    if under_other_names:
        intake.notes.append(
            f"Filed by id, though the name differs: {', '.join(under_other_names)}. "
            'If these are groups, give the roster a column "group", so that every member gets the work.'
        )
    for sender, members in matches.groups.items():
        shares += [_Share(sender, roster[index], roster[index].group) for index in members]
    return shares, [person for index, person in enumerate(roster) if index not in matches.doubtful]


def _objections(download: Download, shares: list[_Share], receipts: dict[str, Receipt]) -> Iterator[tuple[_Share, str]]:
    """Each share that is not to be filed, since it could land on another student's work, and why."""
    lasting = download.lms.lasting
    counts = Counter(share.person.id.casefold() for share in shares)
    present = {sender.key for sender in download.entries}
    for share in shares:
        person, old = share.person, receipts.get(share.person.id)
        stated = share.group or share.sender.key == person.key or lasting(person.lms_id) == lasting(share.sender.mark)
        if not is_safe_id(person.id) or counts[person.id.casefold()] > 1:
            yield share, "needs an id of their own. Give a roster"
        elif old and not stated and not old.group and old.sender.key not in present:
            yield share, f"could be {person.id}, whose work here came from {old.sender}"


def _misfiled(shares: list[_Share], receipts: dict[str, Receipt], settled: list[Person]) -> Iterator[tuple[str, str]]:
    """Each student who holds work that is now known to be another's, and why."""
    by_key, by_group = defaultdict(list), defaultdict(list)
    for share in shares:
        by_key[share.sender.key].append(share.person.id)
        by_group[name_slug(share.group)].append(share.person.id)
    listed = {person.id for person in settled}
    # A group's number can also be a student's.
    groups = {share.sender.key: share.sender.name for share in shares if share.group}
    for student, old in receipts.items():
        if old.group and student in listed and student not in by_group.get(name_slug(old.group), [student]):
            yield student, f"{student} is no longer in {old.group}, so its work is set aside."
        elif old.group or groups.get(old.sender.key, old.sender.name) != old.sender.name:
            continue
        elif student not in (owners := by_key.get(old.sender.key, [student])):
            yield student, f"{student} is now filed as {', '.join(owners)}. Marks under the old id do not follow."


def _first_receipt(share: _Share, download: Download, old: Receipt | None, listed: bool) -> Receipt:
    """Filing adds what depends on the files. The sender gets a roster's ids, by which `export` finds their row."""
    person = share.person
    sender = LmsIdentity(person.key, person.name) if share.group else share.sender
    known = person.ids if listed else old.sender.ids if old else ()
    sender = replace(sender, ids=tuple(dict.fromkeys((*sender.ids, *known))))
    if sender.key != person.key:  # Another assignment's sheet says nothing of this work.
        person = replace(person, wall=None, draft=None)
    return Receipt(
        student=person.id,
        sender=sender,
        group=share.group,
        handed_in_by=share.sender if share.group else None,
        draft=bool(old and old.draft) if person.draft is None else person.draft,
        wall=person.wall,
        packed=download.packed,
    )


def _notes_on_copies(copies: dict[str, str], outcomes: dict[str, Outcome]) -> Iterator[str]:
    for student, original in copies.items():
        if student in outcomes:
            yield f"{student} had a copy of {original}'s work, but has handed in too. Check which counts."
        elif outcomes.get(original) == "updated":
            yield f"{student} has a copy of {original}'s earlier work. Copy the new work, if it counts."


def take_in(course: Course, assignment: str, download: Download, roster: list[Person], scratch: Path) -> Intake:
    submitted, zone = course.folder("submitted"), course.zone
    if course.folder("submitted", "s", "a") != submitted / "s" / "a":
        raise UserError("`collect` needs nbgrader's default directory_structure.")
    receipts = receipts_of(submitted, assignment)
    # A receipt in another student's folder came with a copy of a partner's work.
    copies = {student: old.student for student, old in receipts.items() if old.student != student}
    receipts = {student: old for student, old in receipts.items() if student not in copies}
    if any(old.group for old in receipts.values()) and not any(person.group for person in roster):
        raise UserError(f'{assignment} has been collected by groups. Give a --roster with a column "group".')
    intake = Intake(missed=[f"{name} is not named like the rest" for name in download.strays])
    shares, settled = _listed(download, roster, intake) if roster else (_unlisted(download, submitted, receipts), [])
    refused = {share.sender: problem for share, problem in _objections(download, shares, receipts)}
    expected = {path.name for path in course.folder("source", assignment=assignment).rglob("*")}
    attempts = {}
    for sender in dict.fromkeys(share.sender for share in shares if share.sender not in refused):
        try:
            attempts[sender] = attempts_of(download.entries[sender], expected, scratch)
        except UserError as error:
            refused[sender] = str(error)
    intake.missed += [f"{sender} {problem}" for sender, problem in refused.items()]
    shares = [share for share in shares if share.sender not in refused]

    for student, note in list(_misfiled(shares, receipts, settled)):
        SubmissionFolder(submitted, student, assignment, zone).vacate()
        intake.notes.append(note)
        del receipts[student]
    remarks, untimed = defaultdict(list), 0
    for share in shares:
        student = share.person.id
        about = _first_receipt(share, download, receipts.get(student), bool(roster))
        outcome, certain = SubmissionFolder(submitted, student, assignment, zone).file(attempts[share.sender], about)
        intake.outcomes[student] = outcome
        untimed += not (about.wall or download.entries[share.sender][0].when)
        if remark := _REMARKS.get((outcome, certain)):
            remarks[remark].append(student)
        if about.draft:
            remarks[_DRAFTS].append(student)
    intake.notes += [remark.format(", ".join(students)) for remark, students in remarks.items()]
    intake.notes += _notes_on_copies(copies, intake.outcomes)
    if untimed < len(shares) and zone is None:
        intake.notes.append("course.toml names no timezone, so times were read in this computer's.")
    if untimed:
        intake.notes.append(
            f"{untimed} came without a time, so they get no timestamp.txt. {download.lms.without_times}"
        )
    intake.absent = [person.id for person in settled if not (submitted / person.id / assignment).exists()]
    if intake.missed:
        write_whole(missed_list(submitted, assignment), "".join(f"{problem}.\n" for problem in intake.missed))
    else:
        missed_list(submitted, assignment).unlink(missing_ok=True)
    return intake
