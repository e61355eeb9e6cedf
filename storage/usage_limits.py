"""Queries on the usage limits that agents have reached, and on the turns that they concern."""

from sqlmodel import Session as Db
from sqlmodel import col, delete, select

from storage.prepared import Lookup
from storage.tables import Session, Turn
from storage.tables.usage_limits import Hold
from storage.turns import UNFINISHED

_EVERY = Lookup(Hold, order=[Hold.until])


def every(db: Db) -> list[Hold]:
    """All holds. The one that lasts longest comes last."""
    return _EVERY.all(db)


def remove_all(db: Db) -> None:
    db.exec(delete(Hold))


def unfinished(db: Db, hold: Hold) -> list[Turn]:
    """The unfinished turns of a hold's agent on its host, oldest first."""
    there = select(Turn).join(Session).where(Session.host == hold.host, Session.agent == hold.agent)
    return list(db.exec(there.where(col(Turn.state).in_(UNFINISHED)).order_by(col(Turn.seq))))


def failed_since(db: Db, agent: str, since: float) -> list[Turn]:
    """An agent's turns that have failed since then, in sessions that still have that agent."""
    its = select(Turn).join(Session).where(Turn.agent == agent, Session.agent == agent)
    return list(db.exec(its.where(Turn.state == "failed", col(Turn.ended_at) >= since)))
