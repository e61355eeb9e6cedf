"""A small ordered document store for one owner."""

import time
from typing import Any

import msgspec
from sqlalchemy import ColumnElement
from sqlmodel import Session as Db
from sqlmodel import and_, col, delete, select

from storage.tables import Document
from storage.writer import Database


def owner_for(bot: str) -> str:
    """The owner under which a bot's documents are stored."""
    return f"bot:{bot}"


def put(db: Db, owner: str, collection: str, key: str, value: Any) -> None:
    row = db.exec(select(Document).filter_by(owner=owner, collection=collection, key=key)).first()
    row = row or Document(owner=owner, collection=collection, key=key, value=b"")
    row.value, row.written_at = msgspec.json.encode(value), time.time()
    db.add(row)


class Documents:
    def __init__(self, database: Database, owner: str) -> None:
        self._database = database
        self.owner = owner

    async def put(self, collection: str, key: str, value: Any) -> None:
        await self._database.run(lambda db: put(db, self.owner, collection, key, value))

    async def get(self, collection: str, key: str) -> Any | None:
        query = select(Document.value).where(self._one(collection, key))
        value = await self._database.run(lambda db: db.exec(query).first())
        return None if value is None else msgspec.json.decode(value)

    async def delete(self, collection: str, key: str) -> None:
        query = delete(Document).where(self._one(collection, key))
        await self._database.run(lambda db: db.exec(query).rowcount)

    async def page(self, collection: str, *, limit: int, before: str | None = None) -> list[Any]:
        query = select(Document.value).where(self._all(collection))
        if before is not None:
            mark = select(Document.seq).where(self._one(collection, before)).correlate(None)
            query = query.where(col(Document.seq) < mark.scalar_subquery())
        query = query.order_by(col(Document.seq).desc()).limit(limit)
        return await self._database.run(lambda db: list(map(msgspec.json.decode, db.exec(query))))

    def _all(self, collection: str) -> ColumnElement[bool]:
        return and_(Document.owner == self.owner, Document.collection == collection)

    def _one(self, collection: str, key: str) -> ColumnElement[bool]:
        return and_(self._all(collection), Document.key == key)
