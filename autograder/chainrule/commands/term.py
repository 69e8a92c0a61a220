import sys
from argparse import ArgumentParser, Namespace
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from chainrule.commands.export import add_policy, policy_of
from chainrule.commands.options import add_course
from chainrule.course import require_course
from chainrule.errors import UserError
from chainrule.files import path_from, write_whole
from chainrule.grading.summary import some_of
from chainrule.grading.term import read_term
from chainrule.grading.term_views import behind, tasks, term_csv, term_page
from chainrule.lms.roster import read_roster
from chainrule.report.terminal import emit, inert


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help="for term.html and term.csv; default: graded/")
    add_policy(parser)
    add_course(parser)


def run(args: Namespace) -> int:
    course = require_course(args.course)
    out = args.out or course.graded()
    page, table = out / "term.html", out / "term.csv"
    if args.roster and args.roster.resolve() == table.resolve():
        raise UserError(f"{table} is the roster. Give another --out, so that you keep it.")
    term = read_term(course, policy_of(args), read_roster(args.roster) if args.roster else [], datetime.now(UTC))
    write_whole(table, term_csv(term))
    graded = path_from(out.resolve(), course.graded())
    link = graded.as_uri() if graded.is_absolute() else quote(graded.as_posix())
    write_whole(page, term_page(term, course.settings.title, link))

    finals = sum(term.total(student) is not None for student in term.students)
    lines = [f"Students: {len(term.students)}. Assignments: {len(term.assignments)}. Final totals: {finals}."]
    lines += term.notes
    if to_do := [f"  {task.assignment}, {task.status} ({len(task.students)}): {task.advice}" for task in tasks(term)]:
        lines += ["", "Still to do:", *to_do]
    if students := [student.name or student.id for student, _ in behind(term)]:
        lines += ["", f"Falling behind ({len(students)}): {some_of(students)}"]
    emit(inert("\n".join([*lines, "", f"Page:   {page}", f"Table:  {table}"])), sys.stdout)
    return 0
