"""Stores how each send went, and tells the owners of one that keeps failing or was given up."""

from collections.abc import Sequence
from functools import partial

from bot.base.batcher import Batcher
from bot.base.codec import encode
from bot.core import alert_cards, alerts, spare_cards
from bot.core.delivery.sender import STALLED
from bot.core.delivery.transmission import Receipt, Recorder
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
    row, sent = receipt.row, receipt.sent
    ids: dict[str, str | bytes] = {"message": sent.id, "sent": encode(sent)} if sent else {}
    ids |= {"upload": encode(receipt.upload)} if receipt.upload else {}
    outcome = {"error": receipt.error, "text_apart": receipt.text_apart, **ids}
    outbox.record(tx.db, row.seq, revision=row.revision, state=receipt.state, **outcome)
    if receipt.state == "live" and (card := receipt.card) and card.quote and card.buttons:
        outbox.note_shown(tx.db, row.seq, card.buttons[0].action, receipt.shown_at)
    if receipt.state != "pending" and row.key.startswith(chats.NOTICE):
        chats.note_told(tx.db, row.key, receipt.at)
    if receipt.state != "pending" and receipt.may_have_copy:
        spare_cards.look_for(tx, row)
    _alert(tx, receipt)


def _alert(tx: Transaction, receipt: Receipt) -> None:
    bot, subject = receipt.row.bot, f"{receipt.row.bot} {receipt.chat}"
    if receipt.state in ("sent", "live"):
        alerts.clear(tx, "undelivered", subject)
    error = receipt.error or receipt.unknown_error
    if error is None or receipt.row.key.startswith(alert_cards.PREFIX):
        return
    alert = partial(alerts.raise_alert, tx, bot=bot, chat=receipt.chat, details=error)
    if receipt.state == "failed":
        alert("undelivered", subject, lasts=DAY)
    elif receipt.error is None:
        alert("unknown_error", bot, lasts=DAY)
    elif tx.bots[bot].is_connected:  # A bot that is down has an alert of its own.
        alert("delivery_stalled", bot, lasts=STALLED)
