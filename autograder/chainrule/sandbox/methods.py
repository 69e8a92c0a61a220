"""How a reference stands in for a method, such as `Linear.forward`.

A reference's method runs in the grader, on an object that stays in the worker. So the student's other methods, and
the layers inside that object, see what a right method would have done to them.
"""

import inspect
from collections.abc import Callable, Collection
from contextlib import suppress
from copy import deepcopy
from functools import partial
from types import SimpleNamespace
from typing import Any


def _access(instance: Any, name: str, *value: Any) -> Any:
    """Set an attribute, or get it and whether it is an object, which is reached in the same way."""
    if value:
        return setattr(instance, name, *value)
    found = getattr(instance, name)
    is_object = hasattr(found, "__dict__") and not inspect.isroutine(found)
    return partial(_access, found) if is_object else found, is_object


def serve_method(namespace: dict[str, Any], name: str, served: Callable[..., Any], bind: Callable[..., Any]) -> None:
    """In the worker. `bind(own, f)` is f, called by the parameter names of the student's own."""
    owner, _, method = name.partition(".")
    own: Any = getattr(cls := namespace.get(owner), method, None)

    def call(self: Any, *args: Any) -> Any:
        return served(partial(_access, self), lambda: own(self, *deepcopy(args)), *args)

    def stand_in(*args: Any, **keywords: Any) -> Any:
        return (bind(own, call) if keywords else call)(*args, **keywords)

    if method == "__init__":
        namespace.setdefault(owner, lambda *args, **keywords: SimpleNamespace(**served(*args, **keywords)))
    elif isinstance(cls, type) and getattr(own, "served", None) is not served:
        vars(stand_in)["served"] = served
        setattr(cls, method, stand_in)


class _InWorker:
    def __init__(self, access: Callable[..., Any]) -> None:
        vars(self)["_access"] = access

    def __getattr__(self, name: str) -> Any:
        value, is_object = self._access(name)
        return _InWorker(value) if is_object else value

    def __setattr__(self, name: str, value: Any) -> None:
        self._access(name, value)


def served_for(name: str, cls: type, served: Collection[str], own_first: bool) -> dict[str, Callable[..., Any]]:
    """In the grader: the reference's method, and a constructor for work that lacks the class altogether.

    With `own_first`, the student's method gets to store what their other methods will read.
    """
    owner, _, method = name.partition(".")

    def run(access: Callable[..., Any], own: Callable[[], Any], *args: Any) -> Any:
        if own_first:
            with suppress(Exception):
                own()
        return getattr(cls, method)(_InWorker(access), *args)

    def construct(*args: Any, **keywords: Any) -> dict[str, Any]:
        instance = cls(*args, **keywords)
        return {called: getattr(instance, called) for called in dir(cls) if f"{owner}.{called}" in served}

    return {name: run, f"{owner}.__init__": construct}
