"""Inside Pyodide, which has no Matplotlib: a stand-in that accepts any call and draws nothing."""

import dis
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

PACKAGES = ("matplotlib", "matplotlib_inline", "mpl_toolkits")


class _Anything:
    def __getattr__(self, name: str) -> Any:
        # Libraries probe for special names, and must not take this for an array or a wrapped function.
        if name.startswith("_"):
            raise AttributeError(name)
        return _subplots if name == "subplots" else _Anything()

    def _another(self, *args: object, **keywords: object) -> "_Anything":
        return _Anything()

    __call__ = __getitem__ = __setitem__ = __enter__ = _another
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __neg__ = _another

    def __exit__(self, *error: object) -> None:
        pass

    def __iter__(self) -> Iterator["_Anything"]:
        """As many as the caller unpacks, for `line, = plot(...)` and `counts, bins, bars = hist(...)` alike."""
        caller = sys._getframe(1)
        operation, count = caller.f_code.co_code[caller.f_lasti : caller.f_lasti + 2]
        return (_Anything() for _ in range(count if dis.opname[operation] == "UNPACK_SEQUENCE" else 1))


def _subplots(nrows: int = 1, ncols: int = 1, *, squeeze: bool = True, **options: object) -> tuple[_Anything, Any]:
    axes = np.empty((nrows, ncols), object)
    axes.fill(_Anything())
    return _Anything(), axes.squeeze()[()] if squeeze else axes


class Finder:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        is_ours = name.partition(".")[0] in PACKAGES
        return ModuleSpec(name, self, is_package=True) if is_ours else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(__getattr__=_Anything().__getattr__, __version__="3.11.0")
