"""Makes a spare for a workspace's next session, with its agent already started."""

import asyncio
import logging

from msgspec.structs import replace

from bot.host.drivers.base import Prestarting
from bot.host.sessions.asides import unreported
from bot.host.sessions.launching import traits_of
from bot.host.sessions.preparation import Preparation
from bot.host.sessions.slots import Slots
from bot.host.system.quotas import Quota
from bot.host.turns.clock import CLOCK
from bot.host.turns.turn import Turn
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link

log = logging.getLogger(__name__)

PRESTART_DEADLINE = 10.0
SPARE_DELAY = 3.0
"""Seconds for which a turn has the machine to itself, before the next spare is made."""


class Prestarter:
    def __init__(self, preparation: Preparation, slots: Slots) -> None:
        self._preparation = preparation
        self._slots = slots
        self._tasks: set[asyncio.Task[None]] = set()

    def follow(self, turn: Turn) -> None:
        """Begin on the spare for the session that comes after this turn's."""
        self._tasks.add(task := self._preparation.tasks.create_task(self._prepare(turn)))
        task.add_done_callback(self._tasks.discard)

    async def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _prepare(self, turn: Turn) -> None:
        """Make a checkout for the workspace's next session, and start an agent like this in it."""
        await asyncio.wait([turn.ending], timeout=SPARE_DELAY)
        start, spares = turn.start, self._preparation.checkouts.spares
        spare = Workspace(self._preparation.paths, start.next_session, start.workspace)
        try:
            if await spares.build(spare):
                # The agent must start after each of these.
                if not (start.workspace.copy or start.workspace.setup or start.mcp_servers):
                    await self._prestart(replace(start, turn="", session=spare.session), spare)
                await spares.refresh(spare)
        except Exception as error:
            log.warning("No spare is ready for %s: %r", spare.spec.path, error)

    async def _prestart(self, start: link.Start, spare: Workspace) -> None:
        if spare.session in self._slots or len(self._slots) >= start.patience.max_live:
            return
        turn = Turn(
            replace(start, prompt="", resume=None, resume_at=None, is_fork=False), unreported
        )
        site = await self._preparation.stamping.apply(turn.start, spare, spare.open_for_agent())
        skills = await self._preparation.skills.for_spare(start)
        turn.site = site.under(Quota.of(spare.session, spare.spec)).with_skills(skills)
        turn.paths = self._preparation.paths
        turn.end("done")
        async with self._slots.take(spare.session) as slot, asyncio.timeout(PRESTART_DEADLINE):
            slot.idle_since = CLOCK.now()
            await self._preparation.open_remote(turn, spare)
            runner = await self._preparation.runner_for(turn, slot, traits_of(start.agent))
            async with self._preparation.checkouts.spares.holding(spare, runner.close) as is_there:
                if is_there and isinstance(runner, Prestarting):
                    await runner.prestart(turn)
