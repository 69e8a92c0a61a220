"""How a reference stands in for a method, such as `Linear.forward`.

A reference's method runs in the grader, on an object that stays in the worker. So the student's other methods, and
the layers inside that object, see what a right method would have done to them.
"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any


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
