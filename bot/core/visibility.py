"""Who can read a chat, and the link that opens it. What a platform will not say counts as no."""

import logging
from collections.abc import Awaitable
from typing import TypeVar
from urllib.parse import urljoin

from bot.base.deadlines import within
from bot.core.gateway import Gateway
from bot.core.places import Place
from bot.core.transaction import Transaction
from connectors.base import Connector, Links
from connectors.errors import ConnectorError
from connectors.model import Person
from connectors.public_chats import PublicChats
from storage import backlog, sessions

log = logging.getLogger(__name__)

T = TypeVar("T")

DEADLINE = 10.0


async def link_to(gateway: Gateway, place: Place) -> str | None:
    """A whole URL that opens the thread, or else its chat."""
    page = gateway.server.local_url if gateway.server else None
    return await link_through(_connector(gateway, place), place, page=page)


async def link_through(
    connector: Connector | None, place: Place, *, page: str | None
) -> str | None:
    """As `link_to`, where no gateway runs. `page` is the web chat's address."""
    if place.to_person or not isinstance(connector, Links):
        return None
    link = await _answer(connector.link_to(place.address), f"get a link to {place.chat}")
    if link and link.startswith("#"):  # The web chat's own links are relative.
        return urljoin(f"{page}/", link) if page else None
    return link or None


async def is_public(gateway: Gateway, place: Place) -> bool:
    """Whether anyone in the organisation could read the chat."""
    if place.to_person or not isinstance(connector := _connector(gateway, place), PublicChats):
        return False
    return bool(await _answer(connector.is_public(place.chat), f"tell if {place.chat} is public"))


async def can_see(gateway: Gateway, place: Place, person: Person) -> bool:
    """Whether a person of the place's bot is in the chat now, or could read it uninvited."""

    def is_their_direct_chat(tx: Transaction) -> bool:
        # Lark lists the members of groups only.
        is_direct = backlog.is_direct(tx.db, place.bot, place.chat)
        return is_direct and sessions.has_written_in(tx.db, place.bot, place.chat, person.id)

    if place.to_person:
        return place.chat == person.id
    if await gateway.transact(is_their_direct_chat):
        return True
    connector, doubt = _connector(gateway, place), f"tell who can read {place.chat}"
    if isinstance(connector, Links) and await _answer(
        connector.can_see(person.id, place.chat), doubt
    ):
        return True
    return bool(
        isinstance(connector, PublicChats)
        and not (person.is_external or person.is_bot)
        and await is_public(gateway, place)
        and await _answer(connector.reads_public_chats(person.id), doubt)
    )


def _connector(gateway: Gateway, place: Place) -> Connector | None:
    return bot.connector if (bot := gateway.bots.get(place.bot)) else None


async def _answer(question: Awaitable[T], purpose: str) -> T | None:
    try:
        return await within(DEADLINE, question)
    except (ConnectorError, TimeoutError) as error:
        log.warning("Could not %s: %r", purpose, error)
        return None
