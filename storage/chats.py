"""Queries on chats' settings, and on the groups that we made."""

from functools import cache

from sqlalchemy import bindparam
from sqlmodel import Session as Db
from sqlmodel import col, delete, select, update

from storage.prepared import ByKey, Lookup
from storage.tables import ChatSettings, FailedChange, Preference, SessionGroup

NOTICE = "unchanged-"
"""Starts the outbox key of a reply that tells of a failed change."""
OPEN_CHOICE = f"{NOTICE}choice-"
"""With its id, the key of an `OpenChoice`'s card, which may be such a reply."""

_SETTINGS, _SESSION_GROUPS = ByKey(ChatSettings), ByKey(SessionGroup)
_FAILED = Lookup(
    FailedChange,
    FailedChange.bot == bindparam("bot"),
    FailedChange.chat == bindparam("chat"),
    FailedChange.person == bindparam("person"),
)
_PREFERENCES = Lookup(
    Preference,
    Preference.bot == bindparam("bot"),
    Preference.chat == bindparam("chat"),
    Preference.person == bindparam("person"),
)


def settings(db: Db, bot: str, chat: str, thread: str | None = None) -> ChatSettings:
    """A chat's or thread's settings, to read. If none were chosen, a blank row with no chat."""
    return _SETTINGS.get(db, bot, chat, thread or "") or _blank()


def editable(db: Db, bot: str, chat: str, thread: str | None = None) -> ChatSettings:
    if not (row := _SETTINGS.get(db, bot, chat, thread or "")):
        db.add(row := ChatSettings(bot=bot, chat=chat, thread=thread or ""))
    return row


@cache
def _blank() -> ChatSettings:
    return ChatSettings(bot="", chat="")


def preferences(db: Db, bot: str, chat: str, *, person: str = "") -> list[Preference]:
    """Those for one person's next session, or else those of the chat and of its threads."""
    return _PREFERENCES.all(db, bot=bot, chat=chat, person=person)


def session_group(db: Db, bot: str, chat: str) -> SessionGroup | None:
    return _SESSION_GROUPS.get(db, bot, chat)


def idle_session_groups(db: Db, bot: str, *, since: float) -> list[SessionGroup]:
    quiet = SessionGroup.bot == bot, ~col(SessionGroup.is_archived), SessionGroup.active_at <= since
    return list(db.exec(select(SessionGroup).where(*quiet)))


def failed_changes(db: Db, bot: str, chat: str, person: str) -> list[FailedChange]:
    return _FAILED.all(db, bot=bot, chat=chat, person=person)


def note_told(db: Db, notice: str, at: float) -> None:
    db.exec(update(FailedChange).where(col(FailedChange.notice) == notice).values(told_at=at))


def forget_failed_changes(db: Db, *, before: float) -> None:
    db.exec(delete(FailedChange).where(col(FailedChange.told_at) < before))
