"""What the console lists. In each query, a `bot` of None stands for all of them."""

from typing import Any

from sqlalchemy import case, exists, func, or_, select
from sqlalchemy.orm import defer
from sqlmodel import Session as Db
from sqlmodel import col

from storage.paging import Page, Span, page
from storage.tables import (
    AccessRequest,
    AuditEntry,
    Grant,
    Inbound,
    Outbound,
    PersonName,
    Session,
    Turn,
)
from storage.tables.console import TurnStep
from storage.tables.schedules import Schedule
from storage.turns import SUMS, UNFINISHED

SEARCHED_SESSIONS = 100
SEARCHED_TURNS = 100
"""A search reads this many of a session's latest requests,"""
SEARCHED_TEXT = 2000
"""and this many characters of each."""
MAX_COUNT = 1000
MAX_CARD = 300_000
"""Bytes. What is larger in the outbox is a file."""
SUMMED_TURNS = 2000


def sessions(db: Db, bot: str | None, span: Span, *, text: str, only_open: bool) -> Page[Any]:
    query = select(Session).where(*_of(Session, bot))
    query = query.where(col(Session.state) == "open") if only_open else query
    key = col(Session.created_at), col(Session.id)
    if not text:
        return page(db, query, key, span)
    mine = select(func.substr(Turn.prompt, 1, SEARCHED_TEXT).label("prompt"))
    mine = mine.where(col(Turn.session_id) == Session.id).correlate(Session)
    latest = mine.order_by(col(Turn.seq).desc()).limit(SEARCHED_TURNS).subquery()
    named = Session.title, Session.id, Session.chat, Session.agent, Session.workspace
    asked = exists().select_from(latest).where(_holds(text, latest.c.prompt))
    query = query.where(or_(_holds(text, *named), asked))
    return page(db, query, key, span, window=SEARCHED_SESSIONS)


def last_turns(db: Db, session_ids: list[str]) -> dict[str, Any]:
    """The state and the time of each session's last turn."""
    last = select(func.max(Turn.seq)).where(col(Turn.session_id) == Session.id).correlate(Session)
    seqs = select(last.scalar_subquery()).where(col(Session.id).in_(session_ids))
    query = select(col(Turn.session_id), col(Turn.state), col(Turn.created_at))
    return {row.session_id: row for row in db.execute(query.where(col(Turn.seq).in_(seqs)))}


def turns_before(db: Db, session_id: str, span: Span) -> Page[Any]:
    within = [col(Turn.session_id) == session_id]
    return page(db, select(Turn), [col(Turn.seq)], span, within=within, window=span.limit + 1)


def turn_after(db: Db, session_id: str, seq: int) -> Turn | None:
    later = select(Turn).where(col(Turn.session_id) == session_id, col(Turn.seq) > seq)
    return db.scalar(later.order_by(col(Turn.seq)).limit(1))


def steps(db: Db, turn_id: str, span: Span) -> Page[Any]:
    has_output = (col(TurnStep.output) != "").label("has_output")
    query = select(col(TurnStep.number), col(TurnStep.title), col(TurnStep.state), has_output)
    within = [col(TurnStep.turn_id) == turn_id]
    return page(db, query, [col(TurnStep.number)], span, within=within, window=span.limit + 1)


def unfinished(db: Db, bot: str | None, *, limit: int) -> list[Any]:
    """The unfinished turns: those waiting for a person, then the running, then the queued."""
    rank = case({"waiting": 0, "parked": 0, "running": 1}, value=Turn.state, else_=2)
    shown = Turn.id, Turn.state, Turn.asker, Turn.created_at, Turn.started_at, Turn.stopped_by
    query = select(Session, *map(col, shown)).join_from(Turn, Session)
    query = query.where(col(Turn.state).in_(UNFINISHED), *_of(Session, bot))
    return list(db.execute(query.order_by(rank, col(Turn.seq)).limit(limit)))


def count_unfinished(db: Db) -> list[Any]:
    """Count the unfinished turns, as rows of bot, host, state and count."""
    groups = col(Session.bot), col(Session.host), col(Turn.state)
    query = select(*groups, func.count().label("turns")).join_from(Turn, Session)
    return list(db.execute(query.where(col(Turn.state).in_(UNFINISHED)).group_by(*groups)))


def count_outbound(db: Db, bot: str | None, state: str) -> int:
    """Count a bot's outbox rows among the latest `MAX_COUNT` in a state."""
    rows = select(col(Outbound.bot)).where(col(Outbound.state) == state)
    latest = rows.order_by(col(Outbound.seq).desc()).limit(MAX_COUNT).subquery()
    return db.scalar(select(func.count()).select_from(latest).where(*_of(latest.c, bot))) or 0


