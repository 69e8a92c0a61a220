"""Functions that cross between the two sides as handles, and are called back over the connection."""

import builtins
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from typing import Any

import numpy as np

from chainrule.sandbox.protocol import Fault, Invoke, Returned
from chainrule.values import pack, unpack

_UFUNCS = {name: value for name, value in vars(np).items() if isinstance(value, np.ufunc)}


def exception_from(fault: Fault) -> Exception:
    """A built-in exception keeps its type, so that `pytest.raises` and `except` work across the wire."""
    kind = getattr(builtins, fault.kind, None)
    is_built_in = isinstance(kind, type) and issubclass(kind, Exception)
    if is_built_in and not issubclass(kind, UnicodeError | ExceptionGroup):  # type: ignore[arg-type]
        return kind(fault.text)  # type: ignore[misc]
    return RuntimeError(f"{fault.kind}: {fault.text}")


class Peer:
    def __init__(self, ask: Callable[[Invoke], Returned], trusted: bool = False) -> None:
        self._ask, self._trusted = ask, trusted
        self._handed_over: list[Any] = []
        self.served: Mapping[str, Any] = {}
        """The references, as this side knows them. They cross by name, so that one can call another at home."""
        self._reference_handles: set[int] = set()
        self.functions_crossed = 0

    def note_references(self, trees: Iterable[dict[str, Any]]) -> None:
        self._reference_handles = {tree["handle"] for tree in trees if "handle" in tree}

    def is_for_a_reference(self, request: Invoke) -> bool:
        return request.handle in self._reference_handles

    def pack(self, value: Any) -> Any:
        return pack(value, self._hand_over)

    def unpack(self, tree: Any) -> Any:
        return unpack(tree, self._proxy, np.random.default_rng)

    def result(self, reply: Returned) -> Any:
        if reply.fault:
            raise exception_from(reply.fault)
        return self.unpack(reply.value)

    def invoke(self, request: Invoke) -> Returned:
        function = self._handed_over[request.handle]
        return Returned(self.pack(function(*self.unpack(request.args), **self.unpack(request.keywords))))

    def _hand_over(self, function: Any) -> dict[str, Any]:
        # Both sides have NumPy's own, and each call across the connection costs two changes of process.
        if isinstance(function, np.ufunc) and _UFUNCS.get(function.__name__) is function:
            return {"ufunc": function.__name__}
        for name, served in self.served.items():
            if served is function:
                return {"served": name}
        self.functions_crossed += 1
        self._handed_over.append(function)
        return {"handle": len(self._handed_over) - 1}

    def _proxy(self, tree: dict[str, Any]) -> Callable[..., Any]:
        if "ufunc" in tree:
            ufunc = _UFUNCS[tree["ufunc"]]
            # A ufunc writes into an argument too many, and a suite's arrays serve the whole class.
            return (lambda *args, **keywords: ufunc(*map(copy, args), **keywords)) if self._trusted else ufunc
        if "served" in tree:
            return self.served[tree["served"]]
        self.functions_crossed += 1
        handle = int(tree["handle"])
        return lambda *args, **keywords: self.result(self._ask(Invoke(handle, self.pack(args), self.pack(keywords))))
