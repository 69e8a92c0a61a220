"""The cells that students add to a notebook while they work."""

import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from chainrule.judge.criteria import Criteria
from chainrule.values import Seeded


def literal(value: Any) -> str:
    """Raises TypeError for a function that only the suite has."""
    if isinstance(value, np.ndarray | np.generic):
        return f"np.array({value.tolist()})" if value.size else f"np.zeros({value.shape})"
    if isinstance(value, list | tuple):
        parts = "".join(f"{literal(part)}," for part in value)
        return f"[{parts}]" if isinstance(value, list) else f"({parts})"
    if isinstance(value, Seeded):
        return "np.random.default_rng(0)"
    if callable(value) and not isinstance(value, np.ufunc):
        raise TypeError("only the suite has this function")
    return f"np.{value.__name__}" if callable(value) else repr(value)


def sample_calls(criteria: Criteria) -> dict[str, str]:
    """A call that a student might type, for each function that has one."""
    calls = {}
    for name in criteria.names:
        if not criteria.suite.exercises[name].probe:
            try:
                arguments = ", ".join(map(literal, criteria.public[name].cases[0].args.values()))
            except TypeError:
                continue
            if len(arguments) < 400:
                calls[name] = f"{name}({arguments})"
    return calls


def scratch_cells(call: str, rng: random.Random) -> Iterator[str]:
    """What follows one answer. A notebook of a dozen gets about four, and one in ten a %timeit."""
    numbers = [[round(rng.gauss(0, 2), 1) for _ in range(3)] for _ in range(2)]
    chances = {
        f"print({call})  # expected about {numbers[0][0]}": 0.15,
        f"out = {call}\nprint(type(out), {rng.randrange(100)})\nout": 0.08,
        f"test = np.array({numbers})\nprint(test.shape, test.T @ test)": 0.08,
        f"xs = np.linspace(-3, 3, {rng.randrange(20, 200)})\nplt.plot(xs, np.tanh(xs))\nplt.show()": 0.03,
        f"%timeit -n {rng.randrange(10, 100)} {call}": 0.01,
    }
    return (text for text, chance in chances.items() if rng.random() < chance)
