"""What goes wrong between the bot and the forge."""

import asyncio
from collections import Counter
from random import Random

from aiohttp import web

from bot.testing.forges.github import GitHubSimulator
from bot.testing.forges.server import Fault

LOST, OUTAGES = "forge: answers lost after it had acted", "forge: outages"


class StormyForge(GitHubSimulator):
    def __init__(self, tally: Counter[str], seed: int) -> None:
        super().__init__()
        self.hourly_limit = 10**6  # It is polled sixty times as often as a real one.
        self._tally = tally
        self._random = Random(f"{seed} forge weather")
        self._is_stormy = False
        self._spoiled: set[str | None] = set()

    async def blow(self, is_over: asyncio.Event) -> None:
        self._is_stormy = True
        while not is_over.is_set():
            self.is_down = True
            self._tally[OUTAGES] += 1
            await asyncio.sleep(self._random.uniform(0.5, 4))
            self.is_down = False
            for _ in range(self._random.randint(10, 25)):
                await asyncio.sleep(0 if is_over.is_set() else 1)
        self._is_stormy = False

    def next_fault(self, request: web.Request) -> Fault | None:
        """The first change of each kind loses its answer in any weather, so none goes untried."""
        luck = self._random.random() if self._is_stormy else 1
        kind = request.path.rpartition("/")[2] if request.method in ("POST", "PUT") else None
        if kind not in (None, "git-upload-pack") and (luck < 0.3 or kind not in self._spoiled):
            self._spoiled.add(kind)
            self._tally[LOST] += 1
            return "lose_answer"
        if luck < 0.02:
            self._tally["forge: HTTP 503 or a rate limit"] += 1
            return "server_error" if luck < 0.015 else "rate_limit"
        return None
