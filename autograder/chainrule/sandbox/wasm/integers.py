"""Inside Pyodide, whose NumPy takes `int` to mean 32 bits: give the usual ways of making integers 64, as natively."""

import ctypes
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

_MAKERS = """
array asarray arange empty empty_like eye fromiter full full_like identity indices linspace ones ones_like
zeros zeros_like
"""
_NARROW = np.dtype(np.int32)
_HAS_A_WIDTH = (np.ndarray, np.dtype, type, str)
_FLAGS_AT, _IMMUTABLE = 21 * 4, 1 << 8


def _widening(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def wide(*args: Any, **keywords: Any) -> Any:
        if keywords.get("dtype") is int:
            keywords["dtype"] = np.int64
        result = function(*[np.int64 if value is int else value for value in args], **keywords)
        if getattr(result, "dtype", None) is not _NARROW:
            return result
        is_meant = any(isinstance(value, _HAS_A_WIDTH) for value in (*args, *keywords.values()))
        return result if is_meant else result.astype(np.int64)

    return wide


def _on_wide_arrays(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def wide(a: Any, *args: Any, **keywords: Any) -> Any:
        return function(np.asarray(a) if isinstance(a, list | tuple | range) else a, *args, **keywords)

    return wide


def _set_method(owner: type, name: str, method: Callable[..., Any]) -> None:
    """NumPy's types are closed to assignment by a flag, whose place is fixed in the pinned runtime."""
    flags = ctypes.c_ulong.from_address(id(owner) + _FLAGS_AT)
    assert flags.value == owner.__flags__
    flags.value &= ~_IMMUTABLE
    setattr(owner, name, method)
    flags.value |= _IMMUTABLE


def install() -> None:
    reduceat, issubdtype, equal, randint = np.ufunc.reduceat, np.issubdtype, np.dtype.__eq__, np.random.randint

    def random_integers(low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        drawn = randint(low, high, size, np.int64 if dtype is int else dtype)
        return int(drawn) if dtype is int and isinstance(drawn, np.integer) else drawn

    def reduce_at(ufunc: Any, array: Any, indices: Any, *args: Any, **keywords: Any) -> Any:
        """The one way of indexing that refuses 64 bits."""
        is_wide = getattr(indices, "dtype", None) == np.int64
        return reduceat(ufunc, array, indices.astype(np.intp) if is_wide else indices, *args, **keywords)

    _set_method(np.ufunc, "reduceat", reduce_at)
    _set_method(np.ndarray, "astype", _widening(np.ndarray.astype))
    _set_method(np.dtypes.Int64DType, "__eq__", lambda dtype, other: other is int or equal(dtype, other))
    _set_method(np.dtypes.Int64DType, "__ne__", lambda dtype, other: not dtype == other)  # noqa: SIM201
    changes = {name: _widening(getattr(np, name)) for name in _MAKERS.split()}
    changes |= {name: _on_wide_arrays(getattr(np, name)) for name in ("sum", "prod", "cumsum", "cumprod")}
    changes["issubdtype"] = lambda kind, of: issubdtype(kind, of) or (of is int and issubdtype(kind, np.int64))
    vars(np).update(changes, int_=np.int64)
    vars(np.random).update(randint=random_integers)
