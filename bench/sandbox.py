"""What the sandbox adds. Two bots of a team take turns, and differ only in `sandbox`."""

import contextlib
import statistics
from collections.abc import AsyncIterator, Sequence
from functools import partial
from typing import Any

from bench import repositories
from bench.rows import Row
from bench.subjects import HERE, INSTANT, Subject, claude_with, medians, subject
from bot.testing.model import Say, ScriptedModel

SMALL = 200
"""Files. At this size there is a spare clone after three sessions, but never a spare worktree."""
NEW_SESSION, WARM_REPLY = 100, 2
"""The targets, in milliseconds."""


async def sandbox() -> AsyncIterator[Row]:
    async with ScriptedModel() as model:
        model.script("pong", Say("pong"))
        agents = {"the instant agent": INSTANT, "real Claude Code": claude_with(model)}
        for name, agent in agents.items():
            measure = f"a repository's first sessions of {name}, in {SMALL} files"
            yield _added(measure, await _first_sessions(agent), NEW_SESSION)
            async with _pair(agent, SMALL) as pair:
                measure = f"a new session of {name}, in {SMALL} files"
                yield _added(measure, await _new_sessions(pair, 15, pause=1.5), NEW_SESSION)
                yield _added(f"a warm reply of {name}", await _warm_replies(pair), WARM_REPLY)
            async with _pair(agent, repositories.LARGE) as pair:
                measure = f"a new session of {name}, in {repositories.LARGE:,} files"
                yield _added(measure, await _new_sessions(pair, 5, pause=5), NEW_SESSION)


@contextlib.asynccontextmanager
async def _pair(agent: dict[str, Any], files: int) -> AsyncIterator[Sequence[Subject]]:
    """A bot whose sessions get worktrees, and one whose sessions are confined to clones."""
    async with subject() as plain, subject() as confined:
        for it in (plain, confined):
            await repositories.make(it, files)
            it.people(1)
            it.settings["agents"] = {"agent": agent | {"sandbox": it is confined, "mounts": [HERE]}}
            it.settings["workspaces"]["work"] = {"path": it.workspace}
        yield plain, confined
        assert any(confined.gateway.state_dir.glob("homes/*")), "nothing ran in a sandbox"


async def _first_sessions(agent: dict[str, Any]) -> list[float]:
    """The second and the third session of new bots, for which neither bot has a spare."""
    rounds = []
    for _ in range(7):
        async with _pair(agent, SMALL) as pair:
            rounds.append(await _new_sessions(pair, 2, pause=1.5))
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


async def _new_sessions(pair: Sequence[Subject], samples: int, *, pause: float) -> list[float]:
    return await _answers(pair, "thread", warm_up=1, samples=samples, pause=pause)


async def _warm_replies(pair: Sequence[Subject]) -> list[float]:
    return await _answers(pair, "chat", warm_up=10, samples=200, pause=0.05)


async def _answers(
    pair: Sequence[Subject], dm_mode: str, *, warm_up: int, samples: int, pause: float
) -> list[float]:
    for it in pair:
        it.bot["dm_mode"] = dm_mode
        await it.start()
    samplers = [partial(it.exchange, "pong", "pong") for it in pair]
    seconds = await medians(samplers, warm_up=warm_up, samples=samples, pause=pause)
    for it in pair:
        await it.gateway.stop()
    return seconds


def _added(measure: str, seconds: Sequence[float], target: float) -> Row:
    plain, confined = (each * 1000 for each in seconds)
    found = f"{confined - plain:.1f} ms, on top of {plain:.0f}"
    return Row(
        f"added by the sandbox to {measure}", found, f"{target} ms", confined - plain <= target
    )
