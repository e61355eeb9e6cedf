"""Queries on what the members of a team have said and done."""

from collections.abc import Sequence

from sqlmodel import Session as Db
from sqlmodel import col, func, or_, select

from storage.flows import IS_OPEN
from storage.sessions import belongs_to
from storage.tables import Session, Turn
from storage.tables.flows import Flow
from storage.tables.teams import HandOff, TeamContext


def member_sessions(db: Db, bot: str, chat: str) -> list[Session]:
    mine = select(Session).where(Session.bot == bot, Session.chat == chat, Session.state == "open")
    return list(db.exec(mine.where(col(Session.seat).is_not(None))))


def last_heard(db: Db, session_id: str) -> bytes | None:
    done = Turn.session_id == session_id, Turn.state == "done"
    latest = select(TeamContext.heard).join(Turn).where(*done)
    return db.exec(latest.order_by(col(Turn.started_at).desc()).limit(1)).first()


def handed_on_by(db: Db, turn_id: str) -> Turn | None:
    return db.exec(select(Turn).join(HandOff).where(HandOff.parent == turn_id)).first()


def said_beside(
    db: Db, session: Session, *, after: int, also: Sequence[int], limit: int
) -> list[tuple[Turn, Session]]:
    """The latest turns of the other open sessions of its place, oldest first.

    Members' agents hear nothing that a guest said, and a guest's agents nothing that others said.
    """
    place = Session.bot == session.bot, Session.chat == session.chat, belongs_to(session.guest)
    by_whom = Turn.role == "guest" if session.guest else Turn.role != "guest"
    others = Session.thread == session.thread, Session.state == "open", Session.id != session.id
    new = or_(col(Turn.seq) > after, col(Turn.seq).in_(also))
    found = select(Turn, Session).join(Session).where(*place, *others, by_whom, new)
    return list(db.exec(found.order_by(col(Turn.seq).desc()).limit(limit)))[::-1]


def was_asked(db: Db, session_id: str, message: str) -> bool:
    asked = select(Turn.seq).where(Turn.session_id == session_id, Turn.message == message)
    return db.exec(asked.where(Turn.state != "withdrawn").limit(1)).first() is not None


def count_passed_on(db: Db, bot: str, chat: str, *, since: float) -> int:
    """Count a chat's recent hand-offs and subtasks."""
    handed = select(func.count()).select_from(HandOff).join(Turn).join(Session)
    handed = handed.where(Session.bot == bot, Session.chat == chat, Turn.created_at > since)
    dispatched = select(func.count()).where(*_subtasks(bot, chat), Flow.created_at > since)
    return db.exec(handed).one() + db.exec(dispatched).one()


def open_subtasks(db: Db, bot: str, chat: str) -> list[Flow]:
    return list(db.exec(select(Flow).where(IS_OPEN, *_subtasks(bot, chat))))


def unmerged_subtasks(db: Db, bot: str, chat: str) -> list[Flow]:
    """The subtasks that have ended, and whose sessions stay open since they hold work."""
    ended = select(Flow).where(~IS_OPEN, *_subtasks(bot, chat))
    is_kept = col(Session.id) == Flow.session_id, Session.state == "open"
    return list(db.exec(ended.where(*is_kept)))


def _subtasks(bot: str, chat: str) -> tuple[bool, ...]:
    return Flow.kind == "dispatch", Flow.bot == bot, Flow.chat == chat
