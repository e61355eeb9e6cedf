"""Stored jobs: whatever is too slow for a transaction, or is due later.

A job runs again from its start after a crash, so each step that it takes outside must be safe to
repeat. What it returns is committed together with its removal, and so happens exactly once.
"""

import asyncio
import contextlib
from collections.abc import Callable

from msgspec import Struct

from bot.base import retries
from bot.base.codec import encode
from bot.core.alarm import Alarm
from bot.core.gateway import Gateway
from bot.core.registry import tag_of
from bot.core.transaction import Transaction
from bot.core.wakeups import INBOX, JOBS
from storage import jobs, tables

MAX_AT_ONCE = 64
"""The limit on running jobs. A job that has no slow part runs even beyond it."""
MAX_SLEEP = 60.0

Completion = Callable[[Transaction], object]


class Job(Struct, frozen=True):
    """A stored job. A subclass gives a `tag`; that and its fields must never be renamed."""

    async def run(self, gateway: Gateway, key: str) -> Completion:
        """Do the slow part, if there is one. `key` is the same on every attempt."""
        return self.end

    def end(self, tx: Transaction) -> None:
        pass

    def as_row(self, due_at: float = 0) -> tables.Job:
        return tables.Job(kind=tag_of(type(self)), body=encode(self), due_at=due_at)


def schedule(
    tx: Transaction, job: Job, *, delay: float = 0, holds: tuple[str, str] | None = None
) -> None:
    """Store a job, to run after a delay. Time that the machine sleeps is no part of `delay`.

    `holds` names a bot and a person, whose later messages then wait for the job's end.
    """
    row = job.as_row(tx.services.clock.now() + delay)
    row.bot, row.holds = holds or (None, None)
    tx.db.add(row)
    tx.wake(JOBS)


def schedule_at(tx: Transaction, job: Job, when: float | None) -> None:
    """Have a job run at a Unix time, in place of an equal one that waits. None only cancels."""
    jobs.remove_equal(tx.db, job.as_row())
    if when is not None:
        tx.db.add(job.as_row(when - tx.services.clock.skipped))
        tx.wake(JOBS)


async def run_jobs(gateway: Gateway) -> None:
    running: set[str] = set()
    shapes = gateway.registry.stored_types
    quick = [tag for tag, shape in shapes.items() if getattr(shape, "run", None) is Job.run]

    async def run(row: tables.Job) -> None:
        await retries.for_ever(Exception, f"The job {row.kind}")(_attempt, gateway, row)
        running.discard(row.id)
        gateway.wakeups.notify(JOBS)

    def upcoming(tx: Transaction) -> list[tables.Job]:
        kinds, limit = (None, room) if room > 0 else (quick, 1)
        return jobs.upcoming(tx.db, besides=taken, kinds=kinds, limit=limit)

    with gateway.wakeups.listen(JOBS) as woken, contextlib.closing(Alarm(woken)) as alarm:
        async with asyncio.TaskGroup() as tasks:
            while True:
                woken.clear()
                taken, room = frozenset(running), MAX_AT_ONCE - len(running)
                rows, now = await gateway.transact(upcoming), gateway.clock.now()
                for row in (due := [row for row in rows if row.due_at <= now]):
                    running.add(row.id)
                    tasks.create_task(run(row))
                if len(due) == room > 0:
                    continue  # Now that there is no room, see when a quick job is due.
                alarm.set(next((row.due_at - now for row in rows if row.due_at > now), None))
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(MAX_SLEEP):
                        await woken.wait()


async def _attempt(gateway: Gateway, row: tables.Job) -> None:
    complete = await gateway.registry.load(Job, row.kind, row.body).run(gateway, row.id)

    def end(tx: Transaction) -> None:
        complete(tx)
        jobs.remove(tx.db, row.id)
        if row.holds:
            tx.wake(INBOX)

    await gateway.transact(end)
