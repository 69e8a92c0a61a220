"""Errors that are the user's to fix and are shown without a traceback, and the log of those that are ours."""

import logging

FAULTS = logging.getLogger("chainrule.faults")
"""Whoever catches an exception of our own logs it here. `grade` keeps the log in the results folder."""
FAULTS.addHandler(logging.NullHandler())
FAULTS.propagate = False


class UserError(Exception):
    """The message names the cause and the way forward."""


class Unreadable(UserError):
    """A submission that cannot be graded at all. It gets no score, rather than a zero."""
