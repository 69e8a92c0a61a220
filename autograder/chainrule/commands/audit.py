import sys
from argparse import ArgumentParser, Namespace

import msgspec

from chainrule.authoring import audit_text
from chainrule.authoring.audit import AUDIT_VERSION, audit
from chainrule.commands.options import add_course
from chainrule.course import pick_id, require_course
from chainrule.report.terminal import emit
from chainrule.sandbox.cores import on_all_cores


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("assignments", nargs="*", metavar="ASSIGNMENT", help="default: all")
    parser.add_argument("--json", action="store_true", help="print JSON, with every mutant, and nothing else")
    add_course(parser)


def run(args: Namespace) -> int:
    course = require_course(args.course)
    sources = {source.id: source for source in course.sources()}
    ids = list(dict.fromkeys([pick_id(name, sources) for name in args.assignments] or sources))
    width = max(map(len, ["all", *ids]))

    def say(text: str) -> None:
        if not args.json:
            emit(text, sys.stdout)
            sys.stdout.flush()

    audits = []
    say(audit_text.header(width))
    for done in on_all_cores(lambda id: audit(course, sources[id]), ids):
        audits.append(done)
        say(audit_text.row(done.assignment, width, [done]))
    if len(audits) > 1:
        say(audit_text.row("all", width, audits))
    say("\n".join(audit_text.remarks(audits)))
    if args.json:
        report = {"version": AUDIT_VERSION, "totals": audit_text.totals(audits), "assignments": audits}
        sys.stdout.buffer.write(msgspec.json.encode(report) + b"\n")
    return int(not all(done.sound for done in audits))