def count_unhandled(db: Db) -> int:
    rows = select(col(Inbound.seq)).where(col(Inbound.outcome).is_(None)).limit(MAX_COUNT)
    return db.scalar(select(func.count()).select_from(rows.subquery())) or 0


def outbound(db: Db, bot: str | None, span: Span, *, state: str) -> Page[Any]:
    card = case((func.length(Outbound.content) <= MAX_CARD, Outbound.content)).label("card")
    query = select(Outbound, card).options(defer(Outbound.content))  # type: ignore[arg-type]
    within = [col(Outbound.state) == state]
    return page(db, query.where(*_of(Outbound, bot)), [col(Outbound.seq)], span, within=within)


def inbound(db: Db, bot: str | None, span: Span, *, text: str, only_ignored: bool) -> Page[Any]:
    query = select(Inbound).options(defer(Inbound.body))  # type: ignore[arg-type]
    query = query.where(*_of(Inbound, bot))
    if only_ignored:
        query = query.where(
            func.substr(Inbound.outcome, 1, 7).in_(("ignored", "refused", "failed:"))
        )
    if text:
        query = query.where(_holds(text, Inbound.chat, Inbound.sender, Inbound.outcome))
    return page(db, query, [col(Inbound.seq)], span)


def audit(db: Db, bot: str | None, span: Span, *, text: str) -> Page[Any]:
    query = select(AuditEntry).where(*_of(AuditEntry, bot))
    if text:
        columns = AuditEntry.actor, AuditEntry.action, AuditEntry.detail, AuditEntry.chat
        is_theirs = (
            col(PersonName.bot) == AuditEntry.bot,
            col(PersonName.person) == AuditEntry.actor,
        )
        is_by_name = exists().where(*is_theirs, _holds(text, PersonName.name))
        query = query.where(or_(_holds(text, *columns), is_by_name))
    return page(db, query, [col(AuditEntry.seq)], span)


def audit_after(db: Db, seq: int, *, limit: int) -> list[AuditEntry]:
    later = select(AuditEntry).where(col(AuditEntry.seq) > seq)
    return list(db.scalars(later.order_by(col(AuditEntry.seq)).limit(limit)))


def schedules(db: Db, bot: str | None, span: Span) -> Page[Any]:
    key = col(Schedule.created_at), col(Schedule.id)
    return page(db, select(Schedule).where(*_of(Schedule, bot)), key, span)


def grants(db: Db, bot: str | None, span: Span, *, now: float) -> Page[Any]:
    is_current = or_(col(Grant.expires_at).is_(None), col(Grant.expires_at) > now)
    query = select(Grant).where(is_current, col(Grant.role) != "owner", *_of(Grant, bot))
    return page(db, query, (col(Grant.bot), col(Grant.person)), span)


def open_requests(db: Db, bot: str, *, since: float, limit: int) -> list[AccessRequest]:
    recent = col(AccessRequest.bot) == bot, col(AccessRequest.created_at) >= since
    query = select(AccessRequest).where(*recent, col(AccessRequest.answer).is_(None))
    return list(db.scalars(query.order_by(col(AccessRequest.created_at).desc()).limit(limit)))


def first_turn_since(db: Db, day: str) -> int | None:
    since = select(col(Turn.seq)).where(col(Turn.day) >= day)
    return db.scalar(since.order_by(col(Turn.day), col(Turn.seq)).limit(1))


def spend_from(db: Db, bot: str | None, seq: int) -> tuple[list[Any], int | None]:
    """The sums of the next few turns that started, and the turn to go on from."""
    groups = col(Turn.day), col(Session.bot), col(Turn.asker), col(Turn.agent)
    query = select(*groups, *SUMS).join_from(Turn, Session).group_by(*groups)
    these = col(Turn.seq) >= seq, col(Turn.seq) < seq + SUMMED_TURNS
    rows = db.execute(query.where(*these, col(Turn.started_at).is_not(None))).all()
    following = db.scalar(select(func.min(Turn.seq)).where(col(Turn.seq) >= seq + SUMMED_TURNS))
    # Filtered here, or the planner would start from all of that bot's sessions.
    return [row for row in rows if bot in (None, row.bot)], following


def _of(table: Any, bot: str | None) -> list[Any]:
    """Filter by bot with an expression that no index serves, so the page's index is used."""
    return [] if bot is None else [table.bot + "" == bot]


def _holds(text: str, *columns: Any) -> Any:
    return or_(*(column.icontains(text, autoescape=True) for column in columns))
