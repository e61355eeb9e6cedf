"""Queries on who is let in, and on who did what."""

from collections.abc import Collection

from sqlalchemy import ColumnElement
from sqlmodel import Session as Db
from sqlmodel import col, delete, func, or_, select

from storage import turns
from storage.tables import (
    AccessRequest,
    AuditEntry,
    Budget,
    Grant,
    Listed,
    PersonName,
    Turn,
)

LATELY = 2000
"""How many turns, and how many entries of the audit log, count as recent."""


def grant_of(db: Db, bot: str, person: str, now: float) -> Grant | None:
    grant = db.get(Grant, (bot, person))
    return grant if grant and (grant.expires_at is None or grant.expires_at > now) else None


def grants(db: Db, bot: str, role: str, now: float) -> list[Grant]:
    is_current = or_(col(Grant.expires_at).is_(None), col(Grant.expires_at) > now)
    return list(db.exec(select(Grant).where(Grant.bot == bot, Grant.role == role, is_current)))


def entries_listing(db: Db, bot: str, person: str) -> list[str]:
    return list(db.exec(select(Listed.entry).where(Listed.bot == bot, Listed.person == person)))


def listed_by(db: Db, bot: str, entry: str) -> set[str]:
    return set(db.exec(select(Listed.person).where(Listed.bot == bot, Listed.entry == entry)))


def set_listed(db: Db, bot: str, entry: str, people: Collection[str]) -> None:
    if listed_by(db, bot, entry) != set(people):
        db.exec(delete(Listed).where(col(Listed.bot) == bot, col(Listed.entry) == entry))
        db.add_all(Listed(bot=bot, entry=entry, person=person) for person in people)


def names(db: Db, bot: str, *, limit: int) -> list[PersonName]:
    """The names that were checked last, oldest first."""
    its = select(PersonName).where(PersonName.bot == bot)
    return list(db.exec(its.order_by(col(PersonName.checked_at).desc()).limit(limit)))[::-1]


def seen_lately(db: Db, bot: str) -> list[str]:
    """The ids of those who have a grant or a budget, or who asked or did something lately."""
    askers = select(Turn.asker).where(turns.of_bot(bot), _is_recent(Turn.seq))
    entries = select(AuditEntry.bot, AuditEntry.actor).where(_is_recent(AuditEntry.seq))
    budgets = select(Budget.subject).where(Budget.bot == bot, Budget.scope == "person")
    everyone = (
        *db.exec(askers.order_by(col(Turn.seq).desc())),
        *(actor for whose, actor in db.exec(entries) if whose == bot),
        *db.exec(select(Grant.person).where(Grant.bot == bot).limit(LATELY)),
        *db.exec(budgets.limit(LATELY)),
    )
    return list(dict.fromkeys(everyone))


def _is_recent(seq: int) -> ColumnElement[bool]:
    return col(seq) > select(func.max(seq)).correlate(None).scalar_subquery() - LATELY


def requests_since(db: Db, bot: str, since: float) -> list[AccessRequest]:
    recent = AccessRequest.bot == bot, AccessRequest.created_at >= since
    return list(db.exec(select(AccessRequest).where(*recent)))


def actors_since(db: Db, bot: str, action: str, since: float) -> list[str]:
    """Who did this lately, once for each time."""
    recent = AuditEntry.bot == bot, AuditEntry.action == action, AuditEntry.at >= since
    return list(db.exec(select(AuditEntry.actor).where(*recent)))


def last_entry(db: Db, bot: str, action: str, detail: str) -> AuditEntry | None:
    its = select(AuditEntry).where(AuditEntry.bot == bot, AuditEntry.action == action)
    its = its.where(col(AuditEntry.detail).startswith(detail, autoescape=True))
    return db.exec(its.order_by(col(AuditEntry.seq).desc()).limit(1)).first()


def audit_tail(db: Db, bot: str, *, limit: int) -> list[AuditEntry]:
    mine = select(AuditEntry).where(AuditEntry.bot == bot)
    return list(db.exec(mine.order_by(col(AuditEntry.seq).desc()).limit(limit)))[::-1]
