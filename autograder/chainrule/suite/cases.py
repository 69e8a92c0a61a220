"""Sets of cases that many exercises share."""

from collections.abc import Iterator
from itertools import combinations

from chainrule.suite.declare import Case
from chainrule.suite.draw import Draw

BATCH = "m"
"""The name, in an exercise's `shapes`, of the dimension that counts the samples."""
_COUNTED = {
    BATCH: "sample",
    "n": "feature",
    "k": "output",
    "n_in": "input",
    "n_out": "neuron",
    "n_hidden": "hidden neuron",
}


def arrays(draw: Draw) -> Iterator[Case]:
    """For a function of any real arrays, which are all in the exercise's `shapes`, in the order of the call.

    The dimensions all differ, are all equal, and are 1 in turn. Then each mix of integers and floats has a case.
    """
    shapes = {argument: names.split() for argument, names in draw.shapes.items()}
    named = dict.fromkeys(name for names in shapes.values() for name in names if not name.isdecimal())
    dimensions = sorted(named, key=lambda name: name == BATCH)

    def case(sizes: tuple[int, ...], whole: tuple[str, ...] = ()) -> Case:
        size_of = dict(zip(dimensions, sizes))
        args = {}
        for argument, names in shapes.items():
            shape = [size_of.get(name) or int(name) for name in names]
            args[argument] = draw.integers(-9, 9, *shape) if argument in whole else draw.normal(*shape)
        return Case(**args)

    yield from map(case, draw.sizes(len(dimensions)))
    unequal = tuple(range(3, 3 + len(dimensions)))
    for index, name in reversed(list(enumerate(dimensions))):
        label = f"a single {_COUNTED[name]}" if name in _COUNTED else f"{name} = 1"
        yield case((*unequal[:index], 1, *unequal[index + 1 :])).edge(label)
    for count in range(1, len(shapes) + 1):
        for whole in combinations(shapes, count):
            yield case(unequal, whole).edge("integer input")


def pre_activations(draw: Draw, limit: float) -> Iterator[Case]:
    """For a function of each element of Z, (n, m), that has to work from -limit to limit."""
    for n, m in draw.sizes(2):
        yield Case(Z=(draw.distinct(n, m) + draw.uniform(-0.1, 0.1, n, m)).round(2))
    yield Case(Z=draw.uniform(2, 6, 2, 4) * [1, -1, -1, 1])
    yield Case(Z=draw.normal(3, 1)).edge("a single sample")
    yield Case(Z=draw.normal(1, 4)).edge("a single neuron")
    yield Case(Z=draw.integers(1, 3, 2, 3) * [1, -1, 1]).edge("integer input")
    yield Case(Z=draw.uniform(7, 12, 2, 2) * [1, -1]).edge("saturated neurons")
    yield Case(Z=draw.uniform(0.1, 2, 2, 3) * [1, 0, -1] + 0.0).edge("values of exactly 0")
    yield Case(Z=draw.integers(1, 9, 2, 2) * [1, -1] / [[1e4], [1e6]]).edge("values very close to 0")
    yield Case(Z=draw.logits(limit - 3, 2, 3) * [1, 0, -1] + 0.0).edge(f"values near ±{limit:g}")
