"""Wakes the job runner, through APScheduler, when the next stored job is due."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta
from typing import Any


class Alarm:
    def __init__(self, woken: asyncio.Event) -> None:
        self._woken = woken
        self._scheduler: Any = None

    def set(self, seconds: float | None) -> None:
        if self._scheduler:
            self._scheduler.remove_all_jobs()
        if seconds is not None:
            self._scheduler = self._scheduler or _start_scheduler()
            at = datetime.now(UTC) + timedelta(seconds=seconds)
            # By default it drops a job that is a second late.
            self._scheduler.add_job(self._ring, "date", run_date=at, misfire_grace_time=None)

    def close(self) -> None:
        if self._scheduler:
            self._scheduler.shutdown(wait=False)

    async def _ring(self) -> None:
        self._woken.set()


def _start_scheduler() -> Any:
    from apscheduler.schedulers.asyncio import AsyncIOScheduler  # An idle bot never needs it.

    logging.getLogger("apscheduler").setLevel(logging.WARNING)
    scheduler = AsyncIOScheduler(timezone=UTC)
    scheduler.start()
    return scheduler
