"""What a final grade means to its student."""

from collections.abc import Iterator
from itertools import pairwise

from chainrule.gradebook.cells.source import Markers, cut
from chainrule.grading.final import CellScore, FinalGrade, GradeStatus, Policy
from chainrule.grading.records import Record
from chainrule.grading.terms import Terms
from chainrule.report.feedback import Feedback, FeedbackItem, FeedbackSection, out_of

_WHY_NOT_FINAL = {
    GradeStatus.NOT_GRADED: "Your work has no grade yet. That is not a zero.",
    GradeStatus.NEEDS_MARKING: "Some of your answers are waiting to be marked, so there is no total yet.",
    GradeStatus.NEEDS_TIME: "The time at which you handed this in has to be confirmed before there is a total.",
    GradeStatus.DRAFT: "This was saved as a draft and never handed in, so there is no total.",
}
_OUTDATED = "Your work or the assignment has changed since it was graded, and it has to be graded again."
_NAMED = 3


def _questions(terms: Terms) -> Iterator[tuple[str, str]]:
    """What each written answer was asked, as students got it."""
    for notebook in terms.notebooks:
        for above, original in pairwise(notebook.cells):
            asking = original if original.task else above
            if original.is_manual and asking.cell.kind == "markdown" and not asking.solution:
                markers = Markers.of(terms.course.option) if terms.course else Markers()
                yield notebook.name_of(original), cut(asking.given, markers.scheme)[0]


def _items(grade: FinalGrade, record: Record, policy: Policy, questions: dict[str, str]) -> Iterator[FeedbackItem]:
    tests = {test.name: test for test in record.result.exercises}
    cells = {cell.name: cell for cell in record.cells if not (policy.autograded_only and cell.written)}
    for name in dict.fromkeys([*tests, *cells]):
        test = tests.get(name)
        automatic = test.score if test and test.status != "not_graded" else None
        counted, remark = grade.cells.get(name, CellScore(automatic)), ""
        if counted.by_hand and automatic not in (None, counted.score):
            remark = f"A marker changed this from the test's {out_of(automatic or 0, tests[name].max_score)}."
        elif record.result.written.get(name) == "" and counted.score == 0:
            remark = "No answer was found."
        most = test.max_score if test else cells[name].points
        question = questions.get(name, "") if counted.by_hand else ""
        yield FeedbackItem(name, counted.score, most, test, remark, counted.comment, question)


def _lateness(grade: FinalGrade) -> str:
    when = ""
    if grade.days_late and grade.due and grade.submitted:
        due, came = (moment.astimezone(grade.due.tzinfo) for moment in (grade.due, grade.submitted))
        days = "1 day" if grade.days_late == 1 else f"{grade.days_late} days"
        when = f"Handed in {came:%d %b %Y, %H:%M}, and due {due:%d %b %Y, %H:%M %Z}: that counts as {days} late. "
    if grade.score is not None and grade.earned and grade.penalty:
        return f"{when}You earned {round(grade.earned, 2):g}, less a late penalty of {round(grade.penalty, 2):g}."
    return when.strip()


def _listed(items: list[FeedbackItem]) -> str:
    names = ", ".join(f"`{item.name}`" for item in items[:_NAMED])
    return f"{names} and {len(items) - _NAMED} more" if len(items) > _NAMED else names


class FeedbackWriter:
    def __init__(self, terms: Terms, policy: Policy) -> None:
        self.terms, self.policy = terms, policy
        self._questions = dict(_questions(terms))

    def _sections(self, record: Record, items: list[FeedbackItem]) -> list[FeedbackSection]:
        by_name = {item.name: item for item in items}
        for paper in reversed(self.terms.papers.get(record.result.student.casefold(), [])):
            if paper.names == list(by_name):
                return [
                    FeedbackSection(f"Problem {number}. {problem.title}", [by_name[name] for name in problem.names])
                    for number, problem in enumerate(paper.problems, 1)
                ]
        written = {cell.name for cell in record.cells if cell.written}
        sections = [
            FeedbackSection("Code", [item for item in items if item.name not in written]),
            FeedbackSection("Written answers", [item for item in items if item.name in written]),
        ]
        return [section for section in sections if section.items]

    def _next_steps(self, grade: FinalGrade, items: list[FeedbackItem]) -> Iterator[str]:
        if grade.status is GradeStatus.DRAFT:
            yield "Submit the draft, or ask your instructor to accept it."
        if grade.score is None and grade.record and grade.record.result.status == "unreadable":
            yield "Ask your instructor whether to hand in your notebook again."
        lost = [item for item in items if item.score is not None and item.score < item.max_score]
        tested = [item for item in lost if item.test]
        if wrong := [item for item in tested if item.status == "failed"]:
            yield f"Read what went wrong in {_listed(wrong)}, below, and put it right."
        if undone := [item for item in tested if item.status != "failed"]:
            yield f"Finish {_listed(undone)}."
        if tested and self.terms.kind == "lesson":
            yield f"`chainrule check` tests your new answers, and `chainrule hint {tested[0].name}` gives a hint."
        elif tested and self.terms.kind == "exam":
            yield "`chainrule practice` sets fresh problems, with worked solutions."
        if commented := [item for item in lost if item.comment and not item.test]:
            yield f"Read the marker's comment on {_listed(commented)}."

    def feedback(self, grade: FinalGrade, who: str = "") -> Feedback:
        """`who` stands in for the student's own name, on a page that goes to a whole group."""
        record, group = grade.record, grade.receipt.group if grade.receipt else ""
        about = [who] if who else [grade.name, grade.student, group]
        notes, items = [], []
        if grade.score is None:
            notes.append(_OUTDATED if grade.outdated else _WHY_NOT_FINAL[grade.status])
        if record and not grade.outdated:
            about.append(record.result.file)
            notes += record.result.notes_for_student
            items = list(_items(grade, record, self.policy, self._questions))
            if record.result.score is None and grade.score is not None:
                notes.append("Your work was marked by hand.")
            elif not record.result.exercises and grade.score is None:
                items = []
            if self.policy.autograded_only and any(cell.written for cell in record.cells):
                notes.append("Written answers are not part of this grade.")
        return Feedback(
            assignment=self.terms.id,
            about=" · ".join(filter(None, about)),
            score=grade.score,
            max_score=grade.max_score,
            notes=list(filter(None, notes)),
            lateness=_lateness(grade),
            sections=self._sections(record, items) if record and items else [],
            comments=grade.comments,
            next_steps=list(self._next_steps(grade, items)),
        )
