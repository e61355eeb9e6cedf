"""Starts whatever bot.yaml asks for of triggers and events."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from bot.base import retries
from bot.core.transaction import Gateway, Place
from bot.features.triggers import event_sender, launch, watch_poller
from connectors.withheld import Withheld


async def run_triggers(gateway: Gateway) -> None:
    """Runs until cancelled. A part that breaks starts again, and takes nothing with it."""
    _mount(gateway)
    try:
        async with asyncio.TaskGroup() as tasks:
            for doing, loop in _loops(gateway):
                tasks.create_task(retries.for_ever(Exception, doing)(loop))
            await asyncio.Event().wait()
    finally:
        # Callers who wait for a turn get its present state, or the server would wait for them.
        gateway.wakeups.notify_all()


def _mount(gateway: Gateway) -> None:
    if server := gateway.server:
        from bot.features.triggers.api import TurnsApi
        from bot.features.triggers.webhooks import Hooks

        server.mount([*TurnsApi(gateway).routes(), *Hooks(gateway).routes()], guard="own")


def _loops(gateway: Gateway) -> Iterator[tuple[str, Callable[[], Awaitable[None]]]]:
    for name, endpoint in gateway.config.events.items():
        yield (
            f"Sending events to {name}",
            partial(event_sender.post_events, gateway, name, endpoint),
        )
    watched: dict[Place, float] = {}
    for watch in gateway.config.watch.values():
        place = launch.place_of(gateway.config, watch)
        watched[place] = min(watch.poll_every, watched.get(place, watch.poll_every))
    for place, every in watched.items():
        if isinstance(connector := gateway.bots[place.bot].connector, Withheld):
            yield (
                f"Watching {place.chat}",
                partial(watch_poller.poll, gateway, place, connector, every),
            )
