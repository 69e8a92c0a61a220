import json
import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from fnmatch import fnmatchcase
from pathlib import Path

from chainrule.commands.jobs import choose_job
from chainrule.commands.options import add_course, positive
from chainrule.course import Course, find_course
from chainrule.errors import UserError
from chainrule.grading.batch import Batch, grade_class
from chainrule.grading.job import Job, NotebookJob
from chainrule.grading.store import Store
from chainrule.grading.summary import progress_bar, summary_text
from chainrule.lms.download import lms_of
from chainrule.report.terminal import emit
from chainrule.result import Results
from chainrule.submission.find import Submission, open_submissions, printable


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("assignment", help="such as 05-backprop, or any nbgrader assignment in source/")
    parser.add_argument(
        "source",
        type=Path,
        nargs="?",
        help="a file, a zip, or a folder with one file or folder per student. "
        "Default: submitted/, with the results also written to autograded/ and nbgrader's gradebook",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: graded/ASSIGNMENT")
    parser.add_argument("--student", metavar="ID", help="grade only this student; * and ? match as in a shell")
    parser.add_argument("--force", action="store_true", help="also grade work that has not changed")
    parser.add_argument("--drop-marks", action="store_true", help="discard manual marks of cells that are gone")
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")
    parser.add_argument("-j", "--jobs", type=positive, metavar="N", help="default: all cores")
    parser.add_argument("--unconfined", action="store_true", help="run students' code with your own rights")
    # How `nbgrader autograde` passes on its own command line.
    parser.add_argument("--nbgrader", type=json.loads, help=SUPPRESS)
    add_course(parser)


def _is_plain(source: Path) -> bool:
    """Whether a source folder holds an ordinary nbgrader assignment, rather than a lesson or an exam."""
    return any(source.glob("*.ipynb")) and not any(source.glob("*.lesson.py")) and not (source / "exam.py").exists()


def _job(name: str, course: Course | None) -> Job:
    if course and _is_plain(course.folder("source", assignment=Path(name).name)):
        from chainrule.grading.nbgrader_job import nbgrader_job

        return nbgrader_job(course, Path(name).name)
    if course and not course.has_settings:
        try:
            return choose_job(name, None)
        except UserError:
            raise UserError(f"There is no assignment {name!r}. Choose from: {', '.join(course.ids())}.") from None
    return choose_job(name, course)


def _grade(args: Namespace, job: Job, found: list[Submission], store: Store, place: Path) -> Results:
    submissions = [
        each for each in found if args.student in (None, each.student) or fnmatchcase(each.student, args.student)
    ]
    if not submissions:
        raise UserError(f"{place} holds no submissions" + (f" from {args.student}." if found else "."))
    for each in submissions if args.force else ():
        store.forget(each.student)
    partial = args.student is not None or found[0].path in (place, place.resolve())
    with progress_bar(len(submissions)) as progress:
        return grade_class(Batch(job, submissions, store, not args.unconfined, (place,), partial), args.jobs, progress)


def _from_source(args: Namespace, course: Course | None) -> tuple[Results, str]:
    job = _job(args.assignment, course)
    store = Store(args.out or Path("graded", job.spec.id))
    if (out := store.folder.resolve()) == args.source.resolve():
        raise UserError("--out must be another folder than the submissions' own.")
    with open_submissions(args.source, job.spec.id, job.spec.notebooks, job.spec.questions) as found:
        if found and found[0].path == args.source and out.is_relative_to(args.source.resolve()):
            raise UserError(f"{args.source.resolve()} is one student's work. Give an --out that is outside it.")
        submissions = [each for each in found if not out.is_relative_to(each.path.resolve())]
        results = _grade(args, job, submissions, store, args.source)
        lms = lms_of([each.path for each in submissions])
    advice = f"\nThese look like files from {lms}. To name them by student, use `chainrule collect` first." * bool(lms)
    return results, summary_text(results, store) + advice


def _from_submitted(args: Namespace, course: Course | None) -> tuple[Results, str]:
    from chainrule.grading.filing import Filing

    if course is None:
        raise UserError("There is no course directory here. Give the submissions as SOURCE, or give --course DIR.")
    course = Course(course.root, args.nbgrader or {})
    job = _job(args.assignment, course)
    id = job.spec.id
    store = Store(args.out or Path(os.path.relpath(course.graded(id))))
    if store.folder.resolve().is_relative_to(course.folder("submitted").resolve()):
        raise UserError("--out must be another folder than the submissions' own.")
    if not (found := [Submission(printable(name), path) for name, path in course.submitted(id).items()]):
        raise UserError(
            f"There is no {course.folder('submitted', 'STUDENT', id)}. Collect the work first, or give SOURCE."
        )
    if not isinstance(job, NotebookJob):
        results = _grade(args, job, found, store, course.folder("submitted"))
        return results, summary_text(results, store)
    if not (job.templates and any(course.folder("source", assignment=id).glob("*.ipynb"))):
        raise UserError(f"The gradebook needs the source of {id}, which is not in {course.root}. Give SOURCE instead.")
    filing = Filing(job, course, course.zone)
    filing.forget_unfiled(found, store)
    results = _grade(args, filing, found, store, course.folder("submitted"))
    filing.finish(results, found, store, args.drop_marks)
    return results, f"{summary_text(results, store)}\n{filing.summary()}"


def run(args: Namespace) -> int:
    results, summary = (_from_source if args.source else _from_submitted)(args, find_course(args.course))
    if args.json:
        sys.stdout.buffer.write(results.as_json())
    emit(summary, sys.stderr if args.json else sys.stdout)
    return int(any(result.status == "not_graded" for result in results.submissions))
