"""Queries on undone turns."""

from sqlalchemy import bindparam, update
from sqlmodel import Session as Db

from storage.prepared import Lookup
from storage.tables.undos import Undo

_OF_SESSION = Lookup(Undo, Undo.session_id == bindparam("session"), order=[Undo.at])


def get(db: Db, turn_id: str) -> Undo | None:
    return db.get(Undo, turn_id)


def of_session(db: Db, session_id: str) -> list[Undo]:
    return _OF_SESSION.all(db, session=session_id)


def pending(db: Db, session_id: str) -> Undo | None:
    return next((undo for undo in of_session(db, session_id) if undo.is_pending), None)


def drop_pending(db: Db) -> None:
    db.execute(update(Undo).values(is_pending=False, held=""))
