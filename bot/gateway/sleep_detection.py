"""Notices that the machine has slept, or that its clock was set."""

import asyncio
import logging

from bot.base.clock import TICK
from bot.core.transaction import Gateway, Transaction
from storage import marks

log = logging.getLogger(__name__)


def set_clock(tx: Transaction) -> None:
    """Stored jobs are due by this clock, so it goes on from where the last run left it."""
    tx.gateway.clock.skipped = marks.get(tx.db, marks.SKIPPED) or 0


async def run_waking(gateway: Gateway) -> None:
    clock, has_leapt = gateway.clock, asyncio.Event()

    async def tick() -> None:
        leaps = 0
        while True:
            clock.now()
            if leaps != (leaps := clock.leaps):
                log.warning("The machine has slept, or its clock was set. The bots reconnect.")
                # Its socket may be dead without knowing it, and then it would hear nothing.
                for bot in gateway.bots.values():
                    bot.reconnect()
                gateway.has_schedules.set()
                has_leapt.set()
            await asyncio.sleep(TICK)

    async def store() -> None:
        """Apart from the ticks, which must not wait for a failing database."""
        while await has_leapt.wait():
            has_leapt.clear()
            await gateway.transact(lambda tx: marks.put(tx.db, marks.SKIPPED, clock.skipped))

    await asyncio.gather(tick(), store())
