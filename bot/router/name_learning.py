"""Loads people's names at a start, and learns the missing ones in the background."""

import asyncio

from bot.core import access, member_lists
from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from connectors.model import Person
from storage import people


def load(tx: Transaction) -> None:
    """Load the stored names, and ask for those of the people whom a list or a log would show."""
    for name, bot in tx.bots.items():
        bot.names.load(tx.db)
        members = (entry for entry in bot.config.members if not member_lists.lookup_for(entry))
        shown = *access.owners(tx, name), *members, *people.seen_lately(tx.db, name)
        tx.then(bot.names.notice, bot.names.missing(Person(id=person) for person in shown))


async def keep_learning(gateway: Gateway) -> None:
    await asyncio.gather(*(bot.names.keep_learning() for bot in gateway.bots.values()))
