"""Whole-process timings of everything that users call, beside nbgrader and pytest in the same run."""

import os

# As the `chainrule` command does, for the grading that is timed in this process.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
