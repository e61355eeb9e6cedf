"""Starts whatever bot.yaml asks for of triggers and events."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from bot.base import retries
from bot.core.transaction import Hub, Place
from bot.features.triggers import event_sender, launch, watch_poller
from connectors.withheld import Withheld


async def run_triggers(hub: Hub) -> None:
    """Runs until cancelled. A part that breaks starts again, and takes nothing with it."""
    _mount(hub)
    try:
        async with asyncio.TaskGroup() as tasks:
            for doing, loop in _loops(hub):
                tasks.create_task(retries.for_ever(Exception, doing)(loop))
            await asyncio.Event().wait()
    finally:
        # Callers who wait for a turn get its present state, or the server would wait for them.
        hub.bells.ring_all()


def _mount(hub: Hub) -> None:
    if server := hub.server:
        from bot.features.triggers.api import TurnsApi
        from bot.features.triggers.webhooks import Hooks

        server.mount([*TurnsApi(hub).routes(), *Hooks(hub).routes()], guard="own")


def _loops(hub: Hub) -> Iterator[tuple[str, Callable[[], Awaitable[None]]]]:
    for name, endpoint in hub.config.events.items():
        yield f"Sending events to {name}", partial(event_sender.post_events, hub, name, endpoint)
    watched: dict[Place, float] = {}
    for watch in hub.config.watch.values():
        place = launch.place_of(hub.config, watch)
        watched[place] = min(watch.poll_every, watched.get(place, watch.poll_every))
    for place, every in watched.items():
        if isinstance(connector := hub.bots[place.bot].connector, Withheld):
            yield f"Watching {place.chat}", partial(watch_poller.poll, hub, place, connector, every)
