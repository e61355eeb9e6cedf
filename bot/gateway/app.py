"""Runs the gateway, and puts it together again at each reload."""

import asyncio
import contextlib
import logging
from collections.abc import Callable

from bot.base import state
from bot.config.model import Config
from bot.gateway.assembly import assemble
from bot.gateway.leader_election import first_of, terms
from bot.gateway.reloading import reloaded
from bot.gateway.runner import serve
from bot.gateway.shutdown import Shutdown
from storage import marks
from storage.errors import StorageError
from storage.writer import Database

log = logging.getLogger(__name__)


class NoBotRuns(Exception):
    pass


async def run_gateway(
    config: Config,
    shutdown: Shutdown,
    announce: Callable[[str], None],
    must_reload: asyncio.Event,
) -> None:
    """Run until `shutdown` says what to stop.

    A reload takes everything down and up again, which drops no turn for the same reason that a
    restart drops none.
    """
    with state.hold(config.state_dir):
        async with contextlib.aclosing(terms(config, shutdown, announce)) as databases:
            async for database in databases:
                config = await _lead(config, database, shutdown, announce, must_reload)


async def _lead(
    config: Config,
    database: Database,
    shutdown: Shutdown,
    announce: Callable[[str], None],
    must_reload: asyncio.Event,
) -> Config:
    """Lead until shutdown or the loss of the database. Returns the latest configuration."""
    before, gateway = config, None
    if changed := await reloaded(config, must_reload):  # It was asked for while we stood by.
        config = changed
        announce(f"{config.path} is reloaded.")
    while not shutdown.is_ordered:
        is_first = gateway is None
        gateway = assemble(config, database, announce, must_reload, gateway)
        serving = asyncio.create_task(serve(gateway, shutdown, announce, is_first=is_first))
        if not await first_of(serving, database.lost):
            if config.database:
                announce("The connection to the database is lost, so this gateway no longer leads.")
            return config
        if changed := serving.result():
            if changed is not config:
                before, config = config, changed
                announce(f"{config.path} is reloaded.")
        elif not shutdown.is_ordered and config is before:
            break
        elif not shutdown.is_ordered:
            log.error("No bot runs with the new bot.yaml, so the old one is back")
            config = before
    with contextlib.suppress(StorageError):
        await database.run(lambda db: marks.put(db, marks.RUNNING, 0))
    if not shutdown.is_ordered:
        raise NoBotRuns("no bot is running; the lines above say why")
    return config
