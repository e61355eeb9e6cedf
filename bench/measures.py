"""Each measure, and the target that it is held to."""

import asyncio
import json
import statistics
import time
from collections.abc import AsyncIterator
from functools import partial

from bench.cluster import fail_over, fleet, link
from bench.console import page_times
from bench.crowds import crowds
from bench.forge import forge
from bench.history import grow_to
from bench.rendering import rendering
from bench.responsiveness import busy, first_answer, first_sign
from bench.rows import Row, poll
from bench.sandbox import sandbox
from bench.stalls.measure import stalls
from bench.subjects import (
    CLAUDE,
    Floor,
    Subject,
    claude_with,
    latencies,
    medians,
    start_times,
    subject,
)
from bot.testing.lark import LarkSimulator
from bot.testing.model import Say, ScriptedModel
from bot.testing.platform import Simulator

CHATS = 200


def _against_floor(measure: str, ours: float, floor: float, unit: str, times: float) -> Row:
    found = f"{ours:.3g} {unit}, {ours / floor:.1f} times the floor's {floor:.3g}"
    return Row(measure, found, f"{times} times", ours <= times * floor)


async def basics() -> AsyncIterator[Row]:
    async with subject(Floor) as floor, subject() as it, subject() as both, LarkSimulator() as lark:
        both.settings["bots"]["lark"] = {**lark.settings(), "owners": [lark.person("owner")]}
        starts = await start_times(floor.restart, it.restart, partial(both.restart, lark))
        await asyncio.gather(*(each.gateway.stop() for each in (floor, it, both)))
        floor_idle, idle, both_idle = [
            await _idle_memory(floor),
            await _idle_memory(it),
            await _idle_memory(both, lark),
        ]
        await asyncio.gather(floor.start(), it.start())
        floor_reply, reply = await latencies(floor, it)
        await floor.gateway.stop()
        with_session = it.memory()
    yield _against_floor("message to visible answer", reply * 1000, floor_reply * 1000, "ms", 4)
    yield _against_floor("memory, idle", idle, floor_idle, "MiB", 2)
    yield _against_floor("memory, with a session", with_session, floor_idle, "MiB", 4)
    yield _against_floor("start to connected", starts[1], starts[0], "s", 2.5)
    seconds, memory = starts[2] - starts[1], both_idle - idle
    found = f"{seconds:.2f} s, {memory:.0f} MiB"
    yield Row("added by a Lark bot", found, "1 s, 30 MiB", seconds <= 1 and memory <= 30)


async def _idle_memory(it: Subject, *others: Simulator) -> float:
    """Only one subject may run, or they would share their libraries' pages."""
    await it.start(*others)
    await asyncio.sleep(1)
    memory = it.memory()
    await it.gateway.stop()
    return memory


async def claude() -> AsyncIterator[Row]:
    """Both conversations have the same length of history at each sample."""
    async with ScriptedModel() as model, subject() as it:
        model.script("ping", Say("pong"))
        it.settings["agents"] = {"claude": claude_with(model)}
        await it.start()
        direct = await asyncio.create_subprocess_exec(
            *(CLAUDE, "-p", "--verbose", "--include-partial-messages"),
            *("--input-format=stream-json", "--output-format=stream-json"),
            env=it.gateway.environ | model.environment(),
            cwd=it.workspace,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
        )
        try:
            both = partial(it.exchange, "ping", "pong"), partial(_ask_directly, direct)
            seconds = await medians(both, warm_up=5, samples=40, pause=0.15)
        finally:
            direct.kill()
            await direct.wait()
    ours, bare = (each * 1000 for each in seconds)
    found = f"{ours - bare:.0f} ms, on top of {bare:.0f}"
    yield Row("added to real Claude Code", found, "12 ms", ours - bare <= 12)


async def _ask_directly(process: asyncio.subprocess.Process) -> float:
    assert process.stdin
    assert process.stdout
    began, message = time.perf_counter(), {"role": "user", "content": "ping"}
    process.stdin.write(json.dumps({"type": "user", "message": message}).encode() + b"\n")
    while json.loads(await process.stdout.readline())["type"] != "result":
        pass
    return time.perf_counter() - began


