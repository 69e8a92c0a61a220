"""Which work each student's quiz is on: what was graded, or else what has been handed in."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from chainrule.errors import UserError
from chainrule.grading.sources import SUBMITTED, Sources
from chainrule.grading.upgrade import open_records
from chainrule.result import Result
from chainrule.submission.find import Submission, submission_digest


@dataclass(frozen=True)
class QuizWork:
    submissions: dict[str, Submission]
    """One whose path does not exist is known only from its result."""
    results: dict[str, Result]
    places: tuple[Path, ...]
    """Where it all lies, which no worker may read."""


def class_work(sources: Sources, named: str | None, stack: ExitStack) -> QuizWork:
    """With a `named` source, the work there and no other."""
    records = {}
    if sources.folder.path.exists():
        with sources.folder.lock():
            records = open_records(sources)
    course, found = sources.terms.course, dict[str, dict[str, Submission]]()
    if course and named and sources.path(named).resolve() == course.folder("submitted").resolve():
        named = SUBMITTED
    for source in [named] if named else {SUBMITTED, *(record.source or SUBMITTED for record in records.values())}:
        with suppress(*() if named else [UserError]):
            found[source] = {work.student: work for work in stack.enter_context(sources.open(source))}
    submissions, results = dict(found.get(named or SUBMITTED, {})), {}
    for student, record in records.items():
        work = found.get(record.source or "", {}).get(student)
        is_unchanged = work and submission_digest(work) == record.work_digest
        if not sources.counts(record):
            submissions.pop(student, None)
        elif is_unchanged or (not named and record.result.exercises):
            results[student] = record.result
            submissions[student] = work if work and is_unchanged else Submission(student, sources.folder.path / "gone")
    first = [work.path for works in found.values() for work in list(works.values())[:1]]
    private = [course.folder("autograded"), course.graded()] if course else []
    return QuizWork(dict(sorted(submissions.items())), results, (*map(sources.path, found), *first, *private))
