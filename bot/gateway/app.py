"""Wires the gateway together."""

import asyncio
import contextlib
import logging
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from bot.base import state
from bot.config.load import load_again, warnings
from bot.config.model import WEB, Config
from bot.config.source import ConfigError
from bot.core import alerts, member_lists, receipts
from bot.core.connection import Connection
from bot.core.crashes import note_crash
from bot.core.delivery.sender import OutboxSender
from bot.core.extensions import Extensions
from bot.core.fleet import Fleet
from bot.core.jobs import run_jobs
from bot.core.transaction import Gateway, Transaction
from bot.features.backups import restore
from bot.features.backups.restore_cleanup import withdraw_waiting
from bot.features.catch_up.follower import Follower
from bot.features.monitoring.connectivity import last_words, run_alerts
from bot.features.retention.sweep import run_retention
from bot.features.schedules.timer import run_schedules
from bot.features.triggers.feature import run_triggers
from bot.gateway import agent_renames
from bot.gateway.bot_identities import Identities
from bot.gateway.control import serve_control
from bot.gateway.leader_election import first_of, terms
from bot.gateway.shutdown import Shutdown, finish_calls, finish_turns, wrap_up
from bot.gateway.sleep_detection import run_waking, set_clock
from bot.link.local import LocalHost
from bot.link.paths import HostPaths
from bot.router import pairing
from bot.router.inbound import run_router
from bot.router.session_groups import run_archiving
from bot.sessions.reports import Reports, wake_host
from connectors.network import Network
from storage import marks, outbox, rules
from storage.errors import StorageError
from storage.writer import Database

if TYPE_CHECKING:
    from bot.features.cluster.remotes import Remotes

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
    """Until the end, or the loss of the database. Returns the latest configuration."""
    before, is_first = config, True
    while not shutdown.is_ordered:
        gateway = _assemble(config, database, announce, must_reload)
        serving = asyncio.create_task(_serve(gateway, shutdown, announce, is_first=is_first))
        if not await first_of(serving, database.lost):
            if config.database:
                announce("The connection to the database is lost, so this gateway no longer leads.")
            return config
        is_first = False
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


async def _serve(
    gateway: Gateway, shutdown: Shutdown, announce: Callable[[str], None], *, is_first: bool
) -> Config | None:
    """Returns the configuration to start again with, if a change is what ended it."""
    if gateway.config.web:
        from bot.features.console.routes import mount

        mount(gateway)
    async with contextlib.AsyncExitStack() as stack:
        for bot in gateway.bots.values():
            stack.push_async_callback(bot.connector.aclose)
        await (identities := Identities(gateway)).establish()
        await gateway.transact(agent_renames.follow)
        await gateway.transact(_resume_sending)
        remotes = await _remotes(gateway) if gateway.config.link else None
        await gateway.transact(partial(_pick_up, is_first=is_first))
        async with asyncio.TaskGroup() as tasks:
            connected = tasks.create_task(_connect(gateway, identities))
            changed = tasks.create_task(_changed(gateway))
            identified = tasks.create_task(identities.has_news.wait())
            senders = (x for name, x in gateway.senders.items() if name not in identities.in_doubt)
            loops = (
                *(run_retention(gateway), run_jobs(gateway), run_archiving(gateway)),
                serve_control(gateway.config.state_dir, gateway),
                *(
                    run_triggers(gateway),
                    run_schedules(gateway),
                    run_alerts(gateway),
                    run_waking(gateway),
                ),
                gateway.plugins.run(gateway),
                gateway.hosts.local.run(Reports(gateway, gateway.hosts.local.name)),
                *([remotes.run()] if remotes else []),
                *(sender.run(receipts.recorder(gateway)) for sender in senders),
            )
            routing = tasks.create_task(_route(gateway))
            running = [connected, changed, identified, routing, *map(tasks.create_task, loops)]
            any_end: list[asyncio.Future[Any]] = [shutdown.scope, connected, changed, identified]
            await asyncio.wait(any_end, return_when=asyncio.FIRST_COMPLETED)
            if not shutdown.is_ordered:
                await finish_calls(gateway, shutdown)
            if not shutdown.is_ordered:
                await wrap_up(gateway, "gateway")
            if shutdown.is_ordered:  # Perhaps only since a moment ago.
                if (scope := shutdown.scope.result()) == "everything":
                    await asyncio.gather(
                        finish_turns(gateway, shutdown, announce), finish_calls(gateway, shutdown)
                    )
                    if restore.is_staged(gateway.config.state_dir):
                        routing.cancel()  # What stays in the inbox is carried over.
                        await gateway.transact(withdraw_waiting)
                await wrap_up(gateway, scope)
            new = (
                changed.result()
                if changed.done()
                else gateway.config
                if identified.done()
                else None
            )
            for task in running:
                task.cancel()
    return None if shutdown.is_ordered else new


