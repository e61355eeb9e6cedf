"""How soon people get a sign of life: in a new thread, and while agents fill the machine."""

import asyncio
import json
import statistics
import subprocess
import time
from collections.abc import AsyncIterator
from functools import partial

from bench import repositories
from bench.rows import Row, poll
from bench.subjects import CLAUDE, Floor, Subject, claude_with, medians, subject
from bot.testing.model import Say, ScriptedModel

BUSY_AGENTS, COMMANDS_EACH = 8, 4
THREADS, PAUSE = 7, 5.0


async def first_sign() -> AsyncIterator[Row]:
    """Each message opens a session in a new thread, after the one before it has been answered."""
    async with subject(Floor) as floor:
        await floor.start()
        reply = await floor.latency() * 1000
    async with subject() as it:
        it.bot["dm_mode"], times = "thread", []
        await it.start()
        for number in range(45):
            times.append(await _until_reaction(it, f"word{number}") * 1000)
            await asyncio.sleep(0.15)
        await it.gateway.stop()
    ours = statistics.median(times[5:])
    found = f"{ours:.3g} ms, {ours / reply:.1f} times the floor's reply in {reply:.3g}"
    yield Row("message in a new thread to its reaction", found, "2 times", ours <= 2 * reply)


async def _until_reaction(it: Subject, word: str) -> float:
    before, began = len(it.slack.reactions), time.perf_counter()
    answering = asyncio.create_task(it.exchange(word, word))
    await it.slack.until(lambda: len(it.slack.reactions) > before)
    took = time.perf_counter() - began
    await answering
    return took


async def first_answer() -> AsyncIterator[Row]:
    """By hand, the worktree is there already and nothing is fetched."""
    async with ScriptedModel() as model, subject() as it:
        model.script("ping", Say("pong"))
        await repositories.make(it, repositories.LARGE)
        it.settings["agents"] = {"claude": claude_with(model)}
        it.settings["workspaces"]["work"] = {"path": it.workspace, "worktrees": True}
        it.bot["dm_mode"] = "thread"
        await it.start()
        first = await it.exchange("ping", "pong")
        both = partial(_start_by_hand, it, model), partial(it.exchange, "ping", "pong")
        seconds = await medians(both, warm_up=0, samples=THREADS, pause=PAUSE)
        await it.gateway.stop()
    by_hand, ours = (each * 1000 for each in seconds)
    found = f"{ours:.0f} ms, against {by_hand:.0f} by hand; the very first took {first:.1f} s"
    measure = f"first answer of real Claude Code in a new worktree of {repositories.LARGE:,} files"
    yield Row(measure, found, "no slower than by hand", ours <= by_hand)


async def _start_by_hand(it: Subject, model: ScriptedModel) -> float:
    began = time.perf_counter()
    process = await asyncio.create_subprocess_exec(
        *(CLAUDE, "-p", "ping", "--verbose", "--output-format=stream-json"),
        env=it.gateway.environ | model.environment(),
        cwd=it.workspace.with_name("by-hand"),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
    )
    assert process.stdout
    while json.loads(await process.stdout.readline())["type"] != "result":
        pass
    took = time.perf_counter() - began
    await process.communicate()
    return took


async def busy() -> AsyncIterator[Row]:
    """Each command has a process session of its own, as those of Claude Code and Codex have."""
    spin = "setsid sh -c 'while :; do :; done' &" * COMMANDS_EACH
    shell = {"driver": "command", "command": ["sh"], "permissions": "auto", "sandbox": False}
    async with subject(agents={"sh": shell}) as it:
        people, slack = it.people(BUSY_AGENTS), it.slack
        await it.start()
        for person in people:
            await slack.send(person, slack.direct_chat(person), f"{spin} echo busy$((6 * 7)); wait")
        await poll(lambda: sum("busy42" in shown.text for shown in slack.shown) == BUSY_AGENTS)
        times = []
        for _ in range(40):
            times.append(await it.exchange("/status", "sh") * 1000)
            await asyncio.sleep(0.25)
        await it.gateway.stop()
    found = f"{statistics.median(times):.0f} ms, at worst {max(times):.0f} of 40"
    measure = f"/status beside {BUSY_AGENTS * COMMANDS_EACH} commands that fill every core"
    yield Row(measure, found, "250 ms", max(times) <= 250)
