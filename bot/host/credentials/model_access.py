"""Lets a session's sandbox make paid calls to its model only during a turn, and counts them.

The agent and its commands share one placeholder. So what the commands have spent is known only as
the difference between what the proxy has seen and what the agent reports.
"""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping
from itertools import product

from bot.base.deadlines import wait_up_to
from bot.host.credentials.receipts import Receipt
from bot.host.turns.turn import Turn
from bot.host.usage_limits import rejections
from bot.link import prices
from bot.link.messages import Result, Usage

MAX_CALLS = 32
"""That one session may have under way. Further ones wait."""
MAX_MODELS = 32
GRACE = 2.0
"""Seconds that an agent has to say that it has woken up, or what it has spent."""

_KINDS = "input", "output", "cache_read", "cache_write"
_NO_TURN = "No turn is running, and the sandbox can call the model only during one."
_OVERRUN = "A daily budget is used up."

Tokens = Counter[tuple[str, str]]
"""By model and kind."""


class Refused(Exception):
    """A call is not passed on. The message is shown to its caller."""


class ModelAccess:
    def __init__(self) -> None:
        self.is_overrun = False
        """The running turn, or else the last, was refused a call because of a budget."""
        self._turn: Turn | None = None
        self._is_open = asyncio.Event()
        self._is_turn_due = False
        self._room = asyncio.Semaphore(MAX_CALLS)
        self._calls: dict[Receipt, asyncio.Timeout] = {}
        self._seen: dict[str, Usage] = {}

    def open_for(self, turn: Turn) -> None:
        self._turn, self._is_turn_due, self.is_overrun = turn, False, False
        self._is_open.set()

    def expect_turn(self) -> None:
        """Have calls wait for the next turn, since the agent has begun to speak by itself."""
        self._is_turn_due = True

    def close(self) -> tuple[Usage, ...]:
        """End the turn's calls, and return what they have used beyond the agent's report."""
        assert self._turn
        if not self._is_turn_due:  # Or else they are the next turn's.
            for receipt, deadline in [*self._calls.items()]:
                self._count(receipt)
                deadline.reschedule(asyncio.get_running_loop().time() + GRACE)
        unreported, self._seen = self._unreported(), {}
        self._is_open.clear()
        return unreported

    @contextlib.asynccontextmanager
    async def call(self, receipt: Receipt) -> AsyncIterator[None]:
        """Wait until a call may be made, and count it when it ends.

        Raises `Refused`, or `TimeoutError` if it outlasts its turn.
        """
        if not self._is_open.is_set():
            await wait_up_to(GRACE, self._is_open)
        async with self._room, asyncio.timeout(None) as deadline:
            await self._admit()
            self._calls[receipt] = deadline
            try:
                yield
            finally:
                if receipt in self._calls:
                    self._count(receipt)

    def note_rejection(self, headers: Mapping[str, str], body: str) -> None:
        """Keep what the provider has said of a limit, since most agents pass little of it on."""
        assert self._turn
        now = time.time()
        self._turn.rejection = rejections.Rejection(now, body, rejections.reset_in(headers, now))

    async def _admit(self) -> None:
        if self._turn:
            await self._turn.parking.wait()
        if not self.is_overrun and await self._exceeds_budget():
            await asyncio.sleep(GRACE)
            self.is_overrun |= await self._exceeds_budget()
        while self._is_turn_due and not self._is_open.is_set():
            await self._is_open.wait()
        if not self._is_open.is_set():
            raise Refused(_NO_TURN)
        if self.is_overrun:
            raise Refused(_OVERRUN)

    async def _exceeds_budget(self) -> bool:
        """Whether the unreported spend alone has used up what was left when the turn began."""
        if not (self._turn and (left := self._turn.start.budget_left)):
            return False
        if not (unreported := self._unreported()):
            return False
        spent: dict[str, float] = {"tokens": sum(usage.tokens for usage in unreported)}
        if "dollars" in left:
            given = self._turn.model, self._turn.start.prices
            cost = await asyncio.to_thread(prices.cost_of, unreported, *given)
            spent["dollars"] = cost or 0
        return any(spent[unit] >= rest for unit, rest in left.items())

    def _count(self, receipt: Receipt) -> None:
        assert self._turn
        del self._calls[receipt]
        # An estimate knows of no cache, so it would make each press of Stop look expensive.
        is_stopped = self._turn.ending.done() and self._turn.ending.result() == "stopped"
        usage = receipt.usage(self._turn.model, may_estimate=not is_stopped)
        model = usage.model if usage.model in self._seen or len(self._seen) < MAX_MODELS else ""
        self._seen[model] = self._seen.get(model, Usage(model)) + usage

    def _unreported(self) -> tuple[Usage, ...]:
        assert self._turn
        if sum(usage.tokens for usage in self._seen.values()) <= self._turn.tokens:
            return ()
        return beyond(self._turn.preview(), *self._seen.values())


_MATCHES: tuple[Callable[[tuple[str, str], tuple[str, str]], bool], ...] = (
    lambda one, other: one == other,
    lambda one, other: one[1] == other[1],
    lambda one, other: True,
)


def beyond(report: Result, *seen: Usage) -> tuple[Usage, ...]:
    """The usage that a report does not cover. An agent may name a model or a kind differently."""
    rest, reported = _tokens(*seen), _tokens(*report.usage)
    reported[report.model, "input"] += max(report.tokens - reported.total(), 0)
    for matches, theirs, ours in product(_MATCHES, reported, rest):
        if matches(theirs, ours):
            covered = min(reported[theirs], rest[ours])
            reported[theirs] -= covered
            rest[ours] -= covered
    usages = (Usage(it.model, *(rest[it.model, kind] for kind in _KINDS)) for it in seen)
    return tuple(usage for usage in usages if usage.tokens)


def _tokens(*usages: Usage) -> Tokens:
    return Counter({(it.model, kind): getattr(it, kind) for it in usages for kind in _KINDS})
