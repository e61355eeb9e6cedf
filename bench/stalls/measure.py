"""The longest wait for an acknowledgement, for each platform and kind of hard input."""

import sqlite3
import sys
from collections.abc import AsyncIterator
from contextlib import closing

from bench.history import grow_to
from bench.rows import Row
from bench.stalls import inputs
from bench.stalls.bystander import STAGES
from bench.stalls.inputs import TURNS
from bench.stalls.scene import Scene, scene

MAX_WAIT = 0.25
ON_EACH_PLATFORM = {
    "answers of 200 KB": inputs.answers,
    "live text": inputs.previews,
    "the longest answers": inputs.longest_answers,
    "messages of 200 KB, and files": inputs.messages,
    "files from an agent": inputs.files,
    "diffs of 10 MB": inputs.diffs,
    "requests for approval": inputs.approvals,
    "webhooks of 1 MB": inputs.webhooks,
}
_SWEEPING_AT_ONCE = """
from bot.cli import main
from bot.features.retention import sweep
sweep.FIRST_AFTER = 5
main()
"""


async def stalls() -> AsyncIterator[Row]:
    for platform in STAGES:
        async with scene(platform) as it:
            await it.start()
            for kind, make in ON_EACH_PLATFORM.items():
                yield await _row(it, f"{kind} on {platform}", make)
    async with scene("Slack") as it:
        await with_long_history(it)
        yield await _row(it, f"upkeep at {TURNS:,} turns", inputs.upkeep)


async def with_long_history(it: Scene) -> None:
    """Start a gateway that has a long history, the older half of which is due to be deleted."""
    await it.start()
    await it.say("hello")
    await it.gateway.stop()
    grow_to(database := it.gateway.state_dir / "crewline.db", TURNS)
    with closing(sqlite3.connect(database)) as db, db:
        old = f"WHERE seq < {TURNS // 2}"
        db.execute(f"UPDATE turns SET created_at = 0, ended_at = 0 {old}")
        db.execute(f"UPDATE outbox SET created_at = 0 {old}")
    await it.start((sys.executable, "-c", _SWEEPING_AT_ONCE, "run", "--config", it.gateway.config))


async def _row(it: Scene, during: str, make: inputs.Inputs) -> Row:
    await it.longest_wait()
    wait, name = max([(await it.longest_wait(), name) async for name in make(it)])
    found = f"{wait * 1000:.0f} ms, for {name}"
    return Row(f"longest acknowledgement beside {during}", found, "250 ms", wait <= MAX_WAIT)
