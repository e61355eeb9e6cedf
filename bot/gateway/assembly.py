"""Builds the core's services from the configuration. Nothing is started here."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import cast

from bot.config.model import WEB, Config
from bot.core.connection import Connection
from bot.core.delivery.sender import OutboxSender
from bot.core.fleet import Fleet
from bot.core.gateway import Gateway
from bot.core.wakeups import INBOX, Wakeups
from bot.link.local import LocalHost
from bot.link.paths import HostPaths
from connectors.http import Server
from connectors.network import Network
from storage.writer import Database


def assemble(
    config: Config, database: Database, announce: Callable[[str], None], must_reload: asyncio.Event
) -> Gateway:
    network, wakeups = Network(config.environ, fence=database.fence), Wakeups()
    bots = {
        name: Connection(
            name,
            section,
            database=database,
            network=network,
            on_event=partial(wakeups.notify, INBOX),
            announce=announce,
        )
        for name, section in config.all_bots.items()
    }
    local_host = LocalHost(HostPaths(config.state_dir), config.environ)
    return Gateway(
        config=config,
        database=database,
        bots=bots,
        senders={
            name: OutboxSender(bot.connector, keeps_rates=bot.config.rate_limits)
            for name, bot in bots.items()
        },
        hosts=Fleet(local_host, config.max_running if config.has_local_host else None),
        server=cast(Server, bots[WEB].connector) if WEB in bots else None,
        wakeups=wakeups,
        fence=database.fence,
        must_reload=must_reload,
    )
