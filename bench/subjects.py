"""The two programs that are measured, each as real processes behind the Slack simulator."""

import asyncio
import contextlib
import json
import secrets
import statistics
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any

import psutil

from bot.testing.gateway import Gateway
from bot.testing.model import ScriptedModel
from bot.testing.platform import Simulator
from bot.testing.slack import SlackSimulator

HERE = Path(__file__).parent
CLAUDE = HERE.parent / ".tools/node_modules/.bin/claude"
INSTANT = {
    "driver": "acp",
    "command": [sys.executable, "-IS", HERE / "instant.py"],
    "sandbox": False,
}
MIB = 2**20
WARM_UP, SAMPLES, STARTS = 20, 200, 9

Sampler = Callable[[], Awaitable[float]]


class Subject:
    """Crewline with its defaults, but an unconfined instant agent, no rates and one folder."""

    def __init__(self, slack: SlackSimulator, folder: Path) -> None:
        self.slack = slack
        self.gateway = Gateway(folder)
        self.owner = slack.person("owner")
        self.workspace = folder / "work"
        self.workspace.mkdir()
        self.bot = {**slack.settings(), "owners": [self.owner], "rate_limits": False}
        shared = {"worktrees": False, "exclusive": False}
        self.settings: dict[str, Any] = {
            "web": False,
            "bots": {"team": self.bot},
            "agents": {"instant": dict(INSTANT)},
            "workspaces": {"work": {"path": self.workspace, **shared}},
            "alerts": {"mute": "all"},
        }

    @property
    def argv(self) -> tuple[str | Path, ...]:
        return ()

    async def start(self, *others: Simulator) -> float:
        """Seconds until every platform has its socket."""
        self.gateway.configure(self.settings)
        began = time.perf_counter()
        await self.gateway.spawn(self.argv)
        for stage in (self.slack, *others):
            await stage.until(lambda stage=stage: stage.sockets)  # type: ignore[misc]
        return time.perf_counter() - began

    async def restart(self, *others: Simulator) -> float:
        await self.gateway.stop("gateway")
        return await self.start(*others)

    async def start_time(self) -> float:
        return (await start_times(self.restart))[0]

    def people(self, count: int) -> list[str]:
        """Members, each with a chat of their own."""
        self.bot["members"] = [self.slack.person(f"member{number}") for number in range(count)]
        return list(self.bot["members"])

    async def exchange(self, text: str, answer: str, person: str | None = None) -> float:
        """Seconds from a person's message until the answer can be seen."""
        person = person or self.owner
        chat, shown = self.slack.direct_chat(person), self.slack.shown
        before, began = len(shown), time.perf_counter()
        sending = asyncio.create_task(self.slack.send(person, chat, text))
        await self.slack.until(
            lambda: any(other.chat == chat and answer in other.text for other in shown[before:])
        )
        took = time.perf_counter() - began
        await sending
        return took

    async def ping(self) -> float:
        word = secrets.token_hex(4)
        took = await self.exchange(word, word)
        await asyncio.sleep(0.02)  # Each is timed alone, not behind the last one's books.
        return took

    async def latency(self) -> float:
        return (await latencies(self))[0]

    def processes(self) -> list[psutil.Process]:
        """Ours: the agents are left out."""
        assert self.gateway.process
        pids = self.gateway.process.pid, self.gateway.host_pid
        return [psutil.Process(pid) for pid in pids if pid]

    def memory(self) -> float:
        return sum(int(process.memory_full_info().pss) for process in self.processes()) / MIB

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.processes())


class Floor(Subject):
    @property
    def argv(self) -> tuple[str | Path, ...]:
        return sys.executable, HERE / "floor.py", json.dumps(self.slack.settings())


def claude_with(model: ScriptedModel) -> dict[str, Any]:
    """The section of real Claude Code, unconfined."""
    return {"driver": "claude", "command": [CLAUDE], "env": model.environment(), "sandbox": False}


async def start_times(*restarts: Sampler) -> list[float]:
    """The first start of all makes the database, and is not counted."""
    return await medians(restarts, warm_up=1, samples=STARTS)


async def latencies(*subjects: Subject) -> list[float]:
    return await medians([it.ping for it in subjects], warm_up=WARM_UP, samples=SAMPLES)


async def medians(
    samplers: Sequence[Sampler], *, warm_up: int, samples: int, pause: float = 0
) -> list[float]:
    """The samplers take turns, so that a change in the machine's speed meets them all."""

    async def take(sample: Sampler) -> float:
        if pause:
            await asyncio.sleep(pause)
        return await sample()

    rounds = [[await take(sample) for sample in samplers] for _ in range(warm_up + samples)]
    return [statistics.median(column) for column in zip(*rounds[warm_up:], strict=True)]


@contextlib.asynccontextmanager
async def subject(kind: type[Subject] = Subject, **settings: Any) -> AsyncIterator[Subject]:
    with tempfile.TemporaryDirectory() as folder:
        async with SlackSimulator() as slack:
            made = kind(slack, Path(folder))
            made.settings |= settings
            try:
                yield made
            finally:
                await made.gateway.stop("gateway")
                await made.gateway.aclose()
