import json
import sys
import tempfile
from argparse import SUPPRESS, ArgumentParser, Namespace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from chainrule.commands.options import add_confinement, add_course, positive
from chainrule.course import Course, find_course
from chainrule.errors import UserError
from chainrule.files import path_from
from chainrule.gradebook.folder import withdraw_autograded
from chainrule.grading.batch import Batch, Executor
from chainrule.grading.executor import grade_locally
from chainrule.grading.grader import Grader
from chainrule.grading.records import Record, ResultsFolder, record_without_work
from chainrule.grading.sources import SUBMITTED, Sources, source_name
from chainrule.grading.summary import class_changes, still_to_do, summary_text, with_progress
from chainrule.grading.terms import Terms
from chainrule.grading.upgrade import open_records
from chainrule.grading.views import update_gradebook, write_views
from chainrule.lms.classlist import read_class_list
from chainrule.lms.download import lms_of
from chainrule.report.terminal import emit, inert
from chainrule.submission.find import Submission


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("assignment", help="such as 05-backprop, or any nbgrader assignment in source/")
    parser.add_argument(
        "source",
        type=Path,
        nargs="?",
        help="a file, a zip, or a folder with one file or folder per student. "
        "Default: submitted/, with the results also written to autograded/ and nbgrader's gradebook",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: the course's graded/ASSIGNMENT")
    parser.add_argument("--student", metavar="ID", help="grade only this student; * and ? match as in a shell")
    parser.add_argument("--drop", nargs="+", metavar="ID", help="take these students out of the results, and stop")
    parser.add_argument("--force", action="store_true", help="also grade work that has not changed")
    parser.add_argument("--drop-marks", action="store_true", help="discard manual marks of cells that are gone")
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")
    parser.add_argument("-j", "--jobs", type=positive, metavar="N", help="default: all cores")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="grade on the workers of this Dask scheduler")
    add_confinement(parser)
    # How `nbgrader autograde` passes on its own command line.
    parser.add_argument("--nbgrader", type=json.loads, default={}, help=SUPPRESS)
    add_course(parser)


def _matches(student: str, pattern: str) -> bool:
    return student == pattern or fnmatchcase(student, pattern)


def _classmates(course: Course, terms: Terms) -> set[str]:
    """Everyone whom `term` would give a 0 for missing work."""
    students = {*read_class_list(course).students, *(papers[-1].student for papers in terms.papers.values())}
    students |= {student for id in course.ids() for student in course.submitted(id)}
    return students | {path.stem for path in course.graded().glob("*/records/*.json")}


def _drop(patterns: list[str], sources: Sources) -> int:
    with sources.folder.lock():
        records, terms = open_records(sources), sources.terms
        if records and terms.course and sources.is_class:
            absent = _classmates(terms.course, terms) - records.keys() - sources.digests(SUBMITTED).keys()
            for student in absent.intersection(patterns):
                records[student] = record_without_work(terms.id, student)
        for pattern in patterns:
            if not any(_matches(student, pattern) for student in records):
                raise UserError(f"{sources.folder.path} has no student {pattern}. Nobody was dropped.")
        dropped = [student for student in records if any(_matches(student, pattern) for pattern in patterns)]
        for student in dropped:
            records[student].dropped = True
            sources.folder.page(student).unlink(missing_ok=True)
            sources.folder.save(records[student])
        write_views(records, sources)
    emit(inert(f"Dropped {', '.join(dropped)}. New work, or grading with --student, brings one back."), sys.stdout)
    return 0


def _source(args: Namespace, sources: Sources) -> str:
    course, id = sources.terms.course, sources.terms.id
    if args.source is None and course is None:
        raise UserError("There is no course directory here. Give the submissions as SOURCE, or give --course DIR.")
    if course and args.source is None and not course.submitted(id):
        raise UserError(
            f"There is no {course.folder('submitted', 'STUDENT', id)}. Collect the work first, or give SOURCE."
        )
    named = args.source and args.source.resolve()
    if course and named in (None, course.folder("submitted").resolve()) and course.submitted(id):
        source, clash = SUBMITTED, sources.folder.path.resolve().is_relative_to(course.folder("submitted").resolve())
    else:
        source, clash = source_name(course, args.source), sources.folder.path.resolve() == named
    if clash:
        raise UserError("--out must be another folder than the submissions' own.")
    return source


