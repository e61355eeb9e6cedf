"""The commits that git sources of skills are pinned to, with their contents. They are documents.

So a restore keeps the newer of two pins, and moves no source back.
"""

import time
from collections.abc import Collection
from typing import Literal

from sqlalchemy import delete, insert, select
from sqlmodel import Session as Db
from sqlmodel import col

from storage.tables import Document

OWNER = "skills"

Shelf = Literal["pins", "offers"]
"""What a source's agents get, and what an owner was last shown in its place."""

_IS_OURS = col(Document.owner) == OWNER
_IS_PIECE = col(Document.collection).not_in(("pins", "offers"))


def get(db: Db, shelf: Shelf, source: str) -> bytes | None:
    return _value(db, shelf, source)


def every(db: Db) -> list[bytes]:
    return [*db.scalars(select(col(Document.value)).where(_IS_OURS, ~_IS_PIECE))]


def put(db: Db, shelf: Shelf, source: str, value: bytes) -> None:
    remove(db, shelf, source)
    _add(db, shelf, source, value)


def remove(db: Db, shelf: Shelf, source: str) -> None:
    db.execute(delete(Document).filter_by(owner=OWNER, collection=shelf, key=source))


def remove_all_but(db: Db, sources: Collection[str]) -> None:
    db.execute(delete(Document).where(_IS_OURS, ~_IS_PIECE, col(Document.key).not_in(sources)))


def clear(db: Db) -> None:
    db.execute(delete(Document).where(_IS_OURS))


def piece(db: Db, snapshot: str, number: int) -> bytes | None:
    return _value(db, snapshot, str(number))


def keep_piece(db: Db, snapshot: str, number: int, content: bytes) -> None:
    if piece(db, snapshot, number) is None:
        _add(db, snapshot, str(number), content)


def remove_a_piece(db: Db, *, besides: Collection[str]) -> bool:
    """Delete one piece of any snapshot but these. False if there is none."""
    is_spent = _IS_OURS, _IS_PIECE, col(Document.collection).not_in(besides)
    seq = db.scalar(select(col(Document.seq)).where(*is_spent).limit(1))
    db.execute(delete(Document).where(col(Document.seq) == seq))
    return seq is not None


def _value(db: Db, collection: str, key: str) -> bytes | None:
    query = select(col(Document.value)).filter_by(owner=OWNER, collection=collection, key=key)
    return db.scalar(query)


def _add(db: Db, collection: str, key: str, value: bytes) -> None:
    where = {"owner": OWNER, "collection": collection, "key": key}
    db.execute(insert(Document).values(**where, value=value, written_at=time.time()))
