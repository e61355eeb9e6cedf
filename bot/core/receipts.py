"""Stores how each send went, and tells the owners of one that was given up."""

from collections.abc import Sequence
from functools import partial

from bot.base.batcher import Batcher
from bot.base.codec import encode
from bot.core import alert_cards, alerts
from bot.core.delivery.sender import Receipt, Recorder
from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from storage import chats, outbox

DAY = 86400


def recorder(gateway: Gateway) -> Recorder:
    def record_all(receipts: Sequence[Receipt], tx: Transaction) -> None:
        for receipt in receipts:
            _record(tx, receipt)

    return Batcher[Receipt](lambda receipts: gateway.transact(partial(record_all, receipts))).add


def _record(tx: Transaction, receipt: Receipt) -> None:
    row, sent, chat = receipt.row, receipt.sent, receipt.chat
    ids: dict[str, str | bytes] = {"message": sent.id, "sent": encode(sent)} if sent else {}
    outbox.record(
        tx.db, row.seq, revision=row.revision, state=receipt.state, error=receipt.error, **ids
    )
    if row.key.startswith(chats.NOTICE):
        chats.note_told(tx.db, row.key, receipt.at)
    subject = f"{row.bot} {chat}"
    if receipt.error is None:
        alerts.clear(tx, "undelivered", subject)
    elif not row.key.startswith(alert_cards.PREFIX):
        values = {"chat": chat, "details": receipt.error}
        alerts.raise_alert(tx, "undelivered", subject, bot=row.bot, lasts=DAY, offers=(), **values)
