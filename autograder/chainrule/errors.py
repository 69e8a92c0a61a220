"""Errors that are the user's to fix and are shown without a traceback, and the log of those that are ours."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from logging import Logger

# What the extra `instructor` adds to the students' wheel.
_INSTRUCTOR_MODULES = {
    *("filelock", "jinja2", "jupyter_core", "latex2mathml", "markdown_it", "markupsafe", "mdit_py_plugins", "nh3"),
    *("openpyxl", "tqdm", "jupytext", "nbformat", "nbgrader", "sqlalchemy", "tornado"),
}


class UserError(Exception):
    """The message names the cause and the way forward."""


class Unreadable(UserError):
    """A submission that cannot be graded at all. It gets no score, rather than a zero."""


@cache
def fault_log() -> "Logger":
    """Whoever catches an exception of our own logs it here. `grade` keeps the log in the results folder."""
    import logging  # It slows every check, and every fork.

    log = logging.getLogger("chainrule.faults")
    log.addHandler(logging.NullHandler())
    log.propagate = False
    return log


def extra_to_install(error: Exception) -> str | None:
    """What to do, if the error is only that one of the instructors' libraries is missing."""
    if isinstance(error, ModuleNotFoundError) and (name := str(error.name).partition(".")[0]) in _INSTRUCTOR_MODULES:
        return f'This needs {name}. Install the kit with its `instructor` extra: pip install "PATH/TO/KIT[instructor]"'
    return None
