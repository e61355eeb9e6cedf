"""Takes a post out of its chat once it has served its purpose."""

import logging
from contextlib import suppress

from bot.base.codec import decode
from bot.base.translations import Translator
from bot.core import posts
from bot.core.connection import Connection
from bot.core.delivery.pending_message import Content
from bot.core.delivery.rates import ApiCall
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, awaiting_delivery
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.link.messages import Failure
from connectors.base import Sent
from connectors.card import Card
from connectors.deletion import Deletion
from connectors.errors import Gone, Refused
from connectors.model import Address
from storage import outbox

log = logging.getLogger(__name__)


class Withdraw(Job, frozen=True, tag="withdraw"):
    """Deletes a card or a file. A card that cannot be deleted is edited to say that it is over."""

    bot: str
    row: str

    async def run(self, gateway: Gateway, key: str) -> Completion:
        if not (bot := gateway.bots.get(self.bot)):
            return self.end
        async with awaiting_delivery():
            await gateway.senders[self.bot].settled(self.row)
            row = await gateway.transact(lambda tx: outbox.get(tx.db, self.row))
            # A file may also have a card, which said that it was delayed.
            messages = [decode(one, Sent) for one in (row.sent, row.upload) if one] if row else []
            deleted = [await _delete(bot, sent) for sent in messages]
        return self.end if all(deleted) else self._strike_out

    def give_up(self, tx: Transaction, failure: Failure) -> bool:
        self._strike_out(tx)
        return True

    def _strike_out(self, tx: Transaction) -> None:
        row = outbox.get(tx.db, self.row)
        if row and (content := decode(row.content, Content)).card:
            to = decode(row.address, Address)
            note = Translator(content.language).note("delivery.withdrawn")
            posts.show(tx, Place(row.bot, to.chat, to.thread), row.key, Card(notes=(note,)))


async def _delete(bot: Connection, sent: Sent) -> bool:
    if not isinstance(bot.connector, Deletion):
        return False
    await bot.rates.take(ApiCall("delete", sent.chat, sent.id))
    try:
        with suppress(Gone):
            await bot.connector.delete(sent)
    except Refused as error:
        log.warning("The message %s cannot be deleted: %s", sent.id, error)
        return False
    return True
