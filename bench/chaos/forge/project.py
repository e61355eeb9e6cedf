"""A repository on a forge, with a chat app, a workspace, an agent and contributors of its own."""

import asyncio
import itertools
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec

from bench.chaos.forge import coder, contributor, weather
from bench.chaos.forge.contributor import Contributor
from bench.chaos.forge.history import Change, ForgeHistory, Prompt, Push
from bench.chaos.ledger import Ledger
from bench.chaos.striking import until
from bench.chaos.traffic import Traffic
from bot.testing.forges.stage import BOT, REPOSITORY

CONTRIBUTORS = 2
EXPECTED = contributor.MERGED, weather.LOST, weather.OUTAGES
"""A pull request meets every kind of event before it is merged."""


class Project:
    def __init__(
        self, folder: Path, ledger: Ledger, traffic: Traffic, tally: Counter[str], seed: int
    ) -> None:
        self.traffic = traffic
        self.forge = weather.StormyForge(tally, seed)
        self.history = ForgeHistory()
        self._path = folder / contributor.WORKSPACE
        self._ledger = ledger
        self._prompts = ledger.folder / coder.LEDGER
        self._prompts.touch()
        self._numbers = itertools.count(1)
        self._contributors = [
            Contributor(traffic, self.forge, tally, self._numbers) for _ in range(CONTRIBUTORS)
        ]
        self._may_begin, self._has_stormed = asyncio.Event(), asyncio.Event()
        self._looked_at = 0
        self.has_forge = False
        """Whether bot.yaml names the forge. The old release does not know that key."""

    def agent(self) -> dict[str, Any]:
        return self._ledger.agent(script=Path(coder.__file__), driver="acp")

    def workspace(self) -> dict[str, Any]:
        section: dict[str, Any] = {"path": self._path, "worktrees": True}
        if self.has_forge:
            section["forge"] = self.forge.config | {"poll_every": 0.5, "max_rounds": 100}
        return section

    async def clone(self) -> None:
        await self.forge.clone(self._path)

    async def set_up(self) -> None:
        for person in self._contributors:
            await person.set_up()

    async def run(self) -> None:
        """A change that is under way when a storm ends goes on in the calm, but none begins."""

        async def contribute(person: Contributor) -> None:
            if person is not people[0]:
                await self._has_stormed.wait()
            while await self._may_begin.wait():
                self.history.changes.append(change := Change(name=f"change{next(self._numbers)}"))
                await person.carry(change)

        people = self._contributors
        await asyncio.gather(*map(contribute, people), *(person.rescue() for person in people))

    async def get_ahead(self) -> None:
        """Open one pull request, so that even a single storm meets both opening and following."""
        self._may_begin.set()
        await until(lambda: self.forge.world.pulls)
        self._may_begin.clear()

    async def join_storm(self, is_over: asyncio.Event) -> None:
        self._may_begin.set()
        self._has_stormed.set()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self.forge.blow(is_over))
            await is_over.wait()
            self._may_begin.clear()

    async def look(self) -> ForgeHistory:
        """Bring the history up to date with the forge, the chat and the agent's ledger."""
        history, world, posts = self.history, self.forge.world, self.traffic.stage.shown
        pushes, self._looked_at = world.pushes[self._looked_at :], len(world.pushes)
        for push in (push for push in pushes if push.by == BOT and push.after):
            span = push.before or push.after, "--not", push.after
            dropped = await self.forge.hosting.git(REPOSITORY, "rev-list", *span)
            history.pushes.append(Push(branch=push.branch, dropped=dropped.split()))
        *lines, _ = self._prompts.read_bytes().split(b"\n")
        history.prompts = [msgspec.json.decode(line, type=Prompt) for line in lines]
        history.pull_requests = len(world.pulls)
        for person in self._contributors:
            person.look()
        for change in history.changes:
            pulls = contributor.pulls_of(self.forge, change)
            change.pull_requests = [pull.number for pull in pulls]
            for pull in pulls[:1]:
                change.is_merged = pull.state == "merged"
                change.cards = len(contributor.cards_of(posts, pull))
                change.merge_notices = len(contributor.notices_of(posts, pull))
                for event in change.events:
                    event.replies = contributor.replies_to(pull, event)
        return history