def _chosen(
    found: list[Submission], pattern: str | None, sources: Sources, source: str, records: dict[str, Record]
) -> list[Submission]:
    def is_wanted(student: str) -> bool:
        record = records.get(student)
        stays_dropped = record and record.dropped and not sources.is_unseen(student, source, record)
        return not stays_dropped if pattern is None else _matches(student, pattern)

    chosen = [submission for submission in found if is_wanted(submission.student)]
    if not chosen:
        but = f" from {pattern}" if pattern else " but those of dropped students"
        raise UserError(f"{sources.path(source)} holds no submissions{but if found else ''}.")
    return chosen


def _executor(args: Namespace, folder: ResultsFolder) -> Executor:
    if not args.scheduler:
        return partial(grade_locally, processes=args.jobs)
    from chainrule.grading.cluster import grade_on_cluster

    # A class's zip has to be unpacked where the workers see it.
    folder.path.mkdir(parents=True, exist_ok=True)
    tempfile.tempdir = str(folder.path.absolute())
    return partial(grade_on_cluster, address=args.scheduler)


def run(args: Namespace) -> int:
    course = Course(found.root, args.nbgrader) if (found := find_course(args.course)) else None
    terms = Terms.of(course, args.assignment)
    folder = ResultsFolder(
        args.out or (path_from(Path(), course.graded(terms.id)) if course else Path("graded", terms.id))
    )
    sources = Sources(terms, folder)
    if args.drop:
        return _drop(args.drop, sources)
    source, to_gradebook = _source(args, sources), args.source is None and terms.kind != "exam"
    if course and to_gradebook and terms.kind == "lesson" and not terms.source:
        raise UserError(f"The gradebook needs the source of {terms.id}, which is not in {course.root}. Give SOURCE.")

    executor = _executor(args, folder)
    with sources.open(source) as submissions:
        sources.note(source, submissions)
        private = [sources.path(source), folder.path, *(submission.path for submission in submissions[:1])]
        private += [course.folder("submitted"), course.folder("autograded"), course.graded()] if course else []
        grader = Grader(terms, not args.unconfined, tuple(private), to_gradebook, sandbox=args.sandbox)
        notebooks = grader.job.templates
        with folder.lock():
            records = open_records(sources)
            chosen, before = _chosen(submissions, args.student, sources, source, records), dict(records)
            grading = Batch(grader, sources, source, records).grade(chosen, executor, args.force)
            graded = list(with_progress(grading, len(chosen)))
            try:
                if course and to_gradebook:
                    update_gradebook(course, terms.id, notebooks, graded, args.drop_marks)
                elif course and sources.is_class:  # autograded/ was not written, and may show work that has changed.
                    for student, old in before.items():
                        if old.work.get(SUBMITTED) not in (None, records[student].work.get(SUBMITTED)):
                            withdraw_autograded(course, student, terms.id, notebooks)
            finally:
                results, grades = write_views(records, sources)
        lms = source != SUBMITTED and lms_of([submission.path for submission in submissions])

    students = {submission.student for submission in chosen}
    results.submissions = [result for result in results.submissions if result.student in students]
    remarks = [*class_changes(before, graded, sources, source), *still_to_do(grades, can_mark=sources.is_class)]
    lines = [summary_text(results, folder, remarks)]
    if course and to_gradebook:
        lines.append(f"Gradebook: {path_from(Path(), course.db_file) if course.db_file else 'up to date'}")
    if lms:
        lines.append(f"These look like files from {lms}. To name them by student, use `chainrule collect` first.")
    if args.json:
        sys.stdout.buffer.write(results.as_json())
    emit("\n".join(lines), sys.stderr if args.json else sys.stdout)
    return int(any(result.status == "not_graded" for result in results.submissions))
