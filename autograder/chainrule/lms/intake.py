"""A whole download, into submitted/."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from pathlib import Path

from chainrule.course import Course
from chainrule.errors import UserError
from chainrule.files import write_whole
from chainrule.lms.dates import wall_time
from chainrule.lms.download import Download, LmsIdentity
from chainrule.lms.filing import Receipt, SubmissionFolder, attempts_of, folders_of, missed_list, read_receipt
from chainrule.lms.match import match
from chainrule.lms.roster import Person, checked_people, ids_from_names, is_safe_id, read_class_table

_NO_TIME = {
    "Canvas": "Canvas says only whether work is late, and that is kept.",
    "Moodle": "Give this assignment's grading worksheet, in English, as --roster.",
}


@dataclass
class Intake:
    outcomes: Counter[str] = field(default_factory=Counter)
    missed: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    """On the roster, with no work here or from before."""
    notes: list[str] = field(default_factory=list)


def _unlisted(senders: list[LmsIdentity], filed: dict[str, str]) -> dict[LmsIdentity, Person]:
    """Without a roster, a student keeps the id that they were filed under, or gets the LMS's, or their name."""
    marks = [sender.key.partition(":")[2] for sender in senders]
    from_names = ids_from_names([(sender.name, mark) for sender, mark in zip(senders, marks)])
    taken = {student.casefold() for student in filed.values()}
    people = {}
    for sender, mark, from_name in zip(senders, marks, from_names):
        id = next(filter(is_safe_id, sender.ids), from_name)
        people[sender] = Person(filed.get(sender.key) or (f"{id}-{mark}" if id.casefold() in taken else id))
    return people


def _roster(path: Path) -> tuple[list[Person], dict[str, datetime | None]]:
    """The people, and by key the times of submission that a Moodle worksheet gives."""
    table = read_class_table(path)
    people, column = checked_people(table), table.column("last modified (submission)")
    return [person for _, person in people], {person.key: wall_time(row[column]) for row, person in people}


def _check_claim(sender: LmsIdentity, person: Person, old: Receipt | None, people: dict[LmsIdentity, Person]) -> None:
    if not is_safe_id(person.id) or sum(each.id.casefold() == person.id.casefold() for each in people.values()) > 1:
        raise UserError("needs an id of their own. Give a roster")
    stated = person.key.partition(":")[2] == sender.key.partition(":")[2]
    if old and not stated and all(each.key != old.sender.key for each in people):
        raise UserError(f"could be {person.id}, whose work here came from {old.sender}")


def _described(sender: LmsIdentity, person: Person, old: Receipt | None, listed: bool) -> LmsIdentity:
    """With the ids that a roster has given them, by which `export` finds their row."""
    known = (person.id, *person.aliases, person.email) if listed else old.sender.ids if old else ()
    return replace(sender, ids=tuple(dict.fromkeys(filter(None, (*sender.ids, *known)))))


def _time_notes(lms: str, timed: list[bool], zone: tzinfo | None) -> Iterator[str]:
    if any(timed) and zone is None:
        yield "course.toml names no timezone, so times were read in this computer's."
    if not all(timed):
        advice = _NO_TIME.get(lms, "Download with the LMS set to English.")
        yield f"{timed.count(False)} came without a time, so they get no timestamp.txt. {advice}"


def take_in(course: Course, assignment: str, download: Download, roster: Path | None) -> Intake:
    submitted, zone = course.folder("submitted"), course.zone
    if course.folder("submitted", "s", "a") != submitted / "s" / "a":
        raise UserError("`collect` needs nbgrader's default directory_structure.")
    receipts = {
        id: found for id, folder in folders_of(submitted, assignment).items() if (found := read_receipt(folder))
    }
    filed = {receipt.sender.key: student for student, receipt in receipts.items()}
    senders = list(download.pieces)
    intake = Intake(missed=[f"{name} is not named like the rest" for name in download.strays])
    listed, times = _roster(roster) if roster else ([], {})
    if roster:
        matches = match(senders, listed)
        people = {sender: listed[index] for sender, index in matches.found.items()}
        intake.missed += [f"{sender} {reason}" for sender, reason in matches.missed.items()]
        listed = [person for index, person in enumerate(listed) if index not in matches.doubtful]
    else:
        people = _unlisted(senders, filed)

    expected = {path.name for path in course.folder("source", assignment=assignment).rglob("*")}
    ready = {}
    for sender, person in people.items():
        pieces = [replace(piece, when=piece.when or times.get(sender.key)) for piece in download.pieces[sender]]
        try:
            _check_claim(sender, person, receipts.get(person.id), people)
            ready[sender] = pieces[0], attempts_of(pieces, expected)
        except UserError as error:
            intake.missed.append(f"{sender} {error}")
    for sender in ready:
        if (former := filed.get(sender.key, people[sender].id)) != people[sender].id:
            SubmissionFolder(submitted, former, assignment, zone).vacate()
            intake.notes.append(f"{former} is now filed as {people[sender].id}. Marks under the old id do not follow.")
    for sender, (piece, attempts) in ready.items():
        person = people[sender]
        described = _described(sender, person, receipts.get(filed.get(sender.key, "")), bool(roster))
        outcome = SubmissionFolder(submitted, person.id, assignment, zone).file(attempts, described, piece.late)
        intake.outcomes[outcome] += 1
        if outcome == "older":
            intake.notes.append(f"{person.id}: the work that was here is later, and stays.")
    intake.absent = [person.id for person in listed if not (submitted / person.id / assignment).exists()]
    intake.notes += _time_notes(download.lms, [bool(piece.when) for piece, _ in ready.values()], zone)
    if intake.missed:
        write_whole(missed_list(submitted, assignment), "".join(f"{each}.\n" for each in intake.missed))
    else:
        missed_list(submitted, assignment).unlink(missing_ok=True)
    return intake
