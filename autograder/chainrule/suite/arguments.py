"""The arguments of an exercise's cases, in a form that a fresh worker can rebuild and watch at almost no cost.

They travel as one pickle, and pickles only ever go towards a worker. All its arrays are views of one block of memory,
so a single comparison shows that no call has changed any of them.
"""

import io
import operator
import pickle
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from chainrule.suite.declare import Case
from chainrule.values import PLAIN_DTYPES, Layout, find_function, laid_out, name_function, pack, unpack

Call = tuple[tuple[Any, ...], bool]
"""The arguments of one call, and whether a random generator is among them."""
_ALIGNMENT = 16


class _Made:
    """Unpickles as `function(*args)`."""

    def __init__(self, function: Callable[..., Any], *args: Any) -> None:
        self._recipe = function, args

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe


def encode_arguments(cases: Iterable[Case]) -> bytes:
    memory, arrays, containers = bytearray(), [], list[Any]()

    def placed(value: Any, layout: Layout) -> Any:
        """The value, with its arrays moved into `memory`, and its lists and dicts noted in `containers`."""
        if type(value) is np.ndarray and value.dtype in PLAIN_DTYPES:
            copy = laid_out(value, layout)
            arrays.append(_Made(np.ndarray, copy.shape, copy.dtype.str, memory, len(memory), copy.strides))
            memory.extend((copy if copy.base is None else copy.base).tobytes())
            memory.extend(bytes(-len(memory) % _ALIGNMENT))
            return arrays[-1]
        if isinstance(value, tuple):
            return tuple(placed(part, layout) for part in value)
        if isinstance(value, list):
            containers.append([placed(part, layout) for part in value])
        elif isinstance(value, dict):
            containers.append({key: placed(part, layout) for key, part in value.items()})
        else:
            plain = _plain(value)
            if isinstance(plain, np.generic):
                return _Made(operator.getitem, placed(np.asarray(plain), ""), ())
            return placed(plain, layout) if isinstance(plain, np.ndarray | list | dict) else plain
        return containers[-1]

    calls = [(placed(tuple(case.args.values()), case.layout), case.random) for case in cases]
    return pickle.dumps((calls, memory, arrays, containers), protocol=5)


def _plain(value: Any) -> Any:
    """As a key would store it, with recipes for functions and generators."""
    if type(value) is _Made or (type(value) in (int, float) and abs(value) < 2**63):
        return value
    tree = pack(value, name_function)
    return unpack(tree, lambda named: _Made(find_function, named), lambda seed: _Made(_generator, seed))


def _generator(seed: int) -> np.random.Generator:
    return np.random.default_rng(seed)


class Arguments(pickle.Unpickler):
    """A fresh copy of what was encoded. `shift` is added to every seed."""

    def __init__(self, encoded: bytes, shift: int = 0) -> None:
        super().__init__(io.BytesIO(encoded))
        self._shift = shift
        self.calls: list[Call]
        self.calls, self._memory, self._arrays, self._containers = self.load()
        self._before = bytes(self._memory), self._shapes(), self._parts()

    def find_class(self, module: str, name: str, /) -> Any:
        """Without an import, since a worker cannot import the kit."""
        if name == _generator.__name__:
            return lambda seed: _generator(seed + self._shift)
        return getattr(sys.modules[module], name)

    def _shapes(self) -> list[tuple[int, ...]]:
        return [array.shape for array in self._arrays]

    def _parts(self) -> list[Any]:
        parts = []
        for container in self._containers:
            parts += [container, *container, *(container.values() if type(container) is dict else ())]
        return parts

    def is_untouched(self) -> bool:
        """A quick test of all the calls at once. If it fails, `is_unchanged` tells which argument changed, if any."""
        (memory, shapes, before), parts = self._before, self._parts()
        same_parts = len(parts) == len(before) and all(map(operator.is_, parts, before))
        return same_parts and self._memory == memory and self._shapes() == shapes


def is_unchanged(value: Any, original: Any) -> bool:
    if isinstance(original, np.ndarray):
        if not isinstance(value, np.ndarray) or value.shape != original.shape or value.dtype.kind not in "biufc":
            return False
        # Adding a step and taking it away again may leave a rounding error.
        return value.tobytes() == original.tobytes() or np.allclose(value, original, 1e-13, 1e-13)
    if isinstance(original, dict):
        return isinstance(value, dict) and is_unchanged(list(value.items()), list(original.items()))
    if isinstance(original, list | tuple):
        same_kind = isinstance(value, list if isinstance(original, list) else list | tuple)
        return same_kind and len(value) == len(original) and all(map(is_unchanged, value, original))
    if original is None or type(original) in (bool, int, float, str):
        return type(value) is type(original) and value == original
    return True
