"""Gets each turn its skills, and asks the gateway for those that this host lacks.

The gateway answers with the skills, and then repeats the turn's `Start`. It also repeats that after
each reconnection, so a request whose answer was lost is simply made again.
"""

import asyncio
import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from bot.host.skills.store import Lacking, SkillStore
from bot.host.system.skill_set import SkillSet
from bot.host.turns.turn import Turn
from bot.link import messages as link
from bot.link.skills import PutSkill, SkillsWanted

MAX_REQUESTS = 20
"""For one turn. Each reconnection may take one."""

T = TypeVar("T")


class SkillSupply:
    def __init__(self, folder: Path) -> None:
        self._store = SkillStore(folder)
        self._using_store = asyncio.Lock()
        self._fetching = asyncio.Lock()
        """Turns that start together would otherwise all be sent the same skills."""
        self._inboxes: dict[str, asyncio.Queue[PutSkill | link.Start]] = {}

    async def provide(self, turn: Turn) -> SkillSet | None:
        """A turn's skills, once all of them are here. Raises `Failed`."""
        try:
            try:
                return await self._open(turn.start)
            except Lacking:
                return await self._fetch(turn)
        except (OSError, ValueError) as error:
            raise link.Failed("skills_unavailable", output=str(error)) from error

    async def for_spare(self, start: link.Start) -> SkillSet | None:
        """The skills of an agent that starts ahead of its first turn, and cannot ask for any."""
        with contextlib.suppress(Lacking):
            return await self._open(start)
        return None

    async def of_latest_turn(self, session: str) -> SkillSet | None:
        return await self._use(lambda: self._store.reopen(session))

    def receive(self, command: PutSkill | link.Start) -> None:
        if inbox := self._inboxes.get(command.turn):
            inbox.put_nowait(command)

    async def sweep(self, unused_after: float) -> None:
        await self._use(lambda: self._store.sweep(unused_after))

    async def _open(self, start: link.Start) -> SkillSet | None:
        if start.skills:
            return await self._use(lambda: self._store.open(start.session, start.skills))
        self._store.forget(start.session)
        return None

    async def _fetch(self, turn: Turn) -> SkillSet | None:
        async with self._fetching:
            for _ in range(MAX_REQUESTS):
                try:
                    return await self._open(turn.start)
                except Lacking as lacking:
                    await self._request(turn, lacking.digests)
        raise link.Failed("skills_unavailable", output="The gateway did not send them.")

    async def _request(self, turn: Turn, digests: tuple[str, ...]) -> None:
        inbox = self._inboxes[turn.start.turn] = asyncio.Queue()
        try:
            await turn.report(SkillsWanted(digests))
            while isinstance(answer := await inbox.get(), PutSkill):
                await self._keep(answer)
        finally:
            del self._inboxes[turn.start.turn]
        turn.start = replace(turn.start, skills=answer.skills)  # They may have changed meanwhile.

    async def _keep(self, sent: PutSkill) -> None:
        await self._use(lambda: self._store.keep(sent.skill))

    async def _use(self, work: Callable[[], T]) -> T:
        async with self._using_store:
            return await asyncio.to_thread(work)
