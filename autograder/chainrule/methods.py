"""Exercises that are methods, such as `Linear.backward`: how one is called, and how a reference stands in for one.

A reference's method runs in the grader, on an object that stays in the worker. So the student's other methods, and
the layers inside that object, see what a right method would have done to them.
"""

import inspect
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any


def global_of(name: str) -> str:
    """The global name that holds an answer: for a method its class, and otherwise its own."""
    return name.partition(".")[0]


def parse_calls(calls: Sequence[str]) -> list[list[str]]:
    """["Linear(W, b)", "forward(X)"] as [["Linear", "W", "b"], ["forward", "X"]]."""
    return [re.findall(r"\w+", call) for call in calls]


def arguments_of(calls: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(name for _, *names in parse_calls(calls) for name in names))


def run_calls(calls: Sequence[str], cls: type, *args: Any) -> Any:
    """Make an object, call its methods in turn, and return what the last returns."""
    given = dict(zip(arguments_of(calls), args))
    (_, *names), *methods = parse_calls(calls)
    instance = cls(*map(given.get, names))
    return [getattr(instance, method)(*map(given.get, names)) for method, *names in methods][-1]


def _access(instance: Any, name: str, *value: Any) -> Any:
    """Set an attribute, or get it and whether it is an object, which is reached in the same way."""
    if value:
        return setattr(instance, name, *value)
    found = getattr(instance, name)
    is_object = hasattr(found, "__dict__") and not inspect.isroutine(found)
    return partial(_access, found) if is_object else found, is_object


def serve_method(cls: Any, name: str, served: Callable[..., Any], bind: Callable[..., Any]) -> None:
    """In the worker. `bind(own, f)` is f, called by the parameter names of the student's own."""
    own: Any = getattr(cls, name, None)
    if isinstance(cls, type) and getattr(own, "served", None) is not served:
        method = bind(own, lambda self, *args: served(partial(_access, self), lambda: own(self, *args), *args))
        method.served = served
        setattr(cls, name, method)


class _InWorker:
    def __init__(self, access: Callable[..., Any]) -> None:
        vars(self)["_access"] = access

    def __getattr__(self, name: str) -> Any:
        value, is_object = self._access(name)
        return _InWorker(value) if is_object else value

    def __setattr__(self, name: str, value: Any) -> None:
        self._access(name, value)


def run_served(reference: Callable[..., Any], own_first: bool, access: Any, own: Any, *args: Any) -> Any:
    """In the grader. With `own_first`, the student's method gets to store what their other methods will read."""
    if own_first:
        with suppress(Exception):
            own()
    return reference(_InWorker(access), *args)
