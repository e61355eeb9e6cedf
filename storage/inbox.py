"""Queries on acknowledged events."""

from collections.abc import Mapping, Sequence

from sqlalchemy import bindparam, text
from sqlmodel import Session as Db
from sqlmodel import col, exists, func, select, update

from storage.prepared import Lookup, Statement
from storage.tables import Inbound, Job

_ADD = Statement(
    text(
        "INSERT INTO inbox (bot, key, chat, sender, kind, body, received_at, outcome) "
        "VALUES (:bot, :key, :chat, :sender, :kind, :body, :received_at, :outcome) "
        "ON CONFLICT (bot, key) DO NOTHING"
    )
)
_IS_HELD = exists().where(col(Job.holds) == Inbound.sender, col(Job.bot) == Inbound.bot)
_IS_FREE = (col(Inbound.kind) == "Click") | ~_IS_HELD  # A click names what it acts on.
_IS_UNHANDLED = col(Inbound.outcome).is_(None)
_CHATS = Statement(
    select(Inbound.bot, Inbound.chat)
    .where(_IS_UNHANDLED)
    .group_by(col(Inbound.bot), col(Inbound.chat))
    .order_by(func.min(Inbound.seq))
)
# As an expression, or SQLite would go through all of the bot's handled events by their keys.
_IS_OF_BOT = col(Inbound.bot).concat("") == bindparam("bot")
_NEXT = Lookup(
    Inbound,
    _IS_UNHANDLED,
    _IS_OF_BOT,
    Inbound.chat == bindparam("chat"),
    _IS_FREE,
    order=[Inbound.seq],
    first=True,
)
_MARK = Statement(update(Inbound).where(col(Inbound.seq) == bindparam("which")))


def add(db: Db, events: Sequence[Mapping[str, object]]) -> None:
    """Store events, each as its columns, less those that are redeliveries."""
    _ADD.run_each(db, events)


def get(db: Db, bot: str, key: str) -> Inbound | None:
    return db.exec(select(Inbound).where(Inbound.bot == bot, Inbound.key == key)).first()


def waiting_chats(db: Db) -> list[tuple[str, str]]:
    """The bot and the chat of the unhandled events, by their oldest."""
    return _CHATS.rows(db)


def next_unhandled(db: Db, bot: str, chat: str) -> Inbound | None:
    """A chat's oldest unhandled event, skipping people whose messages must wait for a job."""
    return _NEXT.first(db, bot=bot, chat=chat)


def unhandled_messages(db: Db, bot: str, chat: str, sender: str, *, limit: int) -> list[bytes]:
    """The bodies of one person's messages in a chat, oldest first."""
    theirs = Inbound.bot == bot, Inbound.chat == chat, Inbound.sender == sender
    waiting = select(Inbound.body).where(col(Inbound.outcome).is_(None), Inbound.kind == "Message")
    return list(db.exec(waiting.where(*theirs).order_by(col(Inbound.seq)).limit(limit)))


def mark_handled(db: Db, seq: int, outcome: str) -> None:
    """Record the decision and forget the text: most of it was never meant for us."""
    _MARK.run(db, which=seq, outcome=outcome, body=b"")


def revise_outcome(db: Db, bot: str, key: str, outcome: str) -> None:
    its = col(Inbound.bot) == bot, col(Inbound.key) == key
    db.exec(update(Inbound).where(*its).values(outcome=outcome))


def drop_unhandled(db: Db, bot: str, key: str, outcome: str) -> bool:
    """Settle an event before the router has come to it. False if none with this key waits."""
    waiting = col(Inbound.bot) == bot, col(Inbound.key) == key, col(Inbound.outcome).is_(None)
    return db.exec(update(Inbound).where(*waiting).values(outcome=outcome, body=b"")).rowcount > 0
