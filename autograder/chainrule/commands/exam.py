import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from chainrule.commands.options import add_course
from chainrule.course import require_course
from chainrule.errors import UserError
from chainrule.exams.handout import require_apart, require_no_work_in, write_answers, write_handout
from chainrule.exams.issuing import current, load_exam, new_papers, repeats
from chainrule.exams.paper import load_papers, save_papers
from chainrule.files import locked
from chainrule.lms.roster import read_roster
from chainrule.report.terminal import emit


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", help="a folder under source/ that holds an exam.py, such as midterm")
    parser.add_argument("--roster", type=Path, required=True, metavar="FILE", help="a table with an id column")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for what is handed out")
    parser.add_argument("--answers", type=Path, metavar="DIR", help="for staff; default: .chainrule/exams/NAME/staff")
    parser.add_argument("--redraw", action="store_true", help="new papers even for those who have one")
    add_course(parser)


def run(args: Namespace) -> int:
    course = require_course(args.course)
    if args.name not in (exams := course.exams()):
        raise UserError(f"There is no exam {args.name!r}. Choose from: {', '.join(exams) or 'none yet'}.")
    people, exam = read_roster(args.roster), load_exam(course.root / "source" / args.name)
    record = course.issued_file(args.name)
    answers = args.answers or record.with_name("staff")
    require_apart(args.out, [answers, record, course.root / "source", course.root / "solutions"])
    for released in (course.root / "source", course.root / "assignments"):
        require_apart(released, [answers])
    seed = course.seed()
    course.seed_file.parent.mkdir(mode=0o700, exist_ok=True)
    with locked(record.parent):
        issued = load_papers(record)
        require_no_work_in(args.out, issued, [person.id for person in people])
        known = {} if args.redraw else current(issued)
        newcomers = [person for person in people if person.id.casefold() not in known]
        unlisted = known.keys() - {person.id.casefold() for person in people}
        for person in newcomers:
            if twin := next((id for id in person.aliases if id.casefold() in unlisted), None):
                raise UserError(
                    f"{person.id} has a paper already, as {twin}. Use the kind of roster that you did before."
                )
        new = new_papers(exam, newcomers, seed, issued)
        # The record goes first, so that no paper exists which cannot be graded.
        if new:
            save_papers(record, issued + new)
        latest = current(issued + new)
        papers = [latest[person.id.casefold()] for person in people]
        write_handout(args.out, papers)
        write_answers(answers, list(latest.values()))

    lines = [f"{args.name}: {len(papers)} papers, {len(new)} new and {len(papers) - len(new)} as issued before."]
    if stale := sum(paper.definition != exam.definition for paper in papers):
        lines.append(f"source/{args.name} has changed since {stale} of them were set. To replace them, use --redraw.")
    lines += [f"{family} ran out of variants: these papers share {n}." for family, n in repeats(papers).items()]
    lines += [
        "",
        f"Hand out:    {args.out / 'notebooks'}, or print {args.out / 'print-all.html'}",
        f"Staff only:  {answers / 'answers.html'}",
        f"Back up:     {record} (grading needs it)",
    ]
    emit("\n".join(lines), sys.stdout)
    return 0
