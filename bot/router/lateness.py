"""Refuses messages that come too late, whether from a history or by the platform's retry."""

from bot.core.refusals import Refusal
from bot.router.call import Call
from connectors.model import Message
from storage import marks

STAMP_ERROR = 1.0
"""Telegram gives a message's time in whole seconds."""
USUAL_DELAY = 0.5


def written_at(call: Call, message: Message) -> float:
    """When a message was written, by our clock. The estimate is never too early."""
    received_at = call.received_at or call.tx.now
    if not message.sent_at:
        return received_at
    return min(received_at, call.tx.now - call.age_of(message) + STAMP_ERROR)


def written_since(call: Call, message: Message) -> float:
    """When a message was written, by our clock. The estimate errs on the early side."""
    received_at = call.received_at or call.tx.now
    if not message.sent_at:
        return received_at
    # Up to a second of the delay that all messages share may be the network's, and not a clock's.
    stamp = max(call.tx.now - call.age_of(message) - STAMP_ERROR, message.sent_at)
    is_rounded = message.sent_at % 1 == 0 and received_at - stamp < STAMP_ERROR + USUAL_DELAY
    return received_at if is_rounded else min(stamp, received_at)


def is_stale(call: Call, message: Message) -> bool:
    return call.age_of(message) > call.tx.config.catch_up.commands_within


def stale_command(call: Call, message: Message, name: str) -> Refusal | None:
    """Refuse a command that came late, since a late /stop would hit another turn."""
    if is_stale(call, message):
        return Refusal("stale_command", name=name, time=call.i18n.duration(call.age_of(message)))
    return None


def forgotten(call: Call, message: Message) -> Refusal | None:
    """Refuse a message so old that the inbox cannot tell whether it has run already."""
    known_since = marks.get(call.tx.db, marks.FORGOTTEN)
    if not known_since or not 0 < message.sent_at < known_since:
        return None
    if 0 < call.tx.now - known_since < (age := call.age_of(message)):
        return Refusal("forgotten", time=call.i18n.duration(age))
    return None
