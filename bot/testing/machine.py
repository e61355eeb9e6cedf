"""Another machine, as `crewline host --join` with a folder, home and environment of its own."""

import asyncio
import contextlib
import io
import os
import signal
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from bot.cli import control_client, hosts
from bot.gateway.configuration import load
from bot.testing.gateway import Gateway, eventually
from bot.testing.platform import PATIENCE


class Machine(Gateway):
    def __init__(self, folder: Path, name: str) -> None:
        super().__init__(folder)
        self.name = name
        self.config = folder / f"{name}.host.yaml"
        self.state_dir = folder / f"{name}-state"
        self.settings: dict[str, Any] = {}
        """Its file. Changes count from the next `join`."""

    @property
    def _arguments(self) -> tuple[str | Path, ...]:
        return "host", "--join", self.config

    async def enrol(self, gateway: Gateway, *people: str) -> None:
        """As `crewline host add` does, which takes a second to start."""
        config = load(gateway.config, gateway.environ)
        with contextlib.redirect_stdout(io.StringIO()):
            await asyncio.to_thread(hosts.add, config, self.name, list(people), self.config)
        self.settings = YAML(typ="safe").load(self.config)

    async def join(self, *, wait: bool = True) -> None:
        self.configure(self.settings)
        await self.spawn()
        if wait:
            await self.printed("Joined as")

    async def until_known(self, gateway: Gateway, health: str = "online") -> None:
        """Until the gateway has taken its hello."""
        async with asyncio.timeout(PATIENCE):
            while True:
                said = await asyncio.to_thread(control_client.describe, gateway.state_dir)
                if said and said.hosts.get(self.name) == health:
                    return
                await asyncio.sleep(0.02)

    async def aclose(self) -> None:
        if self.process:
            await self.signal(signal.SIGTERM)
        if pid := self.host_pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
            await eventually(lambda: not self.host_pid)
