"""Finds the turns whose cards are where a message was written, since it may answer one of them."""

from bot.base.codec import decode
from bot.core import posts
from bot.router.call import Call
from bot.sessions import card
from connectors.base import Sent
from storage import outbox, sessions
from storage.outbox import Revision
from storage.tables import Turn


def is_in_view(call: Call, turn: Turn) -> bool:
    """Whether a message was written where a turn's card is, and to its agent."""
    session, names = sessions.of(call.tx.db, turn), call.addressed.names
    if names and (session.seat or session.agent) not in names:
        return False
    if session.chat != call.place.chat:
        return call.is_top_level and bool(_owners_copy(call, turn))
    # Where a platform has no threads, the cards of several sessions are in the chat itself.
    is_beside = card.place_of(session, turn).address.thread == call.place.thread
    return session.thread == call.home.thread or is_beside


def card_of(call: Call, turn: Turn) -> Revision | None:
    """The copy of a turn's card that the caller sees."""
    return _owners_copy(call, turn) or outbox.get(call.tx.db, card.key_of(turn.id))


def _owners_copy(call: Call, turn: Turn) -> Revision | None:
    """The caller's own copy of a guest's card, if that is in this chat."""
    row = outbox.get(call.tx.db, posts.key_for(card.key_of(turn.id), call.sender.id))
    return row if row and row.sent and decode(row.sent, Sent).chat == call.place.chat else None
