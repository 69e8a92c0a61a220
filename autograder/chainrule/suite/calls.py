"""How an exercise that is a method, such as `Linear.backward`, is called."""

import re
from collections.abc import Sequence
from typing import Any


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
