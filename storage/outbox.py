"""Queries on the outbox."""

from typing import Any, NamedTuple

from sqlalchemy import bindparam, insert, select
from sqlmodel import Session as Db
from sqlmodel import case, col, update

from storage.prepared import Statement, among
from storage.tables import Outbound


class Revision(NamedTuple):
    """An `Outbound` as it was at one moment. The row may change again, or be rolled back."""

    seq: int
    key: str
    bot: str
    address: bytes
    content: bytes
    follows: int | None
    revision: int
    state: str
    message: str | None
    sent: bytes | None
    text_apart: str | None
    upload: bytes | None
    shown_action: str | None
    shown_at: float | None
    created_at: float
    not_before: float


_ALL = select(*(getattr(Outbound, name) for name in Revision._fields))
_BY_KEY = Statement(_ALL.where(col(Outbound.key) == bindparam("key")))
_BY_MESSAGE = Statement(
    _ALL.where(col(Outbound.message) == bindparam("message"), col(Outbound.bot) == bindparam("bot"))
)
_UNSETTLED = Statement(_ALL.where(among(Outbound.state, ("pending", "live"))))
_ADD = Statement(insert(Outbound).inline())
_CHANGE = update(Outbound).where(col(Outbound.seq) == bindparam("which"))
_REVISE = Statement(_CHANGE)
_IS_LATEST = col(Outbound.revision) == bindparam("done")
_RECORD = Statement(_CHANGE.values(state=case((_IS_LATEST, bindparam("to")), else_="pending")))
_SHOW = Statement(_CHANGE.where(col(Outbound.shown_action).is_distinct_from(bindparam("action"))))


def get(db: Db, key: str) -> Revision | None:
    return next(map(Revision._make, _BY_KEY.rows(db, key=key)), None)


def by_message(db: Db, bot: str, message: str) -> Revision | None:
    return next(map(Revision._make, _BY_MESSAGE.rows(db, bot=bot, message=message)), None)


def starting_with(db: Db, bot: str, key: str) -> list[Revision]:
    its = _ALL.where(col(Outbound.bot) == bot, col(Outbound.key).startswith(key, autoescape=True))
    return list(map(Revision._make, db.execute(its)))


def change_key(db: Db, row: Revision, key: str) -> None:
    _REVISE.run(db, which=row.seq, key=key)


def unsettled(db: Db) -> list[Revision]:
    return list(map(Revision._make, _UNSETTLED.rows(db)))


def add(db: Db, key: str, **columns: Any) -> Revision:
    _ADD.run(db, key=key, revision=1, state="pending", **columns)
    return Revision._make(_BY_KEY.rows(db, key=key)[0])


def revise(db: Db, row: Revision, **columns: Any) -> Revision:
    columns |= {"revision": row.revision + 1, "state": "pending"}
    _REVISE.run(db, which=row.seq, **columns)
    return row._replace(**columns)


def record(db: Db, seq: int, *, revision: int, state: str, **outcome: str | bytes | None) -> None:
    """Note how sending a revision went. If a newer one was written meanwhile, that is still due."""
    _RECORD.run(db, which=seq, done=revision, to=state, **outcome)


def note_shown(db: Db, seq: int, action: str, at: float) -> None:
    """Note the action of the first button that a card shows, unless it showed that before."""
    _SHOW.run(db, which=seq, action=action, shown_action=action, shown_at=at)
