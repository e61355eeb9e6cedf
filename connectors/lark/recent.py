"""A table that forgets its oldest entries."""

from typing import Generic, TypeVar

T = TypeVar("T")

MAX_ENTRIES = 5000


class Recent(Generic[T]):
    def __init__(self) -> None:
        self._entries: dict[str, T] = {}

    def get(self, key: str) -> T | None:
        return self._entries.get(key)

    def pop(self, key: str) -> T | None:
        return self._entries.pop(key, None)

    def put(self, key: str, value: T) -> None:
        self.pop(key)
        self._entries[key] = value
        if len(self._entries) > MAX_ENTRIES:
            self.pop(next(iter(self._entries)))
