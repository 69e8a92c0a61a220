import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import msgspec

from chainrule.classroom.batch import Batch, grade_class
from chainrule.classroom.store import Store
from chainrule.classroom.summary import progress_bar, summary_text
from chainrule.commands.jobs import choose_job
from chainrule.commands.options import add_course, positive
from chainrule.course import find_course
from chainrule.errors import UserError
from chainrule.report.terminal import emit
from chainrule.submission.find import open_submissions


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("assignment", help="such as 05-backprop")
    parser.add_argument("source", type=Path, help="a file, a zip, or a folder with one file or folder per student")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: graded/ASSIGNMENT")
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")
    parser.add_argument("-j", "--jobs", type=positive, metavar="N", help="default: all cores")
    parser.add_argument("--unconfined", action="store_true", help="run students' code with your own rights")
    add_course(parser)


def run(args: Namespace) -> int:
    job = choose_job(args.assignment, find_course(args.course))
    store = Store(args.out or Path("graded", job.terms.id))
    with open_submissions(args.source, job.terms.id) as found:
        out = store.folder.resolve()
        submissions = [each for each in found if not out.is_relative_to(each.path.resolve())]
        if out == args.source.resolve():
            raise UserError("--out must be another folder than the submissions' own.")
        if not submissions:
            raise UserError(f"{args.source} holds no submissions.")
        with progress_bar(len(submissions)) as progress:
            batch = Batch(job, submissions, store, not args.unconfined, (args.source,))
            results = grade_class(batch, args.jobs, progress)
    if args.json:
        sys.stdout.buffer.write(msgspec.json.encode(results) + b"\n")
    emit(summary_text(results, store), sys.stderr if args.json else sys.stdout)
    return int(any(result.status == "not_graded" for result in results.submissions))
