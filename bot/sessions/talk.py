"""What people say beside a session without asking the bot. The next turn to start is told."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from bot.base.codec import decode, encode
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.sessions import chat_history, context, session_config
from connectors.model import Message
from storage import sessions, talk, turns
from storage.tables import Talk, Turn
from storage.tables.askers import Origin

MAX_KEPT = 50
"""For each thread. Older messages are forgotten."""

_WHAT = "what people have said to each other here since your last turn"


def keep(tx: Transaction, home: Place, message: Message) -> None:
    for old in talk.at(tx.db, home.bot, home.chat, home.thread)[: 1 - MAX_KEPT]:
        tx.db.delete(old)
    row = Talk(
        bot=home.bot,
        chat=home.chat,
        thread=home.thread or "",
        message=message.id,
        body=_stored(message),
        heard_at=tx.now,
    )
    tx.db.add(row)
    tx.notice(home.bot, *context.people_in([message]))


def revise(tx: Transaction, bot: str, message: Message) -> bool:
    """Take an edit, and tell it again to whoever had the old text. False if it is not talk."""
    if row := talk.get(tx.db, bot, message.chat, message.id):
        row.body, row.told = _stored(message), ""
    return bool(row)


def forget(tx: Transaction, bot: str, chat: str, message: str) -> bool:
    if row := talk.get(tx.db, bot, chat, message):
        tx.db.delete(row)
    return bool(row)


def unheard(tx: Transaction, turn: Turn) -> list[Message]:
    """The talk that a turn is still to be told."""
    if turn.source or turn.started_at or turn.origin in (Origin.COMMAND, Origin.AGENT):
        return []
    session, rows = sessions.of(tx.db, turn), _beside(tx, turn)
    agent = session_config.agent_of(tx.config, session) if rows else None
    if not (agent and agent.traits.converses and session.bot in tx.bots):
        return []
    heard = turns.heard_among(tx.db, session.id, {one for row in rows for one in row.told.split()})
    return [
        decode(row.body, Message)
        for row in rows
        if heard.isdisjoint(row.told.split())
        and not (row.told and row.heard_at < session.created_at)  # It was an earlier session's.
    ]


def needs_fetching(messages: Iterable[Message]) -> bool:
    return any(message.attachments or message.unfetched for message in messages)


def tell(tx: Transaction, turn: Turn, messages: list[Message]) -> None:
    if messages:
        place = Place.of(sessions.of(tx.db, turn))
        turn.context += chat_history.of_messages(tx, place, _WHAT, messages)
        note_told(tx, turn, {message.id for message in messages})


def note_told(tx: Transaction, turn: Turn, messages: Collection[str]) -> None:
    for row in _beside(tx, turn):
        if row.message in messages:
            row.told += f"{turn.id}\n"


def _beside(tx: Transaction, turn: Turn) -> list[Talk]:
    session = sessions.of(tx.db, turn)
    return talk.at(tx.db, session.bot, session.chat, session.thread)


def _stored(message: Message) -> bytes:
    return encode(replace(message, text=message.text[: context.MAX_EACH + 1]))  # To show the cut.
