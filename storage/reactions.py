"""Queries on the reactions that are to show how people's requests end."""

from typing import NamedTuple

from sqlalchemy import bindparam, insert, true
from sqlalchemy.orm import aliased
from sqlmodel import Session as Db
from sqlmodel import col, delete, func, select, update

from storage.prepared import Statement
from storage.tables import RequestReaction, Session, Turn, TurnState


class Target(NamedTuple):
    """A person's message."""

    bot: str
    chat: str
    message: str


class Due(NamedTuple):
    turn: str
    state: TurnState
    """For a steering message, that of the turn which it joined."""
    shown: str | None


_joined = aliased(Turn)
_ADD = Statement(insert(RequestReaction).inline())
_DUE = Statement(
    select(Session.bot, RequestReaction.chat, RequestReaction.message)
    .add_columns(col(Turn.id), func.coalesce(_joined.state, Turn.state), col(RequestReaction.shown))
    .join_from(RequestReaction, Turn)
    .join(Session)
    .outerjoin(_joined, col(_joined.id) == Turn.merged_into)
    .where(col(RequestReaction.is_due) == true())
)
_ONE = (
    col(RequestReaction.turn_id) == bindparam("turn"),
    col(RequestReaction.message) == bindparam("which"),
)
_SETTLE = Statement(update(RequestReaction).where(*_ONE))
_DROP = Statement(delete(RequestReaction).where(*_ONE))


def add(db: Db, turn: str, target: Target) -> None:
    _ADD.run(db, turn_id=turn, chat=target.chat, message=target.message, is_due=True)


def due(db: Db) -> dict[Target, list[Due]]:
    """The messages whose ending is not shown yet. One to a team has several turns."""
    found: dict[Target, list[Due]] = {}
    for row in _DUE.rows(db):
        found.setdefault(Target(*row[:3]), []).append(Due(*row[3:]))
    return found


def settle(db: Db, turn: str, target: Target, shown: str) -> None:
    _SETTLE.run(db, turn=turn, which=target.message, shown=shown, is_due=False)


def drop(db: Db, turn: str, target: Target) -> None:
    _DROP.run(db, turn=turn, which=target.message)


def pass_on(db: Db, earlier: str, later: str) -> None:
    """Have the messages of a turn, steering ones included, show how its continuation ends."""
    steering = select(Turn.id).where(Turn.merged_into == earlier)
    turn = col(RequestReaction.turn_id)
    is_its = (turn == earlier) | turn.in_(steering)
    messages = select(RequestReaction.chat, RequestReaction.message).where(is_its)
    for chat, message in db.exec(messages).all():  # With the turns of the rest of a team.
        db.exec(update(RequestReaction).filter_by(chat=chat, message=message).values(is_due=True))
    db.exec(update(RequestReaction).where(is_its).values(turn_id=later))
