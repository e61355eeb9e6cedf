import asyncio
from dataclasses import dataclass

import pytest

from bot.testing.chat import Chat, Seen
from bot.testing.forges.stage import BOT
from bot.testing.platform import PATIENCE
from tests.harness.agent_scripts import Agent


@dataclass
class Scene:
    """A session whose agent has written `app.txt`, and its pull request."""

    chat: Chat
    forge: object
    settings: dict
    agent: Agent
    card: Seen = None
    number: int = 0

    async def open(self, by=None, command="/pr Add the app"):
        by = by or self.chat.owner
        self.agent.does("echo one > app.txt")
        await by.ask("Add the app")
        await by.send(command)
        self.card = await self.chat.sees("Checks:")
        self.number = (await self.pull()).number
        self._before = len(self.agent.prompts)

    def next_rounds(self, *scripts):
        for number, script in enumerate(scripts, len(self.agent.prompts) + 1):
            (self.agent.folder / str(number)).write_text(script)

    @property
    def rounds(self):
        return self.agent.prompts[self._before :]

    async def pull(self):
        [pull] = await self.forge.pull_requests()
        return pull

    async def fail_check(self, name="test", log="boom"):
        await self.forge.check((await self.pull()).commit, name, "failed", log)

    async def answers(self, count):
        """What the bot has said on the forge, once it has said this much."""
        async with asyncio.timeout(PATIENCE):
            while True:
                ours = [said for said in await self.forge.said(self.number) if said.by == BOT]
                if len(ours) >= count:
                    return ours
                await asyncio.sleep(0.05)

    async def read_again(self):
        """Wait until the bot has read all that is on the forge now."""
        name = f"probe-{len(self.forge.requests)}"
        await self.forge.check((await self.pull()).commit, name, "pending")
        await self.card.until("1 running")
        await self.forge.check((await self.pull()).commit, name, "passed")
        await self.chat.stage.until(lambda: "1 running" not in self.card)

    def file(self, name, ref):
        return self.forge.hosting.git("acme/app", "show", f"{ref}:{name}")


@pytest.fixture
async def scene(chat, forge, forged, tmp_path):
    chat.settings["workspaces"]["work"]["worktrees"] = True
    agent = Agent(chat, "coder", tmp_path)
    agent.section["sandbox"] = False
    return Scene(chat, forge, forged, agent)
