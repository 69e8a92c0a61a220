"""The SymPy oracle. An author writes the forward formula, and every derivative is taken here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import mpmath
import numpy as np
import sympy as sp

from chainrule.suite.declare import Case
from chainrule.suite.differences import central_differences

_DIGITS = 50
_STEP = mpmath.mpf("1e-18")


@dataclass(frozen=True)
class Gradient:
    """The derivative of one scalar expression by each symbol of an array."""

    of: sp.Expr
    by: np.ndarray

    def derive(self) -> np.ndarray:
        return self._derived

    @cached_property
    def _derived(self) -> np.ndarray:
        # Most terms of a sum lack most symbols, and skipping them is far quicker than letting `diff` find out.
        terms = [(term, term.free_symbols) for term in sp.Add.make_args(self.of)]
        return each(lambda x: sp.Add(*(term.diff(x) for term, symbols in terms if x in symbols)), self.by)


def each(function: Callable[..., Any], *arrays: Any) -> np.ndarray:
    """Apply a SymPy function element by element."""
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), dtype=object)


class Algebra:
    """The first argument of a formula: it makes symbols, and knows the number behind each."""

    def __init__(self) -> None:
        self.numbers: dict[sp.Symbol, float] = {}
        self.labels: dict[sp.Symbol, str] = {}

    def symbols(self, name: str, at: Any) -> Any:
        """An array of symbols that stand for these numbers."""
        numbers = np.asarray(at, float)
        array = np.empty(numbers.shape, object)
        for index in np.ndindex(numbers.shape):
            symbol = array[index] = sp.Symbol(f"v{len(self.numbers)}", real=True)
            self.numbers[symbol] = float(numbers[index])
            self.labels[symbol] = f"{name}[{','.join(map(str, index))}]" if index else name
        return array[()]

    def unknown(self, name: str, *shape: int) -> Any:
        """Symbols for a forward input that the backward function is not given, since its values do not matter."""
        return self.symbols(name, np.random.default_rng(len(self.numbers)).uniform(0.5, 1.5, shape))

    def at(self, expressions: Any) -> np.ndarray:
        """The numbers behind some symbols or expressions."""
        array = np.asarray(expressions, dtype=object)
        with mpmath.workdps(_DIGITS):
            values = self._compiled(array.ravel().tolist())(self._point())
            return np.array([float(value) for value in values]).reshape(array.shape)

    def gradient(self, of: Any, by: Any) -> Gradient:
        return Gradient(sp.sympify(of), np.asarray(by, dtype=object))

    def differences(self, gradient: Gradient) -> np.ndarray:
        """Central differences of the forward formula, in 50-digit arithmetic."""
        order = {symbol: index for index, symbol in enumerate(self.numbers)}
        with mpmath.workdps(_DIGITS):
            forward, point = self._compiled([gradient.of]), self._point()

            def nudged(index: tuple[int, ...], step: Any) -> Any:
                moved = list(point)
                moved[order[gradient.by[index]]] += step
                return forward(moved)[0]

            return central_differences(nudged, gradient.by.shape, _STEP)

    def _point(self) -> list[Any]:
        return [mpmath.mpf(number) for number in self.numbers.values()]

    def _compiled(self, expressions: list[Any]) -> Callable[[list[Any]], list[Any]]:
        return sp.lambdify([list(self.numbers)], expressions, "mpmath", cse=True, docstring_limit=0)

    def argument(self, name: str, value: Any) -> Any:
        """Floats become symbols. Integers, such as sizes and labels, and functions stay as they are."""
        if isinstance(value, list | tuple):
            return type(value)(self.argument(f"{name}[{index}]", item) for index, item in enumerate(value))
        if isinstance(value, dict):
            return {key: self.argument(key, item) for key, item in value.items()}
        is_float = isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype.kind == "f")
        return self.symbols(name, value) if is_float else value


@dataclass(frozen=True)
class Opinion:
    results: dict[str, Any]
    """A case's result by each method that applies to it."""
    symbolic: Any
    """What the formula returned."""
    algebra: Algebra
    given: frozenset[sp.Symbol]
    """The symbols that stand for the case's arguments."""
    effort: int
    """Derivatives taken, times the functions in each. Unlike seconds, this is the same on every machine."""


def consult(formula: Callable[..., Any], case: Case) -> Opinion:
    algebra = Algebra()
    arguments = [algebra.argument(name, value) for name, value in case.args.items()]
    given = frozenset(algebra.numbers)
    result = formula(algebra, *arguments)
    gradients: dict[int, Gradient] = {}

    def evaluate(part: Any, method: Callable[[Gradient], np.ndarray]) -> Any:
        if isinstance(part, list | tuple):
            return type(part)(evaluate(item, method) for item in part)
        if isinstance(part, Gradient):
            gradients[id(part)] = part
            return method(part)
        return algebra.at(part)

    results = {"SymPy": evaluate(result, lambda gradient: algebra.at(gradient.derive()))}
    if gradients:
        results["central differences"] = evaluate(result, algebra.differences)
    effort = sum(gradient.by.size * len(gradient.of.atoms(sp.Function)) for gradient in gradients.values())
    return Opinion(results, result, algebra, given, effort)