async def _remotes(gateway: Gateway) -> "Remotes":
    from bot.features.cluster.remotes import Remotes  # It needs the `cluster` extra.

    remotes = Remotes(gateway)
    await gateway.transact(remotes.pick_up)
    return remotes


def _assemble(
    config: Config, database: Database, announce: Callable[[str], None], must_reload: asyncio.Event
) -> Gateway:
    network, has_events = Network(config.environ, fence=database.fence), asyncio.Event()
    bots = {
        name: Connection(
            name,
            section,
            database=database,
            network=network,
            on_event=has_events.set,
            announce=announce,
        )
        for name, section in config.all_bots.items()
    }
    senders = {
        name: OutboxSender(bot.connector, keeps_rates=bot.config.rate_limits)
        for name, bot in bots.items()
    }
    return Gateway(
        config=config,
        database=database,
        hosts=Fleet(
            LocalHost(HostPaths(config.state_dir), config.environ),
            config.max_running if config.has_local_host else None,
        ),
        bots=bots,
        senders=senders,
        has_events=has_events,
        must_reload=must_reload,
        plugins=_plugins_of(config),
    )


def _plugins_of(config: Config) -> Extensions:
    if not config.plugins:
        return Extensions()
    from bot.features.plugins.manager import Plugins

    return Plugins(config)


def _resume_sending(tx: Transaction) -> None:
    """Before any card is drawn again, since the last run may have died in the middle of a send."""
    for row in outbox.unsettled(tx.db):
        if sender := tx.gateway.senders.get(row.bot):
            tx.then(sender.offer, row, may_be_sent=True)


def _pick_up(tx: Transaction, *, is_first: bool) -> None:
    """Carry on where the last run left off."""
    set_clock(tx)
    rules.follow_renames(tx.db, {n: str(w.path) for n, w in tx.config.workspaces.items()})
    pairing.offer_codes(tx)
    alerts.review(tx)
    tx.gateway.plugins.pick_up(tx)
    if is_first and marks.get(tx.db, marks.RUNNING):
        note_crash(tx, "gateway_crashed", state.gateway_log(tx.config.state_dir))
    marks.put(tx.db, marks.RUNNING, 1)
    wake_host(tx)


async def _connect(gateway: Gateway, identities: Identities) -> None:
    async with asyncio.TaskGroup() as tasks:
        for bot in gateway.bots.values():
            follow = Follower(gateway, bot).follow if bot.has_backlog else None
            tasks.create_task(bot.run(identities.confirm, follow))
    await gateway.transact(last_words)


async def _changed(gateway: Gateway) -> Config:
    while True:
        await gateway.must_reload.wait()
        gateway.must_reload.clear()
        try:
            config = await asyncio.to_thread(load_again, gateway.config)
        except ConfigError as error:
            log.error("The old configuration stays, because the new one is wrong:\n%s", error)
            continue
        for warning in warnings(config):
            log.warning("%s", warning)
        return config


async def _route(gateway: Gateway) -> None:
    """The rosters are read first, or their people's first messages would be a stranger's."""
    await member_lists.refresh_all(gateway)
    await gateway.plugins.until_loaded()  # Or their commands would be unknown.
    if web := gateway.bots.get(WEB):
        await web.has_tried.wait()  # Or `/console` would have no address to link to.
    await asyncio.gather(run_router(gateway), member_lists.keep_fresh(gateway))