async def burst() -> AsyncIterator[Row]:
    """In the first the chats are new, so its time includes starting the host and 200 agents."""
    async with subject(max_live=CHATS) as it:
        people = it.people(CHATS)
        await it.start()
        yield await _burst(it, people, "burst of 1,000 over 200 new chats", 100)
        yield await _burst(it, people, "the same again, in their live sessions", 150)


async def _burst(it: Subject, people: list[str], measure: str, target: int) -> Row:
    slack, count, first = it.slack, 5 * CHATS, len(it.slack.shown)

    async def send(number: int) -> float:
        person, sent = people[number % CHATS], time.perf_counter()
        await slack.send(person, slack.direct_chat(person), f"burst-{number}-")
        return time.perf_counter() - sent

    began = time.perf_counter()
    acks = sorted(await asyncio.gather(*map(send, range(count))))
    await poll(lambda: sum("Done" in shown.text for shown in slack.shown[first:]) >= count)
    rate, ack = count / (time.perf_counter() - began), acks[count * 99 // 100 - 1]
    everything = "".join(shown.text for shown in slack.shown[first:])
    lost = sum(f"burst-{number}-" not in everything for number in range(count))
    found = f"{lost} lost, acknowledged in {ack:.2f} s at p99, {rate:.0f} turns a second"
    return Row(measure, found, f"none, 1 s, {target}", not lost and ack <= 1 and rate >= target)


async def streams() -> AsyncIterator[Row]:
    async with subject(max_live=CHATS + 1, max_running=CHATS) as it:
        people, slack = it.people(CHATS), it.slack
        await it.start()
        await it.latency()
        before = it.memory()
        for person in people:
            await it.exchange("hello", "hello", person)
        each = (it.memory() - before) / CHATS
        yield Row("our memory per live session", f"{each:.3f} MiB", "0.5 MiB", each <= 0.5)

        first = len(slack.shown)
        await asyncio.gather(*(slack.send(p, slack.direct_chat(p), "stream 60") for p in people))
        await poll(lambda: sum("word" in shown.text for shown in slack.shown[first:]) == CHATS)
        times = []
        for _ in range(40):
            times.append(await it.exchange("/status", "instant") * 1000)
            await asyncio.sleep(0.25)
        assert not any("Done" in shown.text for shown in slack.shown[first:]), "a stream had ended"
        await it.gateway.stop()
    found = f"{statistics.median(times):.0f} ms, at worst {max(times):.0f} of 40"
    yield Row(
        "/status beside 200 streams of 50 chunks a second", found, "250 ms", max(times) <= 250
    )


async def history() -> AsyncIterator[Row]:
    figures = []
    for turns in (10_000, 100_000):
        async with subject() as it:
            await it.start()
            await it.exchange("first", "first")
            await it.gateway.stop()
            grow_to(it.gateway.state_dir / "crewline.db", turns)
            figures.append((await it.start_time(), await it.latency(), it.memory()))
    ratios = [large / small for small, large in zip(*figures, strict=True)]
    found = "start {:+.0%}, latency {:+.0%}, memory {:+.0%}".format(*(r - 1 for r in ratios))
    yield Row("100,000 stored turns against 10,000", found, "+20%", max(ratios) <= 1.2)


async def console() -> AsyncIterator[Row]:
    async for path, seconds, wait in page_times():
        found = f"{seconds * 1000:.0f} ms; a command meanwhile, {wait * 1000:.0f} ms at worst"
        is_met = seconds <= 1 and wait <= 0.25
        yield Row(f"`{path}` at 100,000 turns", found, "1 s; 250 ms", is_met)


async def idle() -> AsyncIterator[Row]:
    """With a session open, so that the host counts too."""
    async with subject() as it:
        await it.start()
        await it.exchange("hello", "hello")
        await asyncio.sleep(2)
        before, seconds = it.cpu_seconds(), 62
        await asyncio.sleep(seconds)
        share = (it.cpu_seconds() - before) / seconds
    yield Row("idle CPU", f"{share:.2%} of a core", "0.5%", share < 0.005)


MEASURES = {
    measure.__name__: measure
    for measure in (
        *(basics, claude, burst, streams, rendering, history, console, idle),
        *(first_sign, first_answer, busy, stalls, crowds, sandbox, forge),
        *(link, fail_over, fleet),
    )
}
