"""Plain values: the only things that enter a key or leave a worker.

`pack` gives a tree that JSON or MessagePack can hold, and `unpack` trusts nothing in such a tree.
"""

import base64
import math
import numbers
import sys
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any, Literal

import numpy as np
from msgspec import Struct

MAX_BYTES = 32 << 20
MAX_ITEMS = 200_000
MAX_YIELDED = 5_000
MAX_DEPTH = 24
_MOST_LISTED = 200  # A larger array is stored deflated.
_MOST_WALKED = 8  # A longer tuple of numbers is packed whole, and a longer row unpacked whole.
_DTYPES = {np.dtype(code).str: np.dtype(code) for code in "?bBhHiIqQefdFD"}
_ATOMS = {type(None), bool, int, float, str}
PLAIN_DTYPES = {dtype: code for code, dtype in _DTYPES.items()}
"""Each with its code."""

Layout = Literal["", "transposed", "strided"]
"""How an array lies in memory. The first is C order."""


class TooLarge(ValueError):
    """A value past one of the limits above."""


class Seeded(Struct, frozen=True):
    """Stands for a fresh `numpy.random.Generator` in the arguments of a case."""

    seed: int


class Opaque(Struct, frozen=True):
    """Stands for an object that is not a plain value."""

    kind: str

    def __repr__(self) -> str:
        return f"<{self.kind}>"


def laid_out(array: np.ndarray, layout: Layout) -> np.ndarray:
    """A copy with the same shape and values, or a view of one."""
    if layout == "transposed" and array.ndim:
        return array.T.copy().T
    if layout == "strided" and array.ndim:
        return array.repeat(2, axis=-1)[..., ::2]
    return array.copy()


def name_function(function: Any) -> dict[str, Any]:
    """Refer to a NumPy function, a module-level function or a `partial` of one, by name."""
    if isinstance(function, partial):
        return {"partial": pack([function.func, function.args, function.keywords], name_function, text=True)}
    module = "numpy" if isinstance(function, np.ufunc) else function.__module__
    # A suite that has been loaded again is a new module, while the first one's functions are still in use.
    at_home = getattr(function, "__globals__", {}).get(function.__name__) is function and module in sys.modules
    if not at_home and getattr(sys.modules.get(module), function.__name__, None) is not function:
        raise TypeError(f"{function!r} cannot be stored: use a module-level function, or a partial of one")
    return {"function": [module, function.__name__]}


def find_function(tree: dict[str, Any]) -> Any:
    """The inverse of `name_function`. Never for a tree that a worker sent."""
    if "partial" in tree:
        function, args, keywords = unpack_stored(tree["partial"])
        return partial(function, *args, **keywords)
    module, name = tree["function"]
    return getattr(sys.modules[module], name)


def unpack_stored(tree: Any) -> Any:
    """The inverse of `pack` with `text` and `name_function`. Never for a tree that a worker sent."""

    def restore(part: dict[str, Any]) -> Any:
        if "deflated" not in part:
            return find_function(part)
        code, shape, text = part["deflated"]
        return _unpack_array(code, shape, zlib.decompress(base64.b64decode(text)))

    return unpack(tree, restore)


def _extent(shape: Iterable[int]) -> int:
    """An empty array with a billion rows holds nothing, and still takes long to walk through."""
    return math.prod(max(size, 1) for size in shape)


def _describe(function: Any) -> dict[str, Any]:
    return {"opaque": "function"}


