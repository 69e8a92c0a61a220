"""python -m benchmarks [PART ...] prints the tables of docs/performance.md."""

import argparse
import shutil
import tempfile
from pathlib import Path

from benchmarks.checking import checking
from benchmarks.commands import commands
from benchmarks.grading import CLASS, assignments, endless, headline, kinds, matrix, sandboxes, scale
from benchmarks.growth import collecting, returning
from benchmarks.libraries import libraries
from benchmarks.steps import steps
from benchmarks.work import ROOT
from chainrule.course import Course

_GRADING = (headline, assignments, kinds, matrix, steps, endless, scale, sandboxes, libraries)
PARTS = {part.__name__: part for part in (*_GRADING, checking, collecting, returning, commands)}

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
parser.add_argument("--sample", type=int, default=CLASS, help="notebooks to time nbgrader on (default: %(default)s)")
args = parser.parse_args()
if set(args.parts) - PARTS.keys() or args.sample < 2:
    parser.error(f"choose from {', '.join(PARTS)}, and a sample of at least 2")
# The matrix holds the two tables that are left out here.
for name in args.parts or [name for name in PARTS if name not in ("assignments", "kinds")]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "course")
        for part in ("source", "assignments", "solutions", "rubrics"):
            shutil.copytree(ROOT / part, root / part)
        for part in ("course.toml", "nbgrader_config.py"):
            shutil.copy(ROOT / part, root)
        PARTS[name](Course(root), Path(folder), args.sample)
