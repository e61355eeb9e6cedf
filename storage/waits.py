"""Queries on the jobs and the timers that agents wait for."""

from sqlalchemy import bindparam, exists, func, update
from sqlmodel import Session as Db
from sqlmodel import col, select

from storage import turns
from storage.prepared import Lookup
from storage.tables import Session, Turn
from storage.tables.askers import Origin
from storage.tables.waits import Wait

_IS_OPEN = col(Wait.outcome).is_(None)
TURN_WAITS = exists().where(col(Wait.turn_id) == Turn.id, _IS_OPEN)
"""A condition on turns: something that the turn began is still open."""

_OPEN = select(Wait).join(Turn).where(_IS_OPEN).order_by(col(Wait.created_at))
_OF_TURN = Lookup(Wait, Wait.turn_id == bindparam("turn"), order=[Wait.created_at])
_UNASKED = Origin.WAKING, Origin.AGENT, Origin.FALLBACK


def get(db: Db, wait_id: str) -> Wait | None:
    return db.get(Wait, wait_id)


def turn_of(db: Db, wait: Wait) -> Turn:
    turn = turns.get(db, wait.turn_id)
    assert turn
    return turn


def of_turn(db: Db, turn_id: str) -> list[Wait]:
    """All that a turn began, also what has ended."""
    return _OF_TURN.all(db, turn=turn_id)


def all_open(db: Db) -> list[Wait]:
    return list(db.exec(_OPEN))


def open_in(db: Db, session_id: str) -> list[Wait]:
    return list(db.exec(_OPEN.where(Turn.session_id == session_id)))


def open_for(db: Db, turn: Turn) -> list[Wait]:
    """What a turn waits for, together with the turns of its session that have its `source`."""
    if not turn.source:
        return [wait for wait in of_turn(db, turn.id) if not wait.outcome]
    is_alike = Turn.session_id == turn.session_id, Turn.source == turn.source
    return list(db.exec(_OPEN.where(*is_alike)))


def goes_on(db: Db, turn: Turn) -> bool:
    """Whether a turn is unfinished, or is done and will be followed by a waking."""
    return turn.state in turns.UNFINISHED or (turn.state == "done" and bool(open_for(db, turn)))


def jobs_on(db: Db, host: str) -> list[Wait]:
    there = _OPEN.join(Session).where(Session.host == host)
    return list(db.exec(there.where(col(Wait.boot).is_not(None))))


def waiting_turns_of(db: Db, bot: str, asker: str) -> list[Turn]:
    return list(db.exec(select(Turn).where(Turn.asker == asker, turns.of_bot(bot), TURN_WAITS)))


def that_woke(db: Db, turn_id: str) -> Wait | None:
    return db.exec(select(Wait).where(Wait.waking_id == turn_id)).first()


def count_wakings(db: Db, session_id: str) -> int:
    """How often a session's agent has been woken since it was last asked for something."""
    here = Turn.session_id == session_id
    asked = select(func.max(Turn.seq)).where(here, col(Turn.origin).not_in(_UNASKED))
    since = col(Turn.seq) > (db.exec(asked).one() or 0)
    return db.exec(select(func.count()).where(here, since, Turn.origin == Origin.WAKING)).one()


def stop_all(db: Db) -> None:
    db.exec(update(Wait).where(_IS_OPEN).values(outcome="stopped"))
