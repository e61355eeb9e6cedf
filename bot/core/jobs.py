"""Stored jobs: whatever is too slow for a transaction, or is due later.

A job runs again from its start after a crash, so each step that it takes outside must be safe to
repeat. What it returns is committed together with its removal, and so happens exactly once.
`job_runner` runs them, and `job_failures` says what becomes of one that fails.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import ClassVar

from msgspec import Struct

from bot.base.codec import encode
from bot.core.gateway import Gateway
from bot.core.places import Place
from bot.core.registry import tag_of
from bot.core.transaction import Transaction
from bot.core.wakeups import JOBS
from bot.link.messages import Failure
from connectors.errors import TryAgain
from storage import jobs, tables

DELIVERY_DEADLINE = 120.0
RECUR_AFTER = 60.0
"""Seconds after which a recurring job that was given up comes again."""

Completion = Callable[[Transaction], object]


class Job(Struct, frozen=True):
    """A stored job. A subclass gives a `tag`; that and its fields must never be renamed."""

    deadline: ClassVar[float | None] = 180.0
    """Seconds after which `run` counts as hung."""

    async def run(self, gateway: Gateway, key: str) -> Completion:
        """Do the slow part, if there is one. `key` is the same on every attempt.

        Let `TryAgain` or `HostAway` escape, to have the job wait for the end of an outage.
        """
        return self.end

    def end(self, tx: Transaction) -> None:
        pass

    def give_up(self, tx: Transaction, failure: Failure) -> bool:
        """Put things right after the job has failed for good. Return whether its requester knows.

        Unless this returns True, the requester's turn fails, or else the requester gets a notice.
        """
        return False

    @property
    def lane(self) -> str:
        """Jobs wait only for those of the same lane, and of the same bot."""
        return tag_of(type(self))

    def as_row(self, due_at: float = 0) -> tables.Job:
        return tables.Job(kind=tag_of(type(self)), lane=self.lane, body=encode(self), due_at=due_at)


@dataclass(frozen=True, slots=True)
class Requester:
    """Who waits for a job. The job runs within their share, and they are told if it fails."""

    place: Place
    person: str | None = None
    turn: str | None = None
    """A turn that cannot go on without the job."""


def schedule(
    tx: Transaction,
    job: Job,
    by: Requester | None = None,
    *,
    delay: float = 0,
    holds: bool = False,
    key: str | None = None,
) -> None:
    """Store a job, to run after a delay. Time that the machine sleeps is no part of `delay`.

    With `holds`, the requester's later messages wait for the job's end. A job with a `key` can be
    looked up and removed by it.
    """
    row = job.as_row(tx.services.clock.now() + delay)
    row.id = key or row.id
    if by:
        row.bot, row.address = by.place.bot, encode(by.place.address)
        row.person, row.turn_id, row.holds = by.person, by.turn, by.person if holds else None
    tx.db.add(row)
    tx.wake(JOBS)


def schedule_at(tx: Transaction, job: Job, when: float | None) -> None:
    """Have a job run at a Unix time, in place of an equal one that waits. None only cancels."""
    jobs.remove_equal(tx.db, job.as_row())
    if when is not None:
        tx.db.add(job.as_row(when - tx.services.clock.skipped))
        tx.wake(JOBS)


def cancel_for(tx: Transaction, turn: str) -> None:
    """Cancel the jobs that a turn waits for, also those that are running."""
    if jobs.remove_for(tx.db, turn):
        tx.wake(JOBS)


@asynccontextmanager
async def awaiting_delivery() -> AsyncIterator[None]:
    """Mark a job's wait for a post. If that takes long, it is an outage, and not a hang."""
    try:
        async with asyncio.timeout(DELIVERY_DEADLINE):
            yield
    except TimeoutError:
        raise TryAgain("a post is still on its way") from None
