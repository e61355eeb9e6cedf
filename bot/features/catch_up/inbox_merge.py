"""Puts a chat's missed messages into the inbox, ahead of the live events that have waited."""

from dataclasses import replace

from bot.base.codec import decode
from bot.core.connection import as_row
from bot.core.transaction import Transaction
from connectors.model import Message
from storage import backlog, inbox


def merge(tx: Transaction, bot: str, chat: str, missed: list[Message]) -> None:
    """Add missed messages as held events. Known ones change nothing, like any redelivery."""
    is_direct = backlog.is_direct(tx.db, bot, chat)  # A history does not always say.
    rows = {
        message.key: as_row(bot, replace(message, is_direct=message.is_direct or is_direct), tx.now)
        for message in missed
    }
    sent_at = {message.key: message.sent_at for message in missed}
    latest, held = max(sent_at.values()), backlog.held(tx.db, bot, chat)
    for row in held:
        rows[row.key] = row.model_dump(exclude={"seq"})
        # What came live may itself be a late delivery of something older.
        if row.kind == "Message" and 0 < (at := decode(row.body, Message).sent_at) <= latest:
            sent_at.setdefault(row.key, at)
    in_order = sorted(sent_at, key=sent_at.__getitem__)
    in_order += (row.key for row in held if row.key not in sent_at)
    backlog.take_out(tx.db, held)
    inbox.add(tx.db, [rows[key] | {"outcome": backlog.HELD} for key in in_order])
