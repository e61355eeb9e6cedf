"""One run of the gateway: all of its tasks, from the start to a shutdown or a reload."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

from bot.config.model import Config
from bot.core import alerts, receipts
from bot.core.gateway import Gateway
from bot.core.hooks import BACKLOG_READER, RESTORE_COMING
from bot.core.job_runner import run_jobs
from bot.core.transaction import Transaction
from bot.features.backups import restore
from bot.gateway import startup
from bot.gateway.bot_identities import Identities
from bot.gateway.control import serve_control
from bot.gateway.recent_calls import RecentCalls
from bot.gateway.reloading import reloaded
from bot.gateway.shutdown import Shutdown, drain_features, finish_turns, wrap_up
from bot.gateway.sleep_detection import detect_sleep
from bot.router.inbound import run_router


async def serve(
    gateway: Gateway, shutdown: Shutdown, announce: Callable[[str], None], *, is_first: bool
) -> Config | None:
    """Run the gateway once. Returns the configuration to restart with, if a change ended it."""
    async with contextlib.AsyncExitStack() as stack:
        for bot in gateway.bots.values():
            stack.push_async_callback(bot.connector.aclose)
        await (identities := Identities(gateway)).establish()
        await (recent_calls := RecentCalls(gateway)).load()
        features = await startup.start(gateway, is_first=is_first)
        async with asyncio.TaskGroup() as tasks:
            connected = tasks.create_task(_connect(gateway, identities))
            changed = tasks.create_task(_changed(gateway))
            identified = tasks.create_task(identities.has_news.wait())
            routing = tasks.create_task(run_router(gateway))
            senders = gateway.senders.keys() - identities.in_doubt
            loops = (
                run_jobs(gateway),
                detect_sleep(gateway),
                recent_calls.keep_saving(),
                *([gateway.server.run()] if gateway.server else []),
                serve_control(gateway.config.state_dir, gateway),
                *(task(gateway) for feature in features for task in feature.tasks),
                *(gateway.senders[name].run(receipts.recorder(gateway)) for name in senders),
            )
            running = [connected, changed, identified, routing, *map(tasks.create_task, loops)]
            any_end: list[asyncio.Future[Any]] = [shutdown.scope, connected, changed, identified]
            await asyncio.wait(any_end, return_when=asyncio.FIRST_COMPLETED)
            await _wind_down(gateway, shutdown, announce, routing)
            same = gateway.config if identified.done() else None
            new = changed.result() if changed.done() else same
            for task in running:
                task.cancel()
        await recent_calls.save()
    return None if shutdown.is_ordered else new


async def _wind_down(
    gateway: Gateway,
    shutdown: Shutdown,
    announce: Callable[[str], None],
    routing: asyncio.Task[None],
) -> None:
    if not shutdown.is_ordered:
        await drain_features(gateway, shutdown)
    if not shutdown.is_ordered:
        await wrap_up(gateway, "gateway")
    if not shutdown.is_ordered:  # Asked anew each time, since an order may have come meanwhile.
        return
    if (scope := shutdown.scope.result()) == "everything":
        turns_end = finish_turns(gateway, shutdown, announce)
        await asyncio.gather(turns_end, drain_features(gateway, shutdown))
        if restore.is_staged(gateway.config.state_dir):
            routing.cancel()  # What stays in the inbox is carried over.
            await gateway.transact(_before_restore)
    await wrap_up(gateway, scope)


def _before_restore(tx: Transaction) -> None:
    for listener in tx.registry.listeners(RESTORE_COMING):
        listener(tx)


async def _connect(gateway: Gateway, identities: Identities) -> None:
    """Connect every bot. Returns once all are refused, which ends the gateway."""
    readers = gateway.registry.listeners(BACKLOG_READER)
    async with asyncio.TaskGroup() as tasks:
        for bot in gateway.bots.values():
            follow = readers[0](gateway, bot) if readers and bot.has_backlog else None
            tasks.create_task(bot.run(identities.confirm, follow))
    await gateway.transact(_report_refusals)


def _report_refusals(tx: Transaction) -> None:
    for name, bot in tx.bots.items():
        alerts.raise_alert(tx, "connector_down", name, details=bot.problem)


async def _changed(gateway: Gateway) -> Config:
    while True:
        await gateway.must_reload.wait()
        if config := await reloaded(gateway.config, gateway.must_reload):
            return config
