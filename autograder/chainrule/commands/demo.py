import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from chainrule.authoring.simulate import Simulator
from chainrule.commands.options import add_course, positive
from chainrule.course import KIT, Course, find_course
from chainrule.errors import UserError
from chainrule.files import write_whole
from chainrule.grading.batch import Batch
from chainrule.grading.grader import Grader
from chainrule.grading.records import Record, ResultsFolder
from chainrule.grading.sources import Sources, source_name
from chainrule.grading.summary import summary_text, with_progress
from chainrule.grading.terms import Terms
from chainrule.grading.views import write_views
from chainrule.report.terminal import emit, exercise_text, has_colour
from chainrule.sandbox.forkserver import CannotConfine
from chainrule.submission.find import Submission


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("chainrule-demo"), metavar="DIR", help="default: %(default)s")
    parser.add_argument("--students", type=positive, default=40, metavar="N", help="default: %(default)s")
    add_course(parser)


def run(args: Namespace) -> int:
    course = find_course(args.course)
    if not (course and (lessons := [lesson for lesson in course.sources() if lesson.id == "05-backprop"])):
        course = Course(KIT)
        if not (lessons := course.sources()):
            raise UserError("This kit came in a bundle, without the solutions that `demo` needs. Run it in a clone.")
    lesson, submissions = lessons[0], []
    for name, text in Simulator(course, lesson).students(args.students):
        write_whole(path := args.out / "submissions" / name, text)
        submissions.append(Submission(path.stem, path))
    print(f"Simulated {len(submissions)} students' work on {lesson.id}, in {args.out / 'submissions'}.")

    started = time.perf_counter()
    sources = Sources(Terms(course, lesson.id), folder := ResultsFolder(args.out))
    sources.note(source := source_name(course, args.out / "submissions"), submissions)

    def grade(confined: bool) -> list[Record]:
        grader = Grader(sources.terms, confined, (args.out,), seed="demo")
        return list(with_progress(Batch(grader, sources, source, {}).grade(submissions), len(submissions)))

    with folder.lock():
        try:
            records = grade(confined=True)
        except CannotConfine as error:
            print(f"Not confined ({error.args[0]}), which is safe only because this work is simulated.")
            records = grade(confined=False)
        results, _ = write_views({record.result.student: record for record in records}, sources)
    print(f"Graded in {time.perf_counter() - started:.1f} s.")
    named = ((result, test) for result in results.submissions for test in result.exercises if test.mistake)
    if sample := next(named, None):
        student, text = sample[0].student, exercise_text(sample[1], colour=has_colour(sys.stdout))
        emit(f"\nFrom {folder.page(student)}:\n{text}\n", sys.stdout)
    emit(summary_text(results, folder), sys.stdout)
    return 0
