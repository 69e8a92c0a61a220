"""Whole-process timings of everything that users call, beside nbgrader and pytest in the same run."""
