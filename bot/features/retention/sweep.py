"""The sweep: the database's tables, and then the files on each host."""

import asyncio
import logging
import time
from collections.abc import Iterator
from functools import partial

from bot.base.codec import decode
from bot.core import large_files
from bot.core.delivery.pending_message import Content
from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.link.peer import Peer
from connectors.base import ExpiringStore
from storage import retention
from storage.tables import Outbound, new_id

log = logging.getLogger(__name__)

FIRST_AFTER, EVERY = 300.0, 3600.0
PAUSE = 0.02
"""Seconds between batches, so that other writers get their turn."""
HOST_DEADLINE = 150.0


async def run_retention(gateway: Gateway) -> None:
    await asyncio.sleep(FIRST_AFTER)
    while True:
        try:
            await _sweep(gateway, time.time())
        except Exception:
            log.exception("Sweeping broke, and is tried again in an hour")
        await asyncio.sleep(EVERY)


async def _sweep(gateway: Gateway, now: float) -> None:
    for step in _steps(gateway, now):
        after: int | None = 0
        while after is not None:
            after = await gateway.transact(partial(_take, step, after))
            await asyncio.sleep(PAUSE)
    for host in gateway.hosts:
        try:
            if not host.is_away:  # None is started for this.
                await _sweep_host(gateway, host, now)
        except link.Failed as error:
            log.warning("The files of the host %s were not swept: %s", host.name, error)


def _steps(gateway: Gateway, now: float) -> Iterator[retention.SweepStep]:
    kept = gateway.config.retention

    def is_needed(row: Outbound) -> bool:
        card = decode(row.content, Content).card
        return bool(card and card.buttons) and row.created_at >= now - kept.history

    yield retention.events(now - kept.events)
    yield retention.talk(now - kept.events)
    yield from retention.of_ended_turns(now - kept.events)
    yield retention.workflow_receipts(now - kept.events)
    yield retention.replies(now - kept.replies, is_needed=is_needed)
    yield lambda db, _: 0 if large_files.remove_spent_piece(db, before=now - EVERY) else None
    yield from retention.history(now - kept.history)
    for bot in gateway.bots.values():
        if isinstance(bot.connector, ExpiringStore):
            for prefix, kind in bot.connector.expiring_collections.items():
                yield retention.documents(bot.store.owner, prefix, now - getattr(kept, kind))


def _take(step: retention.SweepStep, after: int, tx: Transaction) -> int | None:
    return step(tx.db, after)


async def _sweep_host(gateway: Gateway, host: Peer, now: float) -> None:
    kept = gateway.config.retention

    def is_over(session: str, tx: Transaction) -> bool:
        return retention.is_session_over(tx.db, session, since=now - kept.homes)

    sweep = link.Sweep(kept.uploads, kept.homes, kept.kept_files, kept.checkpoints)
    for session in await host.request(new_id(), sweep, list[str], HOST_DEADLINE):
        if await gateway.transact(partial(is_over, session)):
            await host.request(new_id(), link.RemoveHome(session), None, HOST_DEADLINE)
