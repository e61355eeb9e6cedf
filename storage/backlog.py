"""Queries for catching up: where to look, and the events that wait meanwhile."""

from collections.abc import Mapping

from sqlalchemy import text
from sqlmodel import Session as Db
from sqlmodel import col, delete, func, select, update

from storage.prepared import Statement
from storage.tables import Inbound, Session, Turn
from storage.tables.catch_up import HeardChat

HELD = "waiting until the chat's history is read"
"""The outcome of a held event, which keeps the router off its row."""

_HEAR = Statement(
    text(
        "INSERT INTO heard_chats (bot, chat, is_direct, heard_at) "
        "VALUES (:bot, :chat, :is_direct, :heard_at) "
        "ON CONFLICT (bot, chat) DO UPDATE SET heard_at = excluded.heard_at"
    )
)
_WAITING = Statement(text("SELECT DISTINCT bot, chat FROM inbox WHERE outcome = :held"))


def note_heard(db: Db, bot: str, is_direct: Mapping[str, bool], now: float) -> None:
    for chat in is_direct:
        _HEAR.run(db, bot=bot, chat=chat, is_direct=is_direct[chat], heard_at=now)


def heard_chats(db: Db, bot: str, *, limit: int) -> list[str]:
    mine = select(HeardChat.chat).where(HeardChat.bot == bot)
    return list(db.exec(mine.order_by(col(HeardChat.heard_at).desc()).limit(limit)))


def is_direct(db: Db, bot: str, chat: str) -> bool:
    return bool((heard := db.get(HeardChat, (bot, chat))) and heard.is_direct)


def forget_chat(db: Db, bot: str, chat: str) -> None:
    db.exec(delete(HeardChat).where(col(HeardChat.bot) == bot, col(HeardChat.chat) == chat))


def recent_threads(db: Db, bot: str, *, turns: int, since: float) -> list[tuple[str, str | None]]:
    """The chats and threads of the last so many turns, the latest first."""
    last = db.exec(select(func.max(Turn.seq))).one() or 0
    recent = select(Turn.session_id, Turn.seq).where(Turn.seq > last - turns)
    each = recent.where(Turn.created_at > since).subquery()
    places = select(Session.chat, Session.thread).join(each, each.c.session_id == Session.id)
    # The bot is compared here: in the query, it would have all of its sessions gone through.
    found = db.execute(places.add_columns(col(Session.bot)).order_by(each.c.seq.desc()))
    return list(dict.fromkeys((chat, thread) for chat, thread, whose in found if whose == bot))


def held(db: Db, bot: str, chat: str | None = None) -> list[Inbound]:
    rows = db.exec(select(Inbound).where(Inbound.outcome == HELD).order_by(col(Inbound.seq)))
    return [row for row in rows if row.bot == bot and chat in (None, row.chat)]


def waiting_chats(db: Db, bot: str) -> set[str]:
    return {chat for whose, chat in _WAITING.rows(db, held=HELD) if whose == bot}


def take_out(db: Db, rows: list[Inbound]) -> None:
    """Delete inbox rows, for the caller to add again in their proper order."""
    for row in rows:
        db.delete(row)
    db.flush()


def release(db: Db, bot: str, chat: str | None = None) -> None:
    if numbers := [row.seq for row in held(db, bot, chat)]:
        db.exec(update(Inbound).where(col(Inbound.seq).in_(numbers)).values(outcome=None))
