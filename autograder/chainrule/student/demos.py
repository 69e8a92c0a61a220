"""Lesson demos that say what to finish first."""

import re
import traceback
from types import TracebackType

from chainrule.errors import UserError


class Unfinished(UserError):
    """A demo needs something that the student has not written yet."""


def _blank_answer(stack: TracebackType | None) -> str | None:
    """A name that the failing code reads, and that is still `name = ...`."""
    frames = (frame for frame, _ in traceback.walk_tb(stack))
    return next((name for f in frames for name in f.f_code.co_names if f.f_globals.get(name) is ...), None)


class demo:
    """`with demo():` marks code that is there to be run and looked at. Grading never loads it."""

    skipped = False

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, stack: TracebackType | None) -> bool:
        frames = traceback.extract_tb(stack)
        if isinstance(error, Unfinished):
            print(error)
        elif isinstance(error, NotImplementedError):
            elsewhere = re.match(r"(\d+-[\w-]+)( cell \d+)?$", frames[-1].filename)
            where = f" in {elsewhere[1]} first, save it" if elsewhere else " first"
            print(f"Finish `{frames[-1].name}`{where}, then run this cell again.")
        elif isinstance(error, NameError) and demo.skipped and all(each.name.startswith("<") for each in frames[1:]):
            # The demo's own comprehensions and lambdas have frames too, with names such as <listcomp>.
            print(f"This needs `{error.name}` from an earlier demo. Finish that part first.")
        elif isinstance(error, Exception) and (blank := _blank_answer(stack)):
            print(f"Finish `{blank}` first, then run this cell again.")
        else:
            return False
        demo.skipped = True
        return True
