"""The `chainrule` command. Only the chosen subcommand's module is imported."""

import argparse
import atexit
import gc
import io
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from chainrule.errors import UserError, extra_to_install

COMMANDS = {
    "start": "lay out a workspace with the assignments",
    "check": "check your work on the public cases",
    "hint": "show the next hint for an exercise",
    "status": "show your progress through the course",
    "practice": "drill on fresh problems, with worked solutions",
    "new": "start an assignment of your own",
    "build": "generate assignments/ and solutions/ from source/",
    "audit": "measure how well the suites catch wrong answers",
    "collect": "unpack an LMS download into submitted/",
    "grade": "grade submissions on public and hidden cases",
    "mark": "mark written answers, and all else that needs a person",
    "export": "write grades as CSV, or into an LMS gradebook file",
    "feedback": "pack the final feedback for upload to the LMS",
    "term": "write the whole term's gradebook, as a page and a CSV",
    "reveal": "release chosen solutions after a deadline",
    "quiz": "write a short paper for each student on their own code",
    "exam": "write a different exam paper for each student",
    "bundle": "pack a kit for students, GitHub, Classroom 50 or Gradescope",
    "demo": "simulate a class and grade it",
}


def _run(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="chainrule", description="Learn neural networks from scratch, and grade the work."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    chosen = {name: COMMANDS[name] for name in argv[:1] if name in COMMANDS}
    for name, summary in (chosen or COMMANDS).items():
        command = commands.add_parser(name, help=summary, description=summary)
        if chosen:
            module = import_module(f"chainrule.commands.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    args = parser.parse_args(argv or ["--help"])
    return int(args.run(args))


def main(argv: list[str] | None = None) -> int:
    # The arrays here are small, and a thread pool would slow both start-up and fork.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and little garbage. Searching them as they load costs a tenth of a check.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        return _run(sys.argv[1:] if argv is None else argv)
    except ModuleNotFoundError as error:
        if not (advice := extra_to_install(error)):
            raise
        print(f"chainrule: {advice}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except UserError as error:
        print(f"chainrule: {error}", file=sys.stderr)
        return 2
    except OSError as error:
        file = error.filename2 or error.filename
        print(f"chainrule: {file}: {error.strerror}." if file else f"chainrule: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def script() -> NoReturn:
    """`main` as a whole process, which ends without freeing its modules one by one."""
    code = None

    @atexit.register  # Runs after all that `main` registers. It skips `logging`'s, whose files are flushed already.
    def leave() -> None:
        if code is not None:
            with suppress(AttributeError, OSError, ValueError):  # Python then reports it in its own way.
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(code)

    sys.exit(code := main())
