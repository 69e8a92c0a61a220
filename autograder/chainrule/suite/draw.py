"""Random inputs for cases. Public and hidden cases come from one generator under different seeds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from types import ModuleType

import numpy as np

from chainrule.values import Seeded

MANY = 262
"""More than any size that an answer is likely to hard-code, and a multiple of none of them."""


class Draw:
    """Numbers have two decimals, so that a counterexample can be read and retyped."""

    def __init__(
        self, seed: int, solution: Callable[[str], ModuleType], shapes: Mapping[str, str] | None = None
    ) -> None:
        self.random = np.random.default_rng(seed)
        self.solution = solution
        """An assignment's references, by id, for inputs that only an answer can compute."""
        self.shapes = shapes or {}
        """The exercise's names for the dimensions of its arguments."""

    def normal(self, *shape: int, scale: float = 1.5) -> np.ndarray:
        """Never 0, so that no term of a sum vanishes and no input lands on a kink."""
        values = self.random.normal(0, scale, shape).round(2)
        return np.where(values == 0, 0.01, values)

    def blocks(self, *shape: int) -> np.ndarray:
        """As `normal`, but a long axis holds a few runs of equal slices, so that the array can still be retyped."""
        runs = [size if size < 20 else next(n for n in range(2, size + 1) if size % n == 0) for size in shape]
        values = self.normal(*runs)
        for axis, (size, count) in enumerate(zip(shape, runs)):
            values = values.repeat(size // count, axis)
        return values

    def layers(self, sizes: Sequence[int], scale: float = 1.5) -> list[tuple[np.ndarray, np.ndarray]]:
        """A (W, b) for each dense layer. `sizes` counts the neurons, inputs first."""
        return [
            (self.normal(n_out, n_in, scale=scale), self.normal(n_out, 1, scale=scale))
            for n_in, n_out in pairwise(sizes)
        ]

    def uniform(self, low: float, high: float, *shape: int) -> np.ndarray:
        return self.random.uniform(low, high, shape).round(2)

    def integers(self, low: int, high: int, *shape: int) -> np.ndarray:
        """From `low` to `high`, both included."""
        return self.random.integers(low, high, shape, endpoint=True)

    def distinct(self, *shape: int) -> np.ndarray:
        """Values of both signs, with no ties and no zeros."""
        count = int(np.prod(shape))
        return ((self.random.permutation(count) - count // 2 + 0.5) * 0.3).round(2).reshape(shape)

    def logits(self, offset: float | np.ndarray, *shape: int) -> np.ndarray:
        """Values near a large offset. They are multiples of 1/8, so float32 holds them exactly."""
        return offset + self.integers(-24, 24, *shape) / 8

    def probabilities(self, classes: int, samples: int) -> np.ndarray:
        """Columns that sum to 1, with every entry at least 0.05."""
        shares = self.random.dirichlet(np.ones(classes), samples)
        return (5 + self.random.multinomial(100 - 5 * classes, shares)).T / 100

    def targets(self, classes: int, samples: int) -> np.ndarray:
        """Columns that hold a single 1."""
        rows = np.zeros((samples, classes))
        rows[:, 0] = 1
        return self.random.permuted(rows, axis=1).T

    def rate(self, low: float = 0.05, high: float = 0.45) -> float:
        """A hyperparameter. The default range avoids 0, 0.5 and 1, which hide mistakes."""
        return float(self.uniform(low, high))

    def rng(self) -> Seeded:
        """An argument that reaches the function as a fresh `numpy.random.Generator`."""
        return Seeded(int(self.random.integers(2**32)))

    def sizes(self, count: int) -> Iterator[tuple[int, ...]]:
        """Sets of `count` dimensions: three in which all differ, the smallest first, and one square."""
        smallest = tuple(range(2, 2 + count))
        turned = tuple(size + 1 for size in reversed(smallest))
        yield smallest
        yield turned
        # A dimension that was 3 in all four could be hard-coded, and could not be told from the number 3.
        drawn = smallest
        while drawn is smallest or (3, 3, 3) in zip(smallest, turned, drawn):
            drawn = tuple(self.random.choice(np.arange(2, 6 + count), count, replace=False).tolist())
        yield drawn
        yield (3,) * count
