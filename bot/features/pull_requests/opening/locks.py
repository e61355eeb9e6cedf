"""Keeps a session's turns and other requests off its checkout while that is being published."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary

from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.transaction import Transaction
from bot.sessions import card, queue
from storage import turns
from storage.tables import Turn


class _Locks(WeakValueDictionary[str, asyncio.Lock]):
    """A lock for each session that someone holds or waits for."""


@asynccontextmanager
async def alone_in(gateway: Gateway, session: str) -> AsyncIterator[None]:
    """Wait for others to leave the block. No new turn of the session starts during it."""
    async with gateway.state(_Locks).setdefault(session, asyncio.Lock()):
        yield


def hold_turn(tx: Transaction, turn: Turn) -> bool:
    lock = tx.services.state(_Locks).get(turn.session_id)
    if not (lock and lock.locked() and turns.move(tx.db, turn, "preparing")):
        return False
    schedule(tx, ReleaseTurn(turn.session_id, turn.id), card.requester_of(tx, turn))
    return True


class ReleaseTurn(Job, frozen=True, tag="pull_request_release"):
    session: str
    turn: str

    deadline = None  # Each step of the lock's holder has its own.

    async def run(self, gateway: Gateway, key: str) -> Completion:
        async with alone_in(gateway, self.session):
            return self.end

    def end(self, tx: Transaction) -> None:
        queue.release(tx, [self.turn])
