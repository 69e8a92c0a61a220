"""One assignment's graded work, as it was when it was opened for marking."""

from collections import defaultdict
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property

from chainrule.course import Course
from chainrule.errors import Unreadable, UserError
from chainrule.files import digest
from chainrule.gradebook.cells.restore import restore
from chainrule.gradebook.cells.source import Markers
from chainrule.gradebook.folder import withdraw_autograded, written_digests
from chainrule.gradebook.marks import is_same_answer
from chainrule.grading.answers import Answers, OwnCell, own_answers, read_answers
from chainrule.grading.final import stored_records
from chainrule.grading.records import GradedCell, Record
from chainrule.grading.sources import SUBMITTED
from chainrule.grading.terms import Terms
from chainrule.grading.views import update_gradebook
from chainrule.lms.filing import read_receipt
from chainrule.marking.questions import gradebook_notebooks, questions_in
from chainrule.submission.find import Submission, submission_digest
from chainrule.submission.work import open_all_work


@dataclass(frozen=True, eq=False)
class HandIn:
    """One piece of work, which a whole group may share."""

    id: str
    """It does not say whose it is."""
    students: list[str]
    name: str
    record: Record

    @property
    def digest(self) -> str:
        return self.record.work_digest

    @cached_property
    def cells(self) -> dict[str, GradedCell]:
        return {cell.name: cell for cell in self.record.cells}

    @cached_property
    def automatic(self) -> dict[str, float | None]:
        return self.record.automatic_scores()

    @cached_property
    def answer_digests(self) -> dict[tuple[str, str], str]:
        return self.record.answer_digests()


class Classwork:
    """Opening it brings the gradebook up to date with the records."""

    def __init__(self, course: Course, assignment: str) -> None:
        self.course, terms = course, Terms.of(course, assignment)
        self.id = terms.id
        self._open, self._submissions = ExitStack(), dict[tuple[str | None, str], Submission]()
        with stored_records(course, self.id) as (sources, stored):
            self.sources, self.folder = sources, sources.folder
            self._open_sources({record.source for record in stored.values() if record.source and not record.dropped})
            if not (records := list(filter(sources.counts, stored.values()))):
                raise UserError(f"Nobody's work on {self.id} counts, so there is nothing to mark.")
            if terms.kind == "exam":
                self._give_parts([record for record in records if not record.cells])
            flags = {record.result.student: self.sources.outdated(record) for record in records}
            self.outdated = {student: flag.text for student, flag in flags.items() if flag}
            self.records = {record.result.student: record for record in records if not flags[record.result.student]}
            self.notebooks = gradebook_notebooks(course, terms, records)
            update_gradebook(course, self.id, self.notebooks, list(self.records.values()))
            for student, record in self.records.items():
                if record.work.get(SUBMITTED, record.work_digest) != record.work_digest:
                    withdraw_autograded(course, student, self.id, self.notebooks)
            self._graded_at = self.folder.records.stat().st_mtime_ns
        self.questions = questions_in(self.notebooks, Markers.of(course.option))
        self.hand_ins = {hand_in.id: hand_in for hand_in in sorted(self._hand_ins(), key=lambda hand_in: hand_in.id)}
        self.by_student = {student: hand_in for hand_in in self.hand_ins.values() for student in hand_in.students}

    def close(self) -> None:
        self._open.close()

    def _give_parts(self, records: list[Record]) -> None:
        """Exams that an earlier release graded have no cells."""
        from chainrule.grading.exam_job import ExamJob

        job = ExamJob(self.course, self.id)
        for record in records:
            record.cells = job.parts(record.result)
            self.folder.save(record)

    def _open_sources(self, sources: set[str]) -> None:
        for source in sources:
            with suppress(UserError):  # It has been deleted.
                submissions = self._open.enter_context(self.sources.open(source))
                self.sources.note(source, submissions)
                self._submissions |= {(source, submission.student): submission for submission in submissions}

    def _hand_ins(self) -> list[HandIn]:
        members, names = defaultdict(list), {}
        for student, record in sorted(self.records.items()):
            receipt = read_receipt(self.course.folder("submitted", student, self.id))
            name = receipt.sender.name if receipt and receipt.student == student else ""
            names[student] = f"{name} ({student})" if name else student
            owner = f"group {receipt.group}" if receipt and receipt.group else f"student {student}"
            members[owner, record.work_digest, record.terms, repr(record.automatic_scores())].append(student)
        return [
            HandIn(digest([self.id, group[0]])[:12], group, ", ".join(map(names.__getitem__, group)), record)
            for group in members.values()
            for record in [self.records[group[0]]]
        ]

    def was_regraded(self) -> bool:
        """Only a cue to open it again. Digests decide what a mark counts for."""
        return self.folder.records.stat().st_mtime_ns != self._graded_at

    def submission(self, hand_in: HandIn) -> Submission | None:
        """If it is still where it was graded from."""
        place = hand_in.record.source, hand_in.students[0]
        if place in self._submissions and self.sources.digests(place[0] or "")[place[1]] == hand_in.digest:
            return self._submissions[place]
        return None

    def has_changed(self, hand_in: HandIn) -> bool:
        submission = self.submission(hand_in)
        return submission is not None and submission_digest(submission) != hand_in.digest

    def answers(self, hand_in: HandIn) -> Answers:
        kept = read_answers(self.folder.answers_file(hand_in.students[0]), hand_in.digest)
        return kept or self._read_again(hand_in)

    def _read_again(self, hand_in: HandIn) -> Answers:
        """Where nothing was kept, the work itself has the text, though no outputs."""
        restored, graded = {}, hand_in.record.result.written
        with ExitStack() as stack, suppress(Unreadable):
            works = open_all_work(submission, stack)[0] if (submission := self.submission(hand_in)) else []
            for notebook in self.notebooks:
                for work in works:
                    cells = restore(notebook, work.program.cells)
                    found = written_digests({notebook: cells})
                    if all(is_same_answer(graded.get(name), found[name]) for name in found):
                        restored[notebook] = cells
        answers = own_answers(restored)
        for cell in answers.cells:
            if cell.kind == "code":
                cell.outputs.append({"output_type": "stream", "text": "(Run `chainrule grade` again to see outputs.)"})
        return answers

    def written(self, hand_in: HandIn) -> dict[str, list[OwnCell]]:
        """The answers that can be shown, by question."""
        answers = self.answers(hand_in)
        return {name: [answers.cells[place] for place in places] for name, places in answers.written.items()}
