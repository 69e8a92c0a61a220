"""Remembering what messages led to, in bounded memory."""

from collections.abc import Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")
_OVERHEAD = 500  # The bytes of an entry's own objects.


class Cache(Generic[Value]):
    """Starts afresh when it is full."""

    def __init__(self, megabytes: int) -> None:
        self._values: dict[Hashable, Value] = {}
        self._limit, self._held = megabytes << 20, 0

    def get(self, key: Hashable) -> Value | None:
        return self._values.get(key)

    def put(self, key: Hashable, value: Value, size: int) -> None:
        self._held += size + _OVERHEAD
        if self._held > self._limit:
            self._values, self._held = {}, 0
        else:
            self._values[key] = value
