"""Queries on what people said beside a session."""

from sqlalchemy import bindparam
from sqlmodel import Session as Db
from sqlmodel import select

from storage.prepared import Lookup
from storage.tables import Talk

_AT = Lookup(
    Talk,
    *(Talk.bot == bindparam("bot"), Talk.chat == bindparam("chat")),
    Talk.thread == bindparam("thread"),
    order=[Talk.seq],
)


def at(db: Db, bot: str, chat: str, thread: str | None) -> list[Talk]:
    """Oldest first."""
    return _AT.all(db, bot=bot, chat=chat, thread=thread or "")


def get(db: Db, bot: str, chat: str, message: str) -> Talk | None:
    return db.exec(select(Talk).filter_by(bot=bot, chat=chat, message=message)).first()
