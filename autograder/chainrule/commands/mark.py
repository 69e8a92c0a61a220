import asyncio
import os
import sys
import threading
import webbrowser
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections import Counter
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from chainrule.commands.options import add_course
from chainrule.course import require_course
from chainrule.errors import UserError
from chainrule.grading.views import current_grades
from chainrule.marking.classwork import Classwork
from chainrule.report.terminal import emit, inert


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def _url(text: str) -> str:
    if urlsplit(text).scheme not in ("http", "https") or not urlsplit(text).hostname:
        raise ArgumentTypeError(f"{text!r} is not an address such as https://hub.example.edu/hub/user-redirect/")
    return text.rstrip("/")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("assignment", help="a lesson, exam or nbgrader assignment that has been graded")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--sheet", type=Path, metavar="FILE", help="write what waits for a mark to a CSV file")
    instead.add_argument("--read", type=Path, metavar="FILE", help="store the scores and comments in such a file")
    parser.add_argument("--port", type=_port, default=0, metavar="N", help="default: any that is free")
    parser.add_argument("--proxy", type=_url, metavar="URL", help="the Jupyter server that markers come through")
    parser.add_argument("--no-browser", action="store_true", help="only print the link")
    add_course(parser)


def _say(text: str) -> None:
    emit(inert(text), sys.stdout)
    sys.stdout.flush()


def _serve(classwork: Classwork, args: Namespace) -> None:
    from chainrule.marking.server import Site, serve

    def ready(port: int) -> None:
        link = f"{args.proxy}/proxy/{port}" if args.proxy else f"http://127.0.0.1:{port}"
        _say(f"Marking {classwork.id} at {link}/{site.secret}/")
        _say("Give that link only to markers. Each mark is saved at once. Ctrl-C stops the server.")
        # Without a desktop, Python would start a text browser in this terminal.
        has_desktop = sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
        if has_desktop and sys.stdout.isatty() and not (args.no_browser or args.proxy):
            threading.Thread(target=webbrowser.open, args=[f"{link}/{site.secret}/"], daemon=True).start()

    with closing(Site(classwork, args.proxy and urlsplit(args.proxy).hostname)) as site:
        asyncio.run(serve(site, args.port, ready))


def run(args: Namespace) -> int:
    if not all(map(find_spec, ("nbgrader", "sqlalchemy", "tornado"))):
        raise UserError("Marking needs nbgrader's gradebook. Install the kit with its `instructor` extra.")
    from chainrule.marking.marks import login_name
    from chainrule.marking.sheet import read_sheet, write_sheet

    if args.sheet and args.sheet.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise UserError(f"The sheet is CSV, which any spreadsheet opens. Name it {args.sheet.with_suffix('.csv')}.")
    with closing(Classwork(require_course(args.course), args.assignment)) as classwork:
        for reason, count in Counter(classwork.outdated.values()).items():
            _say(f"Left out: {count} of the class. {reason}")
        if args.sheet:
            _say("\n".join(write_sheet(classwork, args.sheet)))
            return 0
        if args.read:
            _say("\n".join(read_sheet(classwork, args.read, login_name())))
        else:
            _serve(classwork, args)
    statuses = Counter(grade.status for grade in current_grades(classwork.course, classwork.id).students)
    _say(f"{classwork.id}: {', '.join(f'{count} {status}' for status, count in statuses.most_common())}.")
    return 0
