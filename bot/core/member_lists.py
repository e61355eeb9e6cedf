"""Keeps up with the entries of `members` that stand for people: addresses, chats, user groups."""

import asyncio
import logging
from typing import Literal

from bot.config.fields import is_person_id
from bot.core.connection import Connection
from bot.core.gateway import Gateway
from connectors.base import Directory
from connectors.errors import Gone, Refused
from storage import people

log = logging.getLogger(__name__)

DEADLINE = 10.0
Kind = Literal["email", "chat", "group"]


def lookup_for(entry: str) -> tuple[Kind, str] | None:
    """How to look up an entry of `members`, or None if it is a person's own id."""
    match entry.partition(":"):
        case "chat", ":", chat:
            return "chat", chat
        case "group", ":", group:
            return "group", group
    return ("email", entry) if "@" in entry and not is_person_id(entry) else None


async def refresh_all(gateway: Gateway) -> None:
    await asyncio.gather(*(_refresh(gateway, bot) for bot in gateway.bots.values()))


async def keep_fresh(gateway: Gateway) -> None:
    async def repeat(bot: Connection) -> None:
        while any(map(lookup_for, bot.config.members)):
            await asyncio.sleep(bot.config.refresh_members)
            await _refresh(gateway, bot)

    await asyncio.gather(*map(repeat, gateway.bots.values()))


async def _refresh(gateway: Gateway, bot: Connection) -> None:
    await asyncio.gather(*(_read(gateway, bot, entry) for entry in set(bot.config.members)))


async def _read(gateway: Gateway, bot: Connection, entry: str) -> None:
    """Refresh an entry. An outage keeps its people; a refusal drops them, as they may have left."""
    if not (lookup := lookup_for(entry)):
        return
    try:
        if not isinstance(bot.connector, Directory):
            raise Refused("this platform cannot look people up")
        async with asyncio.timeout(DEADLINE):
            found = await bot.connector.people(*lookup)
    except (Refused, Gone) as error:
        log.error("%s: the members entry %s lets nobody in: %s", bot.name, entry, error)
        found = frozenset()
    except Exception as error:
        log.warning("%s: the members entry %s was not refreshed: %r", bot.name, entry, error)
        return
    await gateway.transact(lambda tx: people.set_listed(tx.db, bot.name, entry, found))
