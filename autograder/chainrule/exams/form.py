"""The check cells of a paper. They know what shape an answer has, and nothing of its value."""

import sys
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


def check_numbers(**shapes: Shape) -> None:
    namespace = sys._getframe(1).f_globals
    for name, shape in shapes.items():
        if namespace.get(name, ...) is ...:
            print(f"{name}: not answered yet.")
            continue
        try:
            in_form(namespace[name], shape)
            print(f"{name}: is {described(shape)}, as asked.")
        except Wrong as wrong:
            print(f"{name}: cannot be read. {wrong.message}")
    print(_NO_VERDICT)


def check_function(name: str, arguments: list[Shape], results: list[Shape]) -> None:
    function = sys._getframe(1).f_globals.get(name)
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
        print(f"{name}: runs, and returns the shape{'s' * (len(results) > 1)} asked for.")
    except NotImplementedError:
        print(f"{name}: not answered yet.")
    except Wrong as wrong:
        print(f"{name}: cannot be read. {wrong.message}")
    except Exception as error:
        print(f"{name}: fails on arrays of shape {', '.join(map(str, arguments))}. {type(error).__name__}: {error}")
    print(_NO_VERDICT)
