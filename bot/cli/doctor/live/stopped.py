"""A check while no gateway runs.

It takes the gateway's lock and database, but only connects the one bot. So what people send
meanwhile is stored before it is acknowledged, as always, and the next start handles it.
"""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack, aclosing
from typing import Any

from bot.base import state
from bot.base.deadlines import within
from bot.config.model import Config
from bot.core.backlog_gap import Gap
from bot.core.gateway import Gateway
from bot.features.live_check.messages import CheckLive, Invalid, Progress
from bot.features.live_check.runner import run_check
from bot.gateway.assembly import assemble
from bot.gateway.bot_identities import Identities
from bot.gateway.leader_election import terms
from bot.gateway.shutdown import Shutdown
from storage.errors import StorageError

ELECTION_DEADLINE = 10.0
"""Seconds to become the leader, where gateways on several machines share the database."""


async def check(
    config: Config,
    request: CheckLive,
    tell: Callable[[Progress], None],
    interruption: asyncio.Future[Any],
    announce: Callable[[str], None],
) -> None:
    async with AsyncExitStack() as stack:
        try:
            stack.enter_context(state.hold(config.state_dir))
            leading = await stack.enter_async_context(aclosing(terms(config, Shutdown(), announce)))
            database = await within(ELECTION_DEADLINE if config.database else None, anext(leading))
        except (state.StateError, StorageError) as error:
            tell(Invalid(f"The check cannot store what arrives meanwhile: {error}"))
            return
        except TimeoutError:
            tell(Invalid("Another machine's gateway leads. Run the check on that machine."))
            return
        gateway = assemble(config, database, lambda _: None, asyncio.Event())
        for bot in gateway.bots.values():
            stack.push_async_callback(bot.connector.aclose)
        await _connected(gateway, request, tell, interruption)


async def _connected(
    gateway: Gateway,
    request: CheckLive,
    tell: Callable[[Progress], None],
    interruption: asyncio.Future[Any],
) -> None:
    await (identities := Identities(gateway)).establish()
    bot = gateway.bots[request.bot]
    async with asyncio.TaskGroup() as tasks:
        listening = tasks.create_task(
            bot.run(identities.confirm, _leave_open if bot.has_backlog else None)
        )
        await run_check(gateway, request, tell, interruption)
        listening.cancel()


async def _leave_open(gap: Gap) -> None:
    """Catch up on nothing, so that new events keep their place behind the missed ones."""
