"""The command ends early, and must still finish everything that an ordinary exit would."""

import sys

from support import run

PROGRAM = """
import atexit, sys, tempfile, threading, time
from chainrule import cli

def main():
    global folder
    folder = tempfile.TemporaryDirectory(dir=".")
    atexit.register(print, "handler", end="")
    threading.Timer(0.05, print, ["thread "], {"end": ""}).start()
    print("main ", end="")
    return 3

cli.main = main
cli.script()
"""


def test_output_threads_and_exit_handlers_are_all_seen_to(tmp_path):
    done = run(sys.executable, "-c", PROGRAM, cwd=tmp_path, env={"PYTHONUNBUFFERED": ""})
    assert (done.returncode, done.stdout, done.stderr) == (3, "main thread handler", "")
    assert not list(tmp_path.iterdir())
