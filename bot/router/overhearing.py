"""Tells talk between people from a request, and keeps it for the session's next turn."""

from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.router.call import Call
from bot.sessions import talk
from connectors.model import Message
from storage import sessions

OUTCOME = "talk: kept for the next turn"
IGNORED = "ignored: no mention"


def is_talk(call: Call, message: Message) -> bool:
    """Whether a message beside a session mentions another person, and neither bot nor agent."""
    is_for_us = message.is_direct or message.mentions_bot or call.addressed.names
    has_others = any(person.id != message.sender.id for person in message.mentions)
    return has_others and not is_for_us and _has_session(call.tx, call.home)


def keep(call: Call, message: Message) -> str:
    talk.keep(call.tx, call.home, message)
    return OUTCOME


def keep_if_in_thread(tx: Transaction, bot: str, message: Message) -> bool:
    """Keep a message that starts no turn, if it is in a session's thread."""
    home = Place(bot, message.chat, message.thread)
    if is_kept := bool(message.thread and _has_session(tx, home)):
        talk.keep(tx, home, message)
    return is_kept


def _has_session(tx: Transaction, home: Place) -> bool:
    """After `/new` too, since the thread stays the bot's."""
    latest = sessions.latest_at(tx.db, home.bot, home.chat, home.thread)
    return bool(latest and latest.state != "closed")