class _Packer:
    def __init__(self, functions: Callable[[Any], dict[str, Any]], text: bool, exact: bool) -> None:
        self.functions, self.text, self.exact = functions, text, exact
        self.room, self.items = MAX_BYTES, MAX_ITEMS

    def spend(self, size: int) -> None:
        self.room -= size
        if self.room < 0:
            raise TooLarge(f"it holds more than {MAX_BYTES >> 20} MB")

    def array(self, values: np.ndarray) -> dict[str, Any]:
        self.spend(values.nbytes or _extent(values.shape))
        if (code := PLAIN_DTYPES.get(values.dtype)) is None:
            values = values.astype(complex if values.dtype.kind == "c" else float)
            code = PLAIN_DTYPES[values.dtype]
        if not self.text:
            return {"array": [code, values.shape, values.tobytes()]}
        form = [code, values.shape]
        if values.size > _MOST_LISTED:
            return {"deflated": [*form, base64.b64encode(zlib.compress(values.tobytes())).decode()]}
        flat = [x if math.isfinite(x) else str(x) for x in values.ravel().tolist()]
        return {"array": [*form, flat]}

    def parts(self, values: Sequence[Any], depth: int) -> list[Any]:
        # An answer that is written with loops returns rows of numbers. A NaN or a huge one has to be walked.
        is_row = isinstance(values, list) or len(values) > _MOST_WALKED
        if is_row and len(values) <= self.items and depth <= MAX_DEPTH:
            kinds = set(map(type, values))
            number = float if kinds <= {float, np.float64} else int if kinds <= {int, np.int64} else None
            if number and (kinds == {number} or not self.exact):
                row = list(map(number, values))
                if sum(map(abs, row)) < 2**63:
                    self.items -= len(row)
                    return row
        return [self.walk(item, depth) for item in values]

    def walk(self, value: Any, depth: int) -> Any:
        self.items -= 1
        if self.items < 0 or depth > MAX_DEPTH:
            raise TooLarge(f"it has more than {MAX_ITEMS:,} parts or {MAX_DEPTH} levels")
        depth += 1
        # The commonest values go first: asking whether one is a `Number` is slow.
        if (kind := type(value)) is np.ndarray and value.dtype in PLAIN_DTYPES:
            return self.array(value)
        if (kind is float and math.isfinite(value)) or (kind is int and abs(value) < 2**63):
            return value
        if isinstance(value, list):
            return self.parts(value, depth)
        if isinstance(value, tuple):
            return {"tuple": self.parts(value, depth)}
        if kind is dict or isinstance(value, Mapping):
            return {"dict": [[self.walk(key, depth), self.walk(item, depth)] for key, item in value.items()]}
        if isinstance(value, np.ndarray):
            return self.array(np.asarray(value)) if value.dtype.kind in "biufc" else self.walk(value.tolist(), depth)
        if isinstance(value, np.generic) and value.dtype.kind in "biufc":
            return {"scalar": self.array(np.asarray(value))}
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, str):
            self.spend(len(value))
            return value.encode(errors="replace").decode()
        if isinstance(value, numbers.Integral) and abs(int(value)) < 2**63:
            return int(value)
        if isinstance(value, complex):
            return self.walk(np.complex128(value), depth)
        if isinstance(value, numbers.Number):
            number = float(value)  # type: ignore[arg-type]
            return number if math.isfinite(number) else self.walk(np.float64(number), depth)
        if isinstance(value, Seeded):
            return {"rng": value.seed}
        if isinstance(value, np.random.Generator):
            return {"rng": int(value.integers(2**62))}
        if callable(value):
            return self.functions(value)
        if hasattr(value, "__array__"):
            return self.walk(np.asarray(value), depth)
        if isinstance(value, Iterable):
            yielded = [self.walk(item, depth) for item in islice(value, MAX_YIELDED + 1)]
            if len(yielded) > MAX_YIELDED:
                raise TooLarge(f"it yields more than {MAX_YIELDED:,} items")
            return yielded
        return {"opaque": type(value).__name__}


def pack(
    value: Any, functions: Callable[[Any], dict[str, Any]] = _describe, *, text: bool = False, exact: bool = True
) -> Any:
    """With `text`, the tree holds no bytes. Generators are run to their end.

    Unless `exact`, NumPy's numbers in a list or a long tuple may come back as Python's, which compare alike.
    """
    return _Packer(functions, text, exact).walk(value, 0)


def _refuse(tree: dict[str, Any]) -> Any:
    raise ValueError("not a plain value")


def _unpack_array(code: str, shape: list[int], data: bytes | list[Any]) -> np.ndarray:
    if type(data) not in (bytes, list) or len(shape) > 64 or (not data and _extent(shape) > MAX_BYTES):
        raise ValueError("not a plain value")
    if type(data) is bytes:
        return np.frombuffer(data, _DTYPES[code]).reshape(shape).copy()
    return np.array(data, _DTYPES[code]).reshape(shape)


def _unpack(tree: Any, depth: int, functions: Callable[[dict[str, Any]], Any], rng: Callable[[int], Any]) -> Any:
    if depth > MAX_DEPTH + 2:
        raise TooLarge(f"it has more than {MAX_DEPTH} levels")
    if (kind := type(tree)) is list:
        if len(tree) > _MOST_WALKED and _ATOMS.issuperset(map(type, tree)):
            return list(tree)
        return [_unpack(item, depth + 1, functions, rng) for item in tree]
    if kind is not dict:
        if kind in _ATOMS:
            return tree
        raise ValueError("not a plain value")
    ((tag, body),) = tree.items()
    if tag == "array":
        return _unpack_array(*body)
    if tag == "scalar":
        return _unpack_array(*body["array"])[()]
    if tag == "tuple":
        return tuple(_unpack(list(body), depth, functions, rng))
    if tag == "dict":
        return dict(_unpack(list(pair), depth, functions, rng) for pair in body)
    if tag == "rng":
        return rng(int(body))
    return Opaque(str(body)[:80]) if tag == "opaque" else functions(tree)


def unpack(tree: Any, functions: Callable[[dict[str, Any]], Any] = _refuse, rng: Callable[[int], Any] = Seeded) -> Any:
    """Raises ValueError, and nothing else, for a tree that `pack` cannot have made."""
    try:
        return _unpack(tree, 0, functions, rng)
    except (TypeError, LookupError, OverflowError, RecursionError) as error:
        raise ValueError("not a plain value") from error
