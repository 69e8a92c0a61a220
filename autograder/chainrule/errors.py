"""Errors that are the user's to fix, and are shown without a traceback."""


class UserError(Exception):
    """The message names the cause and the way forward."""


class Unreadable(UserError):
    """A submission that cannot be graded at all. It gets no score, rather than a zero."""
