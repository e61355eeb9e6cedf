"""The pieces of large files and answers. They are documents, in a collection for each file."""

import time

from sqlalchemy import delete, exists, func, insert, select
from sqlmodel import Session as Db
from sqlmodel import col

from storage.tables import Document, Outbound, Turn

OWNER = "outbox"
MAX_REFERENCE = 4000
"""Bytes. A larger outbox row holds a text or a file of its own, and refers to no pieces."""

_IS_PIECE = col(Document.owner) == OWNER


def keep(db: Db, file: str, number: int, piece: memoryview) -> None:
    """Store a piece, unless it is there already."""
    where = {"owner": OWNER, "collection": file, "key": str(number)}
    if db.scalar(select(col(Document.seq)).filter_by(**where)) is None:
        db.execute(insert(Document).values(**where, value=bytes(piece), written_at=time.time()))


def get(db: Db, file: str, number: int) -> bytes:
    query = select(col(Document.value)).filter_by(owner=OWNER, collection=file, key=str(number))
    return bytes(db.execute(query).scalar_one())


def count(db: Db, file: str) -> int:
    return db.scalar(select(func.count()).where(_IS_PIECE, col(Document.collection) == file)) or 0


def unsent_references(db: Db) -> list[bytes]:
    """The contents of the outbox rows that may yet be sent, and may refer to pieces."""
    may_refer = col(Outbound.follows).is_not(None), func.length(Outbound.content) <= MAX_REFERENCE
    is_unsent = col(Outbound.state).in_(("pending", "failed"))
    return list(db.scalars(select(col(Outbound.content)).where(is_unsent, *may_refer)))


def remove_one(db: Db, *, before: float, besides: set[str]) -> bool:
    """Delete one old piece of any file but these and turns' answers. False if there is none."""
    is_answer = exists().where(col(Turn.answer_file) == Document.collection)
    is_spent = col(Document.written_at) < before, col(Document.collection).not_in(besides)
    seq = db.scalar(select(col(Document.seq)).where(_IS_PIECE, *is_spent, ~is_answer).limit(1))
    db.execute(delete(Document).where(col(Document.seq) == seq))
    return seq is not None
