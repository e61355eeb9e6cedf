"""Queries on which turns hold a slot to run in, and which are next in line for one."""

from typing import NamedTuple

from sqlalchemy import BigInteger, func, literal_column, select
from sqlmodel import Session as Db
from sqlmodel import case, col

from storage.prepared import Statement, among
from storage.tables import Session, Turn
from storage.turns import ACTIVE, UNFINISHED


class QueueEntry(NamedTuple):
    """A turn that holds or wants a slot, with all that decides when it may start."""

    seq: int
    asker: str
    session: str
    bot: str
    chat: str
    host: str
    folder: str | None
    is_exclusive: bool
    seat: str | None
    workspace: str | None
    checkout: bytes | None


_SESSION = tuple(
    map(
        col,
        (
            Session.id,
            Session.bot,
            Session.chat,
            Session.host,
            Session.folder,
            Session.is_exclusive,
            Session.seat,
            Session.workspace,
            Session.checkout,
        ),
    )
)
_WORKING = Statement(
    select(col(Turn.seq), col(Turn.asker), *_SESSION).join(Session).where(among(Turn.state, ACTIVE))
)

_SPAN = literal_column(str(2**40), BigInteger)
_RANK = col(Turn.position) * _SPAN + col(Turn.seq)
_IS_QUEUED = among(Turn.state, ["queued", "resuming"])
_HEADS = (
    select(col(Turn.session_id), func.min(_RANK).label("rank"))
    .where(among(Turn.state, [state for state in UNFINISHED if state != "parked"]))
    .group_by(col(Turn.session_id))
    .having(func.min(_RANK) == func.min(case((_IS_QUEUED, _RANK))))
    .having(func.count(case((among(Turn.state, ACTIVE), 1))) == 0)
    .subquery()
)
_READY = Statement(
    select(col(Turn.seq), col(Turn.asker), *_SESSION)
    .select_from(_HEADS)
    .join(Turn, col(Turn.seq) == _HEADS.c.rank.bitwise_and(_SPAN - 1))
    .join(Session, col(Session.id) == _HEADS.c.session_id)
    .where(col(Session.workspace).is_not(None))
    .order_by(col(Turn.seq))
)
_UNFINISHED = Statement(
    select(col(Session.host), func.count())
    .join_from(Turn, Session)
    .where(among(Turn.state, UNFINISHED))
    .group_by(col(Session.host))
)
_OPEN = Statement(
    select(col(Session.host), func.count())
    .where(among(Session.state, ["open"]))
    .group_by(col(Session.host))
)


def unfinished_by_host(db: Db) -> dict[str, int]:
    return dict(_UNFINISHED.rows(db))


def open_by_host(db: Db) -> dict[str, int]:
    return dict(_OPEN.rows(db))


def working(db: Db) -> list[QueueEntry]:
    return list(map(QueueEntry._make, _WORKING.rows(db)))


def ready(db: Db) -> list[QueueEntry]:
    """The turns that want a slot, are first in line and have a workspace, oldest first."""
    return list(map(QueueEntry._make, _READY.rows(db)))


def sharing(folder: str | None, session: str, others: list[QueueEntry]) -> list[QueueEntry]:
    """Other sessions' turns that work in this folder, in one inside it, or in one around it."""
    if not folder:
        return []
    here = f"{folder.rstrip('/')}/"

    def overlaps(other: str) -> bool:
        there = f"{other.rstrip('/')}/"
        return here.startswith(there) or there.startswith(here)

    return [it for it in others if it.folder and it.session != session and overlaps(it.folder)]
