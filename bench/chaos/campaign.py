"""Storms of faults under traffic, each followed by a calm in which everything must come right.

Nothing is killed or restarted in a calm, so a restart cannot hide that something was stuck.
"""

import asyncio
import contextlib
import itertools
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from bench.chaos import report, weather
from bench.chaos.checker import Violation, check
from bench.chaos.history import AGENT, History
from bench.chaos.ledger import Ledger
from bench.chaos.topology import Fault, Topology
from bench.chaos.traffic import Traffic
from bot.testing.lark import LarkSimulator
from bot.testing.platform import Simulator
from bot.testing.slack import SlackSimulator

SETTLING = 240.0
"""Seconds that a calm may take. It ends as soon as the checker is content."""
SPARE_STORMS = 6
"""Beyond the goal, for a kind of fault or traffic that has not happened yet."""

MakeTopology = Callable[[Path, Ledger, History, Counter[str], int], Topology]


@dataclass(frozen=True, slots=True)
class Goal:
    kills: int
    messages: int


class Campaign:
    def __init__(self, folder: Path, seed: int, make_topology: MakeTopology) -> None:
        self.history = History()
        self._tally = Counter[str]()
        self._folder = folder
        self._seed = seed
        self._last_calm = 0.0
        self._ledger = Ledger(folder / "agent")
        self._topology = make_topology(folder, self._ledger, self.history, self._tally, seed)
        lark = LarkSimulator()
        lark.push.ping_interval = 3
        self._stages: tuple[Simulator, ...] = SlackSimulator(), lark
        jobs = itertools.count(1)
        self._traffic = [Traffic(s, self.history, self._tally, jobs, seed) for s in self._stages]

    def figures(self) -> Counter[str]:
        met = sum((stage.faults_met for stage in self._stages), Counter())
        faults = Counter({weather.FAULTS[fault]: count for fault, count in met.items()})
        return report.count(self.history) + self._tally + faults

    async def run(self, goal: Goal) -> list[Violation]:
        async with contextlib.AsyncExitStack() as stack:
            for stage in self._stages:
                stage.ack_patience = 3
                await stack.enter_async_context(stage)
            async with asyncio.TaskGroup() as tasks:
                loops = self._topology.run(self._settings()), *(t.watch() for t in self._traffic)
                running = list(map(tasks.create_task, loops))
                violations = await self._storms(goal) or await self._finish()
                for task in running:
                    task.cancel()
        return violations

    def _settings(self) -> dict[str, object]:
        (workspace := self._folder / "work").mkdir()
        return {
            "web": False,
            "bots": {traffic.stage.platform: traffic.bot() for traffic in self._traffic},
            "agents": {AGENT: self._ledger.agent()},
            "workspaces": {"work": {"path": workspace, "exclusive": False}},
            "cards": {"mention_after": 8},
            "alerts": {"mute": "all", "host_silent_after": "10m"},
        }

    async def _storms(self, goal: Goal) -> list[Violation]:
        await self._topology.until_ready()
        if violations := await self._calm(asyncio.gather(*(t.set_up() for t in self._traffic))):
            return violations
        spare = SPARE_STORMS
        for number in itertools.count(1):
            if violations := await self._storm(number):
                break
            figures = self.figures()
            kills, messages = figures["kills"], figures["messages"]
            so_far = f"{kills} kills and {messages} messages so far"
            print(f"Storm {number} settled in {self._last_calm:.0f} s: {so_far}.", flush=True)
            if kills >= goal.kills and messages >= goal.messages:
                expected = *report.EXPECTED, *weather.FAULTS.values(), *self._topology.expected
                violations = [
                    Violation("never happened", "", e) for e in expected if not figures[e]
                ]
                if not violations or (spare := spare - 1) < 0:
                    break
        return violations

    async def _storm(self, number: int) -> list[Violation]:
        is_over, random = asyncio.Event(), Random(f"{self._seed} storm {number}")
        async with asyncio.TaskGroup() as tasks:
            talking = tasks.create_task(self._talk(is_over, with_silence=number == 1))
            for stage in self._stages:
                tasks.create_task(weather.blow(stage, self._tally, self._seed + number, is_over))
            decks = self._topology.kills, self._topology.troubles
            await asyncio.gather(*(_deal(deck, Random(random.random())) for deck in decks))
            is_over.set()
            return await self._calm(talking)

    async def _talk(self, is_over: asyncio.Event, *, with_silence: bool) -> None:
        async def talk(traffic: Traffic) -> None:
            await traffic.talk(is_over)
            if with_silence:  # In a storm, it is mostly a kill that ends a half-open socket.
                weather.half_open(traffic.stage, self._tally)
            await traffic.probe()

        await asyncio.gather(*map(talk, self._traffic))

    async def _calm(self, talking: asyncio.Future[Any]) -> list[Violation]:
        began = time.monotonic()
        await asyncio.wait([talking], timeout=SETTLING)
        while (violations := self._check()) and time.monotonic() < began + SETTLING:
            if lasting := [violation for violation in violations if not violation.may_pass]:
                violations = lasting
                break
            await asyncio.sleep(1)
        talking.cancel()
        self._last_calm = time.monotonic() - began
        return violations

    async def _finish(self) -> list[Violation]:
        self.history.orphans += await self._topology.stop()
        self.history.orphans += (f"of the conversation {x}" for x in self._ledger.survivors())
        return self._check()

    def _check(self) -> list[Violation]:
        for traffic in self._traffic:
            traffic.look()
        self.history.deeds = self._ledger.deeds()
        self.history.refusals = [refusal for stage in self._stages for refusal in stage.refusals]
        return check(self.history)


async def _deal(deck: Sequence[Fault], random: Random) -> None:
    for fault in random.sample(deck, len(deck)):
        await asyncio.sleep(random.uniform(0.5, 3))
        await fault()
