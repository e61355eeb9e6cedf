"""Queries on flows."""

from collections.abc import Collection

from sqlalchemy import bindparam
from sqlmodel import Session as Db
from sqlmodel import col, func, select

from storage.prepared import Lookup, among
from storage.tables import Turn
from storage.tables.flows import Flow
from storage.turns import SUMS

SOURCE = "flow:"
"""The source of each of a flow's turns begins with this, and the flow's id."""

IS_OPEN = col(Flow.state).in_(("working", "waiting"))
_OPEN = select(Flow).where(IS_OPEN).order_by(col(Flow.seq))
_WAITING = Lookup(
    Flow,
    among(Flow.state, ["waiting"]),
    Flow.kind == bindparam("kind"),
    Flow.bot == bindparam("bot"),
    Flow.chat == bindparam("chat"),
)


def get(db: Db, flow_id: str) -> Flow | None:
    return db.exec(select(Flow).where(Flow.id == flow_id)).first()


def count_working(db: Db) -> int:
    return db.exec(select(func.count()).where(Flow.state == "working")).one()


def open_of(db: Db, kind: str) -> list[Flow]:
    return list(db.exec(_OPEN.where(Flow.kind == kind)))


def count_of(db: Db, asker: str, *states: str) -> int:
    return db.exec(
        select(func.count()).where(Flow.asker == asker, col(Flow.state).in_(states))
    ).one()


def all_open(db: Db) -> list[Flow]:
    return list(db.exec(_OPEN))


def open_in(db: Db, bot: str, chat: str) -> list[Flow]:
    return list(db.exec(_OPEN.where(Flow.bot == bot, Flow.chat == chat)))


def waiting_in(db: Db, kind: str, bot: str, chat: str) -> list[Flow]:
    return _WAITING.all(db, kind=kind, bot=bot, chat=chat)


def open_on(db: Db, kind: str, host: str, path: str) -> list[Flow]:
    return list(db.exec(_OPEN.where(Flow.kind == kind, Flow.host == host, Flow.path == path)))


def open_for(db: Db, kind: str, session_id: str) -> Flow | None:
    return db.exec(_OPEN.where(Flow.kind == kind, Flow.session_id == session_id)).first()


def spend(db: Db, sources: Collection[str]) -> tuple[int, float | None, bool]:
    """The tokens and the cost of the turns with these sources, and whether it is an estimate."""
    query = select(*SUMS).where(col(Turn.source).in_(sources))
    _, tokens, cost, _, estimated = db.exec(query).one()
    return tokens or 0, cost, estimated > 0
