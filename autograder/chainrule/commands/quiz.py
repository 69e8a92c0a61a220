import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from pathlib import Path
from random import Random

from chainrule.commands.options import add_confinement, add_course, add_handout, positive
from chainrule.course import require_course
from chainrule.errors import UserError
from chainrule.exams.handout import hand_out
from chainrule.exams.issuing import Heading, new_paper, sittings
from chainrule.exams.paper import Paper, Question
from chainrule.files import digest
from chainrule.grading.executor import grade_locally
from chainrule.grading.pages import QUIZ_SUFFIX
from chainrule.grading.records import ResultsFolder
from chainrule.grading.sources import Sources, source_name
from chainrule.grading.summary import some_of
from chainrule.grading.terms import Terms
from chainrule.lms.people import Person
from chainrule.lms.roster import read_roster
from chainrule.quiz.setter import KINDS, Set, Setter, numbered, on_formulas
from chainrule.quiz.work import class_work
from chainrule.report.terminal import emit, inert

_INSTRUCTIONS = (
    "You have ten minutes. Work by hand. Code is shown without its comments and prints, `np` is NumPy, and indices"
    " count from 0. Go by what the code does as it is written here, even if that is wrong."
)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("assignment", help="a lesson, such as 05-backprop")
    parser.add_argument("source", type=Path, nargs="?", help="as for grade. Default: what was graded, and submitted/")
    parser.add_argument("--roster", type=Path, metavar="FILE", help="adds names, and those who handed nothing in")
    add_handout(parser)
    parser.add_argument("-j", "--jobs", type=positive, metavar="N", help="default: all cores")
    add_confinement(parser)
    add_course(parser)


def run(args: Namespace) -> int:
    course = require_course(args.course)
    terms = Terms.of(course, args.assignment)
    if not terms.source:
        raise UserError(
            f"A quiz is on a lesson whose source is in {course.root / 'source'}, and {terms.id} is not one."
        )
    heading = Heading(terms.id + QUIZ_SUFFIX, f"Quiz on {terms.id}", _INSTRUCTIONS)
    if (course.root / "source" / heading.name).exists():
        raise UserError(f"This quiz would be called {heading.name}, which source/ has already. Rename that folder.")
    sources, faults = Sources(terms, ResultsFolder(course.graded(terms.id))), {}

    with ExitStack() as stack:
        work = class_work(sources, args.source and source_name(course, args.source), stack)
        listed = {person.id.casefold(): person for person in (read_roster(args.roster) if args.roster else ())}
        people = listed | {
            id.casefold(): Person(id, listed.get(id.casefold(), Person(id)).name) for id in work.submissions
        }
        if not people:
            raise UserError(f"There is no work on {terms.id}. Collect or grade it first, or give SOURCE.")

        def set_papers(newcomers: list[Person], seed: str, issued: list[Paper]) -> list[Paper]:
            earlier = sittings(issued)
            seeds = {one.id: digest([seed, heading.name, one.id, str(earlier[one.id.casefold()])]) for one in newcomers}
            setter = Setter(
                terms, not args.unconfined, work.places, sandbox=args.sandbox, seeds=seeds, results=work.results
            )
            lesson, problems = setter.lesson, dict[str, list[Question]]()
            for done in grade_locally(
                setter, [work.submissions[id] for id in seeds if id in work.submissions], args.jobs
            ):
                if done.result.message:
                    faults[done.result.student] = done.result.message
                if isinstance(done, Set):
                    problems[done.result.student] = done.questions
            # An issued paper stays, so a fault that is not one student's must not fill the class's with formulas.
            if len(faults) > max(1, len(problems) / 2):
                reason = next(iter(faults.values()))
                raise UserError(f"Nothing was issued: the code of {len(faults)} students could not be used ({reason}).")
            for id in seeds.keys() - problems.keys():
                problems[id] = numbered(on_formulas(lesson, len(KINDS), Random(seeds[id])))
            return [new_paper(heading, one, earlier[one.id.casefold()], problems[one.id]) for one in newcomers]

        handout = hand_out(course, heading.name, list(people.values()), set_papers, args.out, args.answers, args.redraw)

    remarks = [f"{student}: the code could not be used ({fault})." for student, fault in faults.items()]
    if few := [paper.student for paper in handout.papers if any(task.family == "formula" for task in paper.problems)]:
        remarks.append(f"With little working code, so also asked about the lesson's formulas: {some_of(few)}.")
    emit(inert(handout.summary(remarks)), sys.stdout)
    return 0
