"""What a suite file declares: exercises and their cases."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from chainrule.suite.calls import parse_calls, run_calls
from chainrule.suite.draw import Draw
from chainrule.values import Layout, Seeded

BY_HAND = ("finite differences", "sympy.diff")
"""What a derivative is written without, if the exercise is to derive it."""


class Case:
    """One call. The keywords name the arguments in messages; the call itself is positional."""

    def __init__(self, /, **args: Any) -> None:
        self.args = args
        self.label = ""
        self.layout: Layout = ""
        """How the arrays among the arguments lie in memory when the answer gets them."""
        self.expected: Any = None
        """What the reference returns. The key fills it in, unless the case is random."""

    def edge(self, label: str) -> "Case":
        """Mark an unusual input. An answer that fails only on those earns half the points."""
        self.label = label
        return self

    def __getitem__(self, name: str) -> Any:
        return self.args[name]

    @property
    def random(self) -> bool:
        return any(isinstance(value, Seeded) for value in self.args.values())


Judge = Callable[[Any, Case], None]
Examiner = Callable[[Any, Case], str | None]
"""Measures a file that the judge has accepted. It raises `Wrong`, or returns a line on what it found."""


@dataclass(frozen=True)
class Exercise:
    name: str
    cases: Callable[[Draw], Iterable[Case]]
    points: float
    hints: Sequence[str]
    returns: str | tuple[str, ...] = "result"
    """What messages call the result, or each of its parts."""
    shapes: Mapping[str, str] = field(default_factory=dict)
    """Names for the arguments' dimensions, as in {"dZ": "n_out m"}, so that a diagnosis can use them."""
    judge: Judge | None = None
    """Replaces the comparison with the reference. It gets (result, case), and raises `Wrong`."""
    probe: Callable[..., Any] | None = None
    """Runs in the worker as probe(answer, *args), for an answer that is more than one call."""
    value: bool = False
    """The answer is a variable, such as a SymPy expression, rather than a function."""
    file: str | None = None
    """The answer is this file beside the work. The probe gets its path."""
    estimate: Examiner | None = None
    """Takes the place of a file's private examiner where that is not at hand, as in a student's own check."""
    slack: float = 1.0
    """Multiplies the time limit."""
    without: Sequence[str] = ()
    """What the answer must be written without: other exercises, library functions, or ways of working."""
    calls: Sequence[str] = ()
    """The answer is a method: the last of these, as in ["Linear(W, b)", "forward(X)", "backward(dout)"]."""

    @property
    def methods(self) -> list[str]:
        """All that `calls` calls, as in ["Linear.forward", "Linear.backward"]."""
        names = [name for name, *_ in parse_calls(self.calls)]
        return [f"{names[0]}.{name}" for name in names[1:]]


def exercise(*, points: float, hints: Sequence[str], **options: Any) -> Callable[[Any], Exercise]:
    """Turn `test_NAME(draw)`, a generator of cases, into the exercise NAME. A method is named by its `calls`."""

    def declare(cases: Any) -> Exercise:
        made = Exercise(cases.__name__.removeprefix("test_"), cases, float(points), hints, **options)
        return replace(made, name=made.methods[-1], probe=partial(run_calls, made.calls)) if made.methods else made

    return declare
