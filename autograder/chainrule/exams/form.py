"""The check cells of a paper. They know what shape an answer has, and nothing of its value."""

import difflib
import os
import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from chainrule.suite.compare import Wrong, as_array, as_parts, require

Shape = tuple[int, ...]
_NO_VERDICT = "This says nothing about whether an answer is right."


def described(shape: Shape) -> str:
    if len(shape) > 1:
        return f"a list of {shape[0]} rows, each {described(shape[1:])}"
    return f"a list of {shape[0]} numbers" if shape else "one number"


def in_form(value: Any, shape: Shape) -> np.ndarray:
    """A row or a column passes for a list, and one long list for a matrix read row by row."""
    message = f"This should be {described(shape)}."
    try:
        array = np.asarray(value, float)
    except (TypeError, ValueError, OverflowError):
        raise Wrong(message, "wrong-form") from None
    squeezed = np.empty(shape).squeeze()
    require(array.squeeze().shape in (squeezed.shape, (squeezed.size,)), message, "wrong-form")
    require(np.isfinite(array).all(), f"{message[:-1]}, and finite.", "wrong-form")
    return array.reshape(shape)


def _report(name: str, finding: str, is_in_form: bool = False) -> None:
    # nbgrader's Validate fails a cell that writes to stderr, and quotes it.
    fails = not is_in_form and os.environ.get("NBGRADER_VALIDATING")
    print(f"{name}: {finding}", file=sys.stderr if fails else sys.stdout)


def _unanswered(name: str, namespace: dict[str, Any], asked: Collection[str]) -> str:
    # Another problem may well ask for q2_dW where this one asks for q1_dW.
    problem = name.partition("_")[0]
    strays = (other for other, value in namespace.items() if other not in asked and value is not ...)
    others = {other.lower(): other for other in strays if other.lower().startswith(problem)}
    if close := difflib.get_close_matches(name.lower(), others, 1, 0.85):
        return f"not answered yet, but there is a `{others[close[0]]}`. Is its name misspelt?"
    return "not answered yet."


def check_numbers(**shapes: Shape) -> None:
    namespace = sys._getframe(1).f_globals
    for name, shape in shapes.items():
        if namespace.get(name, ...) is ...:
            _report(name, _unanswered(name, namespace, shapes))
            continue
        try:
            in_form(namespace[name], shape)
            _report(name, f"is {described(shape)}, as asked.", is_in_form=True)
        except Wrong as wrong:
            _report(name, f"cannot be read. {wrong.message}")
    print(_NO_VERDICT)


def check_function(name: str, arguments: list[Shape], results: list[Shape]) -> None:
    namespace = sys._getframe(1).f_globals
    function = namespace.get(name)
    try:
        if function is None:
            raise NotImplementedError
        rng = np.random.default_rng(0)
        with np.errstate(all="ignore"):
            got = function(*(rng.uniform(0.1, 0.9, shape) for shape in arguments))
        require(got is not None, "It returns nothing.")
        parts = [got] if len(results) == 1 else as_parts(got, count=len(results))
        for index, (part, shape) in enumerate(zip(parts, results)):
            as_array(part, "result" if len(results) == 1 else f"result number {index + 1}", shape)
        _report(name, f"runs, and returns the {'shapes' if results[1:] else 'shape'} asked for.", is_in_form=True)
    except NotImplementedError:
        _report(name, _unanswered(name, namespace, [name]))
    except Wrong as wrong:
        _report(name, f"cannot be read. {wrong.message}")
    except Exception as error:
        _report(name, f"fails on arrays of shape {', '.join(map(str, arguments))}. {type(error).__name__}: {error}")
    print(_NO_VERDICT)
