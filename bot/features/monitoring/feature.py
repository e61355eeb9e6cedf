"""What monitoring adds to the gateway."""

import asyncio
from functools import partial

from bot.core import alerts
from bot.core.feature import Feature
from bot.core.gateway import Gateway
from bot.core.supervision import supervise
from bot.features.monitoring import agent_health, commands, connectivity, database_loss, overload
from bot.sessions import hooks

REVIEW_EVERY = 30.0


async def _review_alerts(gateway: Gateway) -> None:
    while True:
        await asyncio.sleep(REVIEW_EVERY)
        await gateway.transact(alerts.review)


async def _watch(gateway: Gateway) -> None:
    watchers = (
        overload.watch_load,
        connectivity.watch_links,
        database_loss.remember_owners,
        database_loss.watch_database,
        _review_alerts,
    )
    async with asyncio.TaskGroup() as tasks:
        for watch in watchers:
            tasks.create_task(supervise(gateway, "Watching for trouble", partial(watch, gateway)))


FEATURE = Feature(
    commands=(commands.show_alerts,),
    buttons=(commands.mute, commands.suspend, commands.halt),
    listeners=(
        hooks.TURN_ENDED.listen(agent_health.note_ending),
        hooks.BLOCKS_TURN.listen(overload.lacks_memory),
    ),
    tasks=(_watch,),
)
