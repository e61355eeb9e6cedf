"""A real gateway with two bots on one platform: one takes hard inputs, and one has a bystander."""

import asyncio
import contextlib
import json
import secrets
import sys
import tempfile
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any

from bench.rows import poll
from bench.stalls.bystander import STAGES, settings_of
from bot.testing import puppet
from bot.testing.gateway import Gateway
from bot.testing.platform import Stage
from bot.testing.web import WebVisitor

SECRETS = 200
HOOK_TOKEN = secrets.token_hex(16)

_TURNS = "1 FROM turns WHERE state IN ('preparing', 'queued', 'running')"
_POSTS = "1 FROM outbox WHERE state = 'pending' AND instr(address, '\"{chat}\"') AND bot = '{bot}'"


class Scene:
    def __init__(self, stage: Stage, bystander: asyncio.subprocess.Process, folder: Path) -> None:
        self.stage = stage
        self.gateway = Gateway(folder)
        self.workspace = folder / "work"
        self.workspace.mkdir()
        self.owner = stage.person("owner")
        self.chat = stage.direct_chat(self.owner)
        self.bot = "web" if isinstance(stage, WebVisitor) else "hard"
        self.link = ""
        self._bystander = bystander

    async def configure(self) -> None:
        bots = {self.bot: settings_of(self.stage), "bystander": await self._hear()}
        keys = {f"KEY_{number}": secrets.token_hex(16) for number in range(SECRETS)}
        hook = {"bot": self.bot, "chat": self.chat, "token": HOOK_TOKEN, "instruction": "Read it."}
        self.gateway.configure(
            {
                "web": {"listen": "127.0.0.1:0"},
                "bots": {name: bot for name, bot in bots.items() if bot},
                "agents": {
                    "puppet": {
                        "driver": "acp",
                        "command": [sys.executable, puppet.__file__],
                        "sandbox": False,
                    },
                    "sh": {
                        "driver": "command",
                        "command": ["sh"],
                        "permissions": "auto",
                        "sandbox": False,
                    },
                    "unused": {"driver": "command", "command": ["true"], "env": keys},
                },
                "workspaces": {"work": {"path": self.workspace, "worktrees": False}},
                "webhooks": {"hard": hook | {"agent": "puppet"}},
                "alerts": {"mute": "all"},
            }
        )

    async def start(self, argv: Sequence[str | Path] = ()) -> None:
        await self.gateway.spawn(argv)
        self.link = (await self.gateway.printed("web: open")).split()[-1]
        if isinstance(self.stage, WebVisitor):
            await self.stage.open(self.link)
        else:
            await self.gateway.printed("bystander: connected")

    async def longest_wait(self) -> float:
        """The bystander's longest wait since the last call. The first call sets them going."""
        assert self._bystander.stdin
        self._bystander.stdin.write(f"{self.link}\n".encode())
        return float(await self._hear())

    async def say(self, text: str, files: Sequence[tuple[str, bytes]] = ()) -> None:
        """Send a message, and wait until all that follows from it has been shown."""
        shown = len(self.stage.shown)
        await self.stage.send(self.owner, self.chat, text, files=files)
        await self.until_quiet(shown)

    async def until_quiet(self, shown: int) -> None:
        """Wait until the chat has more than so many messages, and nothing is under way."""
        await poll(lambda: any(it.chat == self.chat for it in self.stage.shown[shown:]))
        posts = _POSTS.format(chat=self.chat, bot=self.bot)
        await poll(lambda: not self.gateway.select(f"{_TURNS} UNION ALL SELECT {posts} LIMIT 1"))

    async def _hear(self) -> Any:
        assert self._bystander.stdout
        return json.loads(await self._bystander.stdout.readline())


@contextlib.asynccontextmanager
async def scene(platform: str) -> AsyncIterator[Scene]:
    bystander = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "bench.stalls.bystander", platform),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
    )
    with tempfile.TemporaryDirectory() as folder:
        async with STAGES[platform]() as stage:
            made = Scene(stage, bystander, Path(folder))
            try:
                await made.configure()
                yield made
            finally:
                await made.gateway.aclose()
                bystander.kill()
                await bystander.wait()
