"""python -m benchmarks [PART ...] prints the tables of docs/performance.md."""

import argparse
import shutil
import tempfile
from pathlib import Path

from benchmarks.checking import checking
from benchmarks.commands import commands
from benchmarks.grading import CLASS, assignments, headline, sandboxes, scale
from benchmarks.libraries import libraries
from benchmarks.work import ROOT
from chainrule.course import Course

PARTS = {part.__name__: part for part in (headline, assignments, checking, scale, sandboxes, libraries, commands)}

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
parser.add_argument("--sample", type=int, default=CLASS, help="notebooks to time nbgrader on (default: %(default)s)")
args = parser.parse_args()
if set(args.parts) - PARTS.keys() or args.sample < 2:
    parser.error(f"choose from {', '.join(PARTS)}, and a sample of at least 2")
for name in args.parts or PARTS:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "course")
        for part in ("source", "assignments", "solutions"):
            shutil.copytree(ROOT / part, root / part)
        for part in ("course.toml", "nbgrader_config.py"):
            shutil.copy(ROOT / part, root)
        PARTS[name](Course(root), Path(folder), args.sample)
