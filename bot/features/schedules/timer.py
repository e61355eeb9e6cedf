"""Wakes when a schedule is due. The table says what is due; APScheduler only rings."""

import asyncio
import contextlib
import logging
from datetime import UTC, datetime
from typing import Any

from bot.base import retries
from bot.core.transaction import Gateway, Transaction
from bot.features.schedules import changes, declared, runs
from storage import schedules

BATCH = 16
MAX_SLEEP = 15.0
"""A timer notices neither a jump of the wall clock nor a laptop's sleep, so we look this often."""


async def run_schedules(gateway: Gateway) -> None:
    await retries.for_ever(Exception, "Keeping the schedules")(_keep, gateway)


async def _keep(gateway: Gateway) -> None:
    await gateway.transact(declared.apply)
    with contextlib.closing(_Alarm(gateway.has_schedules)) as alarm:
        while True:
            gateway.has_schedules.clear()
            due, may_come_back = await gateway.transact(_fire)
            alarm.set(due)
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(MAX_SLEEP if due or may_come_back else None):
                    await gateway.has_schedules.wait()


def _fire(tx: Transaction) -> tuple[float | None, bool]:
    for schedule in schedules.to_look_at(tx.db, tx.now, limit=BATCH):
        is_sound = False
        with tx.contained(f"The schedule {schedule.id}"):
            runs.look_at(tx, schedule)
            is_sound = True
        if not is_sound:
            with tx.contained(f"Pausing the schedule {schedule.id}"):
                changes.halt(tx, schedule, "broken")
            # Even if nobody could be told, it must not be due again at once.
            schedule.paused_for = "broken"
            changes.set_due(tx, schedule, None)
    return schedules.earliest(tx.db)


class _Alarm:
    def __init__(self, bell: asyncio.Event) -> None:
        self._bell = bell
        self._scheduler: Any = None

    def set(self, due: float | None) -> None:
        if self._scheduler:
            self._scheduler.remove_all_jobs()
        if due is not None:
            self._scheduler = self._scheduler or _start_scheduler()
            at = datetime.fromtimestamp(due, UTC)
            # By default it drops a job that is a second late.
            self._scheduler.add_job(self._ring, "date", run_date=at, misfire_grace_time=None)

    def close(self) -> None:
        if self._scheduler:
            self._scheduler.shutdown(wait=False)

    async def _ring(self) -> None:
        self._bell.set()


def _start_scheduler() -> Any:
    from apscheduler.schedulers.asyncio import AsyncIOScheduler  # Most bots never need it.

    logging.getLogger("apscheduler").setLevel(logging.WARNING)
    scheduler = AsyncIOScheduler(timezone=UTC)
    scheduler.start()
    return scheduler
