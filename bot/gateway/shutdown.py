"""Graceful shutdown: waiting for turns, draining features and sending what is stored."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Literal

from bot.core.gateway import Gateway
from bot.core.hooks import ABORT, DRAIN
from storage import turns

Scope = Literal["everything", "gateway"]

WRAP_UP: dict[Scope, float] = {"everything": 15.0, "gateway": 2.0}
"""Seconds for ending the agents and sending what is stored. The rest is sent at the next start."""
LOOK_EVERY = 0.1


class Shutdown:
    """A request to shut down. The first one sets the scope, and a later one only hurries it."""

    def __init__(self) -> None:
        self.scope: asyncio.Future[Scope] = asyncio.get_running_loop().create_future()
        self.is_hurried = False

    @property
    def is_ordered(self) -> bool:
        return self.scope.done()

    def order(self, scope: Scope, *, now: bool = False) -> None:
        self.is_hurried |= now or self.is_ordered
        if not self.is_ordered:
            self.scope.set_result(scope)


async def finish_turns(
    gateway: Gateway, shutdown: Shutdown, announce: Callable[[str], None]
) -> None:
    """Start no more turns, and wait for those that run. Events are still handled, or none could be
    approved or stopped.
    """
    gateway.stopping.set()
    grace, is_announced = gateway.config.shutdown_grace, False
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(grace):
            while not shutdown.is_hurried and (count := await _count_active(gateway)):
                if not is_announced:
                    announce(
                        f"Stopping: waiting up to {grace:g} s for {count} running "
                        f"turn{'s' * (count > 1)}. Ctrl-C again interrupts."
                    )
                is_announced = True
                await asyncio.sleep(LOOK_EVERY)


async def drain_features(gateway: Gateway, shutdown: Shutdown) -> None:
    """Wait for the work that would end with the gateway, at a reload as at a shutdown."""

    def must_go() -> bool:
        return shutdown.is_hurried or (shutdown.is_ordered and shutdown.scope.result() == "gateway")

    drains = gateway.registry.listeners(DRAIN)
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(gateway.config.shutdown_grace):
            while [drain for drain in drains if not drain()] and not must_go():  # noqa: ASYNC110
                await asyncio.sleep(LOOK_EVERY)


async def wrap_up(gateway: Gateway, scope: Scope) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(WRAP_UP[scope]):
            for abort in gateway.registry.listeners(ABORT):
                await abort()
            if scope == "everything":
                await gateway.hosts.local.stop()
            for sender in gateway.senders.values():
                await sender.drain()


async def _count_active(gateway: Gateway) -> int:
    return await gateway.transact(lambda tx: turns.count_active(tx.db, gateway.hosts.local.name))
