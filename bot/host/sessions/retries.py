"""Takes one turn through its agent: watches for a stall, and retries a passing failure."""

import asyncio
import math
import time

from bot.base.deadlines import wait_up_to
from bot.host.drivers import usage_limits
from bot.host.drivers.base import Runner
from bot.host.system.quotas import Meter
from bot.host.turns.clock import CLOCK
from bot.host.turns.turn import Turn
from bot.link.messages import Failed, FailureKind

MAX_ATTEMPTS = 4
MAX_CRASHES = 3
"""The most crashes in a row in one session."""

_PASSING: tuple[FailureKind, ...] = ("rate_limit", "provider_down", "crash")
_ADDED = "This was added meanwhile, and you may not have seen it:"
_CARRY_ON = (
    "A passing failure cut your turn short. "
    "See what is already done, do not repeat it, and carry on."
)


class Retries:
    def __init__(self) -> None:
        self._crashes = 0

    async def run(self, runner: Runner, meter: Meter, turn: Turn) -> None:
        for attempt in range(1, MAX_ATTEMPTS + 1):
            try:
                await _unless_stalled(runner, turn)
            except Failed as error:
                error.failure = usage_limits.explained(turn, error.failure)
                kind = meter.explain(error.failure).kind
                self._crashes = self._crashes + 1 if kind == "crash" else 0
                is_spent = attempt == MAX_ATTEMPTS or self._crashes >= MAX_CRASHES
                if kind not in _PASSING or is_spent or turn.ending.done() or not _reword(turn):
                    raise
                await _count_down(turn, kind, attempt)
                if turn.ending.done():
                    raise
            else:
                self._crashes = 0
                return


def _reword(turn: Turn) -> bool:
    """Set the next attempt's prompt, if there can be one. One that ran tools is never replayed."""
    if turn.has_used_tools or turn.start.is_listening:
        if not turn.resume or turn.start.is_command:
            return False
        turn.prompt, turn.images = _CARRY_ON, []
    unsaid = (text for text in turn.added if text not in turn.prompt)
    turn.prompt += "".join(f"\n\n{_ADDED}\n{text}" for text in unsaid)
    return True


async def _count_down(turn: Turn, kind: FailureKind, attempt: int) -> None:
    until = time.monotonic() + turn.start.patience.retry_after * 3 ** (attempt - 1)
    turn.hurry.clear()
    while (left := until - time.monotonic()) > 0 and not turn.hurry.is_set():
        turn.retrying(kind, attempt, math.ceil(left))
        await wait_up_to(min(left, 1), turn.hurry)
    turn.new_paragraph()
    turn.retrying(kind, attempt)


async def _unless_stalled(runner: Runner, turn: Turn) -> None:
    limit = turn.start.patience.stall_after
    work = asyncio.ensure_future(runner.run(turn))
    try:
        turn.touch()
        while not work.done():
            silence = 0 if turn.is_waiting else CLOCK.now() - turn.heard_at
            if silence >= limit:
                await runner.close()
                raise Failed("stalled")
            await asyncio.wait([work], timeout=limit - silence)
        work.result()
    finally:
        work.cancel()
        await asyncio.gather(work, return_exceptions=True)
