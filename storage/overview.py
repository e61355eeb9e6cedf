"""Queries for whoever operates the bot, and a way to ask them from outside the gateway."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError
from sqlmodel import Session as Db
from sqlmodel import col, func, or_, select

from storage.errors import StorageError
from storage.tables import Inbound, Outbound, Turn, TurnState


@contextmanager
def reading(location: Path | str) -> Iterator[Db]:
    """Open a read-only session, which is safe beside a running gateway."""
    try:
        with _connect(location) as connection, Db(connection) as db:
            yield db
    except DBAPIError as error:
        what = location if isinstance(location, Path) else "the database"
        raise StorageError(f"cannot read {what}: {error.orig}") from error


def is_absent(location: Path | str) -> bool:
    return isinstance(location, Path) and not location.exists()


def _connect(location: Path | str) -> Connection:
    if isinstance(location, str):
        from storage import postgres

        return postgres.connect(location).execution_options(postgresql_readonly=True)
    uri = f"{location.as_uri()}?mode=ro"
    return create_engine(
        "sqlite://", creator=lambda: sqlite3.connect(uri, uri=True), poolclass=NullPool
    ).connect()


def count_turns(db: Db, *states: TurnState) -> int:
    return db.exec(select(func.count()).where(col(Turn.state).in_(states))).one()


def count_outbound(db: Db, state: str) -> int:
    return db.exec(select(func.count()).where(Outbound.state == state)).one()


def latest_inbound(db: Db, *, limit: int, bot: str | None) -> list[Inbound]:
    """The latest events of the inbox, oldest first."""
    rows = select(Inbound) if bot is None else select(Inbound).where(Inbound.bot == bot)
    return list(db.exec(rows.order_by(col(Inbound.seq).desc()).limit(limit)))[::-1]


def parts_of(db: Db, lead: int) -> list[Outbound]:
    """The outbox rows of one message: its first part, and those that continue it."""
    parts = select(Outbound).where(or_(Outbound.seq == lead, Outbound.follows == lead))
    return list(db.exec(parts.where(Outbound.seq >= lead).order_by(col(Outbound.seq))))
