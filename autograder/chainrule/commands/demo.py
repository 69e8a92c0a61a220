import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path

from chainrule.authoring.simulate import Simulator
from chainrule.commands.options import add_course, positive
from chainrule.course import KIT, Course, find_course
from chainrule.errors import UserError
from chainrule.files import write_whole
from chainrule.grading.batch import Batch, grade_class
from chainrule.grading.job import assignment_job
from chainrule.grading.store import Store
from chainrule.grading.summary import progress_bar, summary_text
from chainrule.report.terminal import emit, exercise_text, has_colour
from chainrule.sandbox.forkserver import CannotConfine
from chainrule.submission.find import Submission


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("chainrule-demo"), metavar="DIR", help="default: %(default)s")
    parser.add_argument("--students", type=positive, default=40, metavar="N", help="default: %(default)s")
    add_course(parser)


def run(args: Namespace) -> int:
    course = find_course(args.course)
    if not (course and (sources := [each for each in course.sources() if each.id == "05-backprop"])):
        course = Course(KIT)
        if not (sources := course.sources()):
            raise UserError("This kit came in a bundle, without the solutions that `demo` needs. Run it in a clone.")
    submissions = []
    for name, text in Simulator(course, sources[0]).students(args.students):
        write_whole(path := args.out / "submissions" / name, text)
        submissions.append(Submission(path.stem, path))
    print(f"Simulated {len(submissions)} students' work on {sources[0].id}, in {args.out / 'submissions'}.")

    started = time.perf_counter()
    job, store = assignment_job(sources[0].id, course, seed="demo"), Store(args.out)
    with progress_bar(len(submissions)) as progress:
        try:
            results = grade_class(Batch(job, submissions, store), progress=progress)
        except CannotConfine as error:
            print(f"Not confined ({error.args[0]}), which is safe only because this work is simulated.")
            results = grade_class(Batch(job, submissions, store, confined=False), progress=progress)
    print(f"Graded in {time.perf_counter() - started:.1f} s.")
    named = ((result, each) for result in results.submissions for each in result.exercises if each.mistake)
    if sample := next(named, None):
        emit(
            f"\nFrom {store.page(sample[0].student)}:\n{exercise_text(sample[1], colour=has_colour(sys.stdout))}\n",
            sys.stdout,
        )
    emit(summary_text(results, store), sys.stdout)
    return 0
