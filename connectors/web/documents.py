"""A typed view of one collection in the bot's store."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

import msgspec

from connectors.base import Store
from connectors.errors import TryAgain

T = TypeVar("T")


class TypedCollection(Generic[T]):
    """A typed collection. Any failure is `TryAgain`, since every write is safe to repeat."""

    def __init__(self, store: Store, collection: str, kind: type[T]) -> None:
        self._store = store
        self._collection = collection
        self._kind = kind

    async def put(self, key: str, document: T) -> None:
        with _storage():
            await self._store.put(self._collection, key, msgspec.to_builtins(document))

    async def get(self, key: str) -> T | None:
        with _storage():
            found = await self._store.get(self._collection, key)
        return None if found is None else msgspec.convert(found, self._kind)

    async def delete(self, key: str) -> None:
        with _storage():
            await self._store.delete(self._collection, key)

    async def page(self, *, limit: int, before: str | None = None) -> list[T]:
        with _storage():
            found = await self._store.page(self._collection, limit=limit, before=before)
        return [msgspec.convert(document, self._kind) for document in found]


@contextmanager
def _storage() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise TryAgain(f"the web chat could not use its storage: {error}") from error
