"""Carries a message's files from the platform to the host."""

import asyncio
import logging
from collections.abc import Sequence

from bot.base import retries
from bot.link import messages as link
from bot.link.peer import Peer
from connectors.base import Connector
from connectors.errors import TryAgain
from connectors.model import Attachment
from storage.tables import new_id

log = logging.getLogger(__name__)

MAX_FILES = 20
MAX_MEGABYTES = 50
DEADLINE = 120.0
PIECE = 2**19


class TooBig(Exception):
    pass


async def carry_all(
    host: Peer, connector: Connector, turn: str, attachments: Sequence[Attachment]
) -> list[tuple[str, Exception]]:
    """Send the files to the host. Returns the name of each that did not arrive, and why."""
    missing: list[tuple[str, Exception]] = []
    for number, attachment in enumerate(attachments):
        try:
            policy = retries.briefly(TryAgain, TimeoutError, link.Failed, attempts=2)
            await policy(_carry, host, connector, turn, number, attachment)
        except Exception as error:
            log.warning("Could not fetch a file for turn %s: %r", turn, error)
            missing.append((attachment.name, error))
    return missing


async def _carry(
    host: Peer, connector: Connector, turn: str, number: int, attachment: Attachment
) -> None:
    async def put(*, is_last: bool) -> None:
        piece = link.PutFile(turn, number, attachment.name, sent, bytes(held), is_last)
        await host.request(new_id(), piece, None, DEADLINE)

    sent, held = 0, bytearray()
    if (attachment.size or 0) > MAX_MEGABYTES * 2**20 or number >= MAX_FILES:
        raise TooBig
    async with asyncio.timeout(DEADLINE):
        async for data in connector.download(attachment):
            held += data
            if sent + len(held) > MAX_MEGABYTES * 2**20:
                raise TooBig
            if len(held) >= PIECE:
                await put(is_last=False)
                sent, held = sent + len(held), bytearray()
        await put(is_last=True)
