"""Memory settings for the processes that judge or run answers, and fork."""

import gc

import numpy as np


def tune_memory() -> None:
    """Call this when what lasts has been loaded."""
    # A collection would touch, and so copy, every page that a forked process shares with its parent.
    gc.freeze()
    # Once glibc has seen a block this large freed, it keeps smaller ones, and each array no longer costs fresh pages.
    np.empty(8 << 20, np.uint8)
