"""Whether the work of showing an answer grows in step with its length."""

import time
from collections.abc import AsyncIterator, Callable

from bench.instant import PAGE
from bench.rows import Row, poll
from bench.subjects import subject
from bot.core.delivery.split import split
from connectors.base import Limits
from connectors.card import Card
from connectors.lark import render as lark
from connectors.slack import render as slack

SMALL, LARGE = 250, 2000
"""Kilobytes."""
MAX_GROWTH = 1.5


async def rendering() -> AsyncIterator[Row]:
    for name, limits, draw in (
        ("Slack", slack.LIMITS, slack.message),
        ("Lark", lark.LIMITS, lark.render),
    ):
        costs = [min(_drawing(size, limits, draw) for _ in range(3)) for size in (SMALL, LARGE)]
        yield _row(f"splitting and drawing 2 MB for {name}", *costs)
    yield _row("streaming 2 MB at 50 KB a second", await _streaming(SMALL), await _streaming(LARGE))


def _row(measure: str, small: float, large: float) -> Row:
    growth = (large / LARGE) / (small / SMALL)
    found = f"{large:.1f} s of CPU; a byte costs {growth:.2f} times what it does in {SMALL} KB"
    return Row(measure, found, f"{MAX_GROWTH} times", growth <= MAX_GROWTH)


def _drawing(size: int, limits: Limits, draw: Callable[[Card], object]) -> float:
    began = time.process_time()
    for part in split(PAGE * size, limits):
        draw(Card(text=part))
    return time.process_time() - began


async def _streaming(size: int) -> float:
    """The gateway's and the host's CPU, from the message until the answer's file is there."""
    async with subject() as it:
        await it.start()
        await it.exchange("pages 10", "Done")
        before = it.cpu_seconds()
        await it.slack.send(it.owner, it.slack.direct_chat(it.owner), f"pages {size}")
        await poll(lambda: any(shown.files for shown in it.slack.shown))
        return it.cpu_seconds() - before
