"""Grading returned papers. It needs only the record of what was issued: no roster, no seed and no family."""

import re
from collections import defaultdict
from functools import partial

from chainrule.course import Course
from chainrule.errors import Unreadable, UserError
from chainrule.exams.copying import Classmates, Fit
from chainrule.exams.paper import Numbers, Paper, by_student, load_papers
from chainrule.exams.scoring import Script
from chainrule.files import digest
from chainrule.gradebook.cells.source import SourceNotebook
from chainrule.grading.job import Examined, JobSpec
from chainrule.grading.records import GradedCell
from chainrule.judge.scoring import summarise
from chainrule.result import Flag, Result
from chainrule.sandbox.process import Launcher
from chainrule.submission.find import Submission
from chainrule.submission.work import Work, best_copy, open_work
from chainrule.suite.key import asked_elsewhere

_CODE = re.compile(r"\bpaper ([0-9a-f]{10})\b")


class ExamJob:
    def __init__(self, course: Course, exam: str) -> None:
        record = course.issued_file(exam)
        if not (papers := load_papers(record)):
            raise UserError(
                f"No papers of {exam} were issued here: there is no {record}. Copy it from where `chainrule exam` ran."
            )
        self._by_code = {paper.code: paper for paper in papers}
        self._by_student = by_student(papers)
        self.templates: list[SourceNotebook] = []
        self._exam, self._latest = exam, papers[-1]
        self._classmates = Classmates(papers)
        self._elsewhere = partial(asked_elsewhere, course.released(exam).folder)
        limits = course.settings.limits
        self.spec = JobSpec(
            max_score=papers[-1].points,
            cases="public and hidden",
            cache_key=digest([record.read_bytes()]),
            limits=limits,
            secrets=(*course.secrets, record),
        )

    def parts(self, result: Result) -> list[GradedCell]:
        """Cells for the gradebook, so that a person can score any part, even of work that could not be read."""
        paper = (self._by_student.get(result.student.casefold()) or [self._latest])[-1]
        asked = (problem.parts if isinstance(problem, Numbers) else [problem] for problem in paper.problems)
        points = {part.name: part.max_score for part in result.exercises}
        points = points or {part.name: part.points for parts in asked for part in parts}
        return [GradedCell(name, self._exam, name, most, False) for name, most in points.items()]

    def examine(self, submission: Submission, launcher: Launcher) -> Examined:
        own = self._by_student.get(submission.student.casefold(), [])
        names = list(dict.fromkeys(name for paper in own or [self._latest] for name in paper.names))
        with open_work(submission, names, self._elsewhere) as work:
            _, result = best_copy(work, lambda copy: self._grade_copy(copy, own, launcher, submission.student))
        return Examined(result, {})

    def _grade_copy(self, work: Work, own: list[Paper], launcher: Launcher, student: str) -> Result:
        codes = list(dict.fromkeys(code for cell in work.program.cells for code in _CODE.findall(cell.source)))
        carried = [self._by_code[code] for code in codes if code in self._by_code]
        if codes and not carried:
            raise Unreadable(f"{work.file} is paper {codes[0]}, which is not among those issued for this exam.")
        if not own and len(carried) != 1:
            raise Unreadable(f"No paper was issued to {student}, and {work.file} does not say whose it is.")

        # A student is judged on a paper of their own, whatever the file says. With no code to go by, on the best.
        candidates = [paper for paper in own if paper in carried] or own or carried
        judged = [(self._judge(paper, work, launcher, student), paper) for paper in reversed(candidates)]
        result, paper = max(judged, key=lambda pair: pair[0].score or 0)
        if not own:
            text = f"No paper was issued to {student}. This is {paper.student}'s, and was graded as such."
            advice = f"If it is {paper.student}'s own work, rename it, grade again, and drop {student}."
            result.flags.append(Flag("no-paper", f"{text} {advice}", "staff"))
        elif paper is not own[-1]:
            text = f"This is paper {paper.code}, which was later replaced by {own[-1].code}."
            result.flags.append(Flag("replaced-paper", text, "staff"))
        for other in [other for other in carried if other.student.casefold() != paper.student.casefold()][:2]:
            score = sum(part.score for part in Script(other, work, launcher, self.spec.limits).results())
            text = f"{work.file} carries the code of {other.student}'s paper, {other.code}, on which it would earn"
            text += f" {score:g}/{other.points:g}. It was graded on {paper.student}'s own."
            result.flags.insert(0, Flag("other-paper", text, "staff"))
        return result

    def _judge(self, paper: Paper, work: Work, launcher: Launcher, student: str) -> Result:
        script = Script(paper, work, launcher, self.spec.limits)
        fits = self._classmates.fits(script)
        # A classmate's later steps follow from their earlier ones, and that is no work of this student's.
        result = summarise(student, work, script.results({fit.problem for fit in fits}))
        result.flags += _flags(fits)
        return result


def _flags(fits: list[Fit]) -> list[Flag]:
    by_source = defaultdict(list)
    for fit in fits:
        source = " or ".join(f"{student}'s" for student in fit.students[:3])
        by_source[source].append(f"problem {fit.problem + 1} ({fit.evidence})")
    return [
        Flag(
            "copied-answers",
            f"Answers that are wrong on this paper are right on {source}: {'; '.join(problems)}.",
            "staff",
        )
        for source, problems in by_source.items()
    ]
