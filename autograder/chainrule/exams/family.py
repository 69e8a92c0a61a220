"""What an author writes. A family is a function that takes `Dice`, and returns a `Calculation` or a `Derivation`."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from chainrule.exams.calculus import Rule
from chainrule.exams.paper import Slip
from chainrule.suite import Case, Draw

__all__ = ["Ask", "Calculation", "Case", "Degenerate", "Derivation", "Dice", "Draw", "Slip", "elements", "signed"]
Option = TypeVar("Option")


class Degenerate(Exception):
    """This draw makes a poor problem, and another is taken. The message says why."""


class Dice:
    def __init__(self, seed: str) -> None:
        self._random = random.Random(seed)
        self.picks: list[str] = []
        """What was chosen, by which two variants are known to be more than one slip apart."""

    def pick(self, options: Sequence[Option]) -> Option:
        return self.different(options, 1)[0]

    def different(self, options: Sequence[Option], count: int) -> list[Option]:
        chosen = self._random.sample(range(len(options)), count)
        self.picks += map(str, chosen)
        return [options[index] for index in chosen]

    def array(self, options: Sequence[float], *shape: int) -> Any:
        """Nested lists."""
        return [self.array(options, *shape[1:]) for _ in range(shape[0])] if shape else self.pick(options)


def signed(*sizes: float) -> list[float]:
    return [sign * size for size in sizes for sign in (1, -1)]


def elements(name: str, *shape: int) -> Any:
    """The names in an array, counted from 1: elements("W", 1, 2) is [["W11", "W12"]]."""
    return [elements(f"{name}{index + 1}", *shape[1:]) for index in range(shape[0])] if shape else name


@dataclass(frozen=True)
class Ask:
    name: str
    steps: Any
    """A step's name or nested lists of them. dL_dw is the gradient of the last step, L, by w."""
    points: float
    about: str = ""
    """What to call it on the paper. By default, its symbols."""


@dataclass(frozen=True, kw_only=True)
class Calculation:
    """Numbers, to be worked out by hand."""

    title: str
    text: str
    given: Mapping[str, Any]
    """Numbers. Those in nested lists get the names that `elements` gives."""
    forward: Mapping[str, str]
    asks: Sequence[Ask]
    decimals: int | None = 3
    """None if the answers are exact."""
    slips: Sequence[Slip] = ()


@dataclass(frozen=True, kw_only=True)
class Derivation:
    """A function to write: the gradient of the last forward step, summed over its elements."""

    title: str
    text: str
    name: str
    forward: Mapping[str, str]
    returns: Mapping[str, str]
    """The name of each result, and the argument that it is the gradient by."""
    cases: Callable[[Draw], Iterable[Case]]
    points: float
    shapes: Mapping[str, str] = field(default_factory=dict)
    """Names for the arguments' dimensions, as in {"y": "k m"}. The formulas can use them."""
    slips: Sequence[Slip] = ()
    remark: str = ""
    """Opens the worked solution."""
    rule: Rule | None = None
    """For steps that are not element-wise."""


Family = Callable[[Dice], Calculation | Derivation]
