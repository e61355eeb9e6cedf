"""What a host keeps of one session between its turns."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from bot.host.bridges.configured.pool import ServerPool
from bot.host.credentials.model_access import ModelAccess
from bot.host.drivers.base import Launch, Runner
from bot.host.sessions.retries import Retries
from bot.host.turns.background import BackgroundCommands
from bot.host.turns.turn import Turn
from bot.link import messages as link


@dataclass(slots=True)
class Slot:
    """One session's place on this host."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    retries: Retries = field(default_factory=Retries)
    background: BackgroundCommands = field(default_factory=BackgroundCommands)
    model_access: ModelAccess = field(default_factory=ModelAccess)
    pool: ServerPool = field(default_factory=ServerPool)
    runner: Runner | None = None
    launch: Launch | None = None
    turn: Turn | None = None
    """The running turn, or else the last."""
    idle_since: float | None = None
    wanted_by: int = 0
    """How many tasks wait for the lock."""

    def make_way(self) -> None:
        """End a parked turn's agent if something else needs the session."""
        if self.wanted_by and self.turn and self.turn.parking.is_parked:
            self.turn.end("interrupted")

    async def close_runner(self, cause: link.Cause = "agent_ended") -> None:
        await self.close_agent(cause)
        await self.pool.close()

    async def close_agent(self, cause: link.Cause) -> None:
        """End the agent, and leave the MCP servers of bot.yaml running for the next."""
        runner, launch, self.runner, self.launch = self.runner, self.launch, None, None
        await self.background.end_all(cause)
        if runner:
            await runner.close()
        if launch and launch.tools:
            await launch.tools.bridge.close()

    async def wake(self, launch: Launch) -> None:
        """Ask for a turn, unless we have ended this agent, whose commands then die and wake it."""
        # Behind the lock, so that the end of the turn before is reported first.
        async with self.lock:
            if launch is self.launch and (turn := self.background.latest or self.turn):
                await turn.report(link.Woke())


class Slots(dict[str, Slot]):
    """The slots of a host, by session."""

    @contextlib.asynccontextmanager
    async def take(self, session: str) -> AsyncIterator[Slot]:
        """Lock the session's slot. If it was given up while we waited, lock the new one."""
        while True:
            slot = self.setdefault(session, Slot())
            slot.wanted_by += 1
            try:
                slot.make_way()
                await slot.lock.acquire()
            finally:
                slot.wanted_by -= 1
            try:
                if self.get(session) is slot:
                    yield slot
                    return
            finally:
                slot.lock.release()
