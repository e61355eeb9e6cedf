"""Carries a file from the platform to the host."""

import asyncio
import contextlib

from bot.base import retries
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job
from bot.link import messages as link
from bot.link.peer import HostAway, Peer
from connectors.base import Connector
from connectors.errors import TryAgain
from connectors.model import Attachment
from storage.tables import new_id

MAX_FILES = 20
MAX_MEGABYTES = 50
DEADLINE = 120.0
PIECE, PIECE_DEADLINE = 2**19, 60.0
ATTEMPTS = 2


class TooBig(Exception):
    pass


async def carry(
    host: Peer, connector: Connector, batch: str, number: int, attachment: Attachment
) -> None:
    """Send a file to the host, for the turn or the tool call whose id is `batch`."""
    policy = retries.briefly(TryAgain, TimeoutError, attempts=ATTEMPTS)
    await policy(_carry, host, connector, batch, number, attachment)


async def _carry(
    host: Peer, connector: Connector, batch: str, number: int, attachment: Attachment
) -> None:
    async def put(*, is_last: bool) -> None:
        piece = link.PutFile(batch, number, attachment.name, sent, bytes(held), is_last)
        try:
            await host.request(new_id(), piece, None, PIECE_DEADLINE)
        except HostAway:
            raise
        except link.Failed as error:
            raise TryAgain(str(error)) from error

    sent, held = 0, bytearray()
    if (attachment.size or 0) > MAX_MEGABYTES * 2**20:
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


class DropFiles(Job, frozen=True, tag="drop_files"):
    """Has the host delete the files of a turn that ended before it started."""

    host: str
    turn: str

    async def run(self, gateway: Gateway, key: str) -> Completion:
        with contextlib.suppress(link.Failed):  # It sweeps them up after a week.
            await gateway.hosts[self.host].request(key, link.DropFiles(self.turn), None, DEADLINE)
        return self.end
