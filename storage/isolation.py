"""Queries that decide whether a session gets a checkout of its own, and a sandbox."""

from sqlmodel import Session as Db
from sqlmodel import col, or_, select

from storage.tables import ChatSettings, Grant


def grantees(db: Db, bot: str, now: float) -> set[str]:
    """Everyone who was let in from a chat, in any role."""
    is_current = or_(col(Grant.expires_at).is_(None), col(Grant.expires_at) > now)
    return set(db.exec(select(Grant.person).where(Grant.bot == bot, is_current)))


def has_open_chat(db: Db, bot: str) -> bool:
    is_open = ChatSettings.bot == bot, col(ChatSettings.open_workspace).is_not(None)
    return db.exec(select(ChatSettings.chat).where(*is_open).limit(1)).first() is not None
