"""Builds the core's services from the configuration. Nothing is started here."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from bot.config.bots import BotConfig
from bot.config.model import WEB, Config
from bot.core import large_files
from bot.core.connection import Connection
from bot.core.delivery.sender import OutboxSender
from bot.core.fleet import Fleet
from bot.core.gateway import Gateway
from bot.core.wakeups import INBOX, Wakeups
from bot.link.local import LocalHost
from bot.link.paths import HostPaths
from connectors.network import Network
from storage.documents import Documents, owner_for
from storage.writer import Database

if TYPE_CHECKING:
    from bot.core.http.server import HttpServer


def assemble(
    config: Config,
    database: Database,
    announce: Callable[[str], None],
    must_reload: asyncio.Event,
    earlier: Gateway | None = None,
) -> Gateway:
    """`earlier` is the gateway that this one replaces in a reload."""
    network, wakeups = Network(config.environ, fence=database.fence), Wakeups()
    server = _http_server(config.web, database) if config.web else None
    bots = {
        name: Connection(
            name,
            section,
            database=database,
            network=network,
            server=server,
            on_event=partial(wakeups.notify, INBOX),
            announce=announce,
        )
        for name, section in config.all_bots.items()
    }
    for bot in bots.values():
        bot.keep_counting(earlier.bots.values() if earlier else ())
    local_host = LocalHost(HostPaths(config.state_dir), config.environ)
    read_file = partial(large_files.content_of, database)
    return Gateway(
        config=config,
        database=database,
        bots=bots,
        senders={
            name: OutboxSender(bot.connector, bot.rates, read_file) for name, bot in bots.items()
        },
        hosts=Fleet(local_host, config.max_running if config.has_local_host else None),
        server=server,
        wakeups=wakeups,
        fence=database.fence,
        must_reload=must_reload,
    )


def _http_server(web: BotConfig, database: Database) -> "HttpServer":
    from bot.core.http.server import HttpServer

    settings: Any = web.settings
    return HttpServer(settings.address, settings.public_url, Documents(database, owner_for(WEB)))
