"""Stored jobs: whatever is too slow for a transaction, or is due later.

A job runs again from its start after a crash, so each step that it takes outside must be safe to
repeat. What it returns is committed together with its removal, and so happens exactly once.
"""

import asyncio
import contextlib
from collections.abc import Callable
from typing import ClassVar, TypeVar

from msgspec import Struct

from bot.base import retries
from bot.base.codec import decode, encode
from bot.core.transaction import Gateway, Transaction
from storage import jobs, tables

MAX_AT_ONCE = 64
MAX_SLEEP = 60.0

Completion = Callable[[Transaction], object]


class Job(Struct, frozen=True):
    kind: ClassVar[str]

    async def run(self, gateway: Gateway, key: str) -> Completion:
        """Do the slow part; a mere timer has none. `key` is the same on every attempt."""
        return self.end

    def end(self, tx: Transaction) -> None:
        pass


JobT = TypeVar("JobT", bound=type[Job])

_KINDS: dict[str, type[Job]] = {}


def job(kind: str) -> Callable[[JobT], JobT]:
    """Name a job. The name and the fields are stored, so they stay as they are."""

    def register(shape: JobT) -> JobT:
        shape.kind = kind
        _KINDS[kind] = shape
        return shape

    return register


def schedule(
    tx: Transaction, what: Job, *, delay: float = 0, holds: tuple[str, str] | None = None
) -> None:
    """`holds` names a bot and a person, whose later messages then wait for the job's end.

    Time that the machine sleeps is no part of `delay`.
    """
    row = tables.Job(kind=what.kind, body=encode(what), due_at=tx.gateway.clock.now() + delay)
    row.bot, row.holds = holds or (None, None)
    tx.db.add(row)
    tx.then(tx.gateway.has_jobs.set)


async def run_jobs(gateway: Gateway) -> None:
    running: set[str] = set()

    async def run(row: tables.Job) -> None:
        await retries.for_ever(Exception, f"The job {row.kind}")(_attempt, gateway, row)
        running.discard(row.id)
        gateway.has_jobs.set()

    def upcoming(tx: Transaction) -> list[tables.Job]:
        return jobs.upcoming(tx.db, besides=taken, limit=MAX_AT_ONCE - len(taken))

    async with asyncio.TaskGroup() as tasks:
        while True:
            gateway.has_jobs.clear()
            taken, sleep = frozenset(running), MAX_SLEEP
            for row in await gateway.transact(upcoming):
                if (wait := row.due_at - gateway.clock.now()) > 0:
                    sleep = min(sleep, wait)
                    break
                running.add(row.id)
                tasks.create_task(run(row))
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(sleep):
                    await gateway.has_jobs.wait()


async def _attempt(gateway: Gateway, row: tables.Job) -> None:
    ending = await decode(row.body, _KINDS[row.kind]).run(gateway, row.id)

    def end(tx: Transaction) -> None:
        ending(tx)
        jobs.remove(tx.db, row.id)
        if row.holds:
            tx.then(gateway.has_events.set)

    await gateway.transact(end)
