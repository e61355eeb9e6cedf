"""Rate limits, parsing and error responses for callers over HTTP."""

import asyncio
import math
import time
from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import unquote_to_bytes

import msgspec

from bot.base.translations import Translator
from bot.core.gateway import Gateway
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from connectors.http import Rejection
from connectors.text import valid_json

T = TypeVar("T")

CALLS_PER_MINUTE = 600
COMMIT_DEADLINE = 8.0
"""GitHub waits ten seconds for an answer."""

_STATUSES = {
    "mode_not_held": 403,
    "over_budget": 429,
    "owners_only": 403,
    "queue_full": 429,
    "text_too_long": 413,
    "too_many_runs": 429,
    "too_many_turns": 429,
}


class Throttle:
    """A rate limit for each authenticated caller, so nobody can use up another's share."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._recent: dict[str, deque[float]] = defaultdict(deque)

    def count(self, who: str, per_minute: int) -> None:
        now, recent = time.monotonic(), self._recent[who]
        while recent and recent[0] <= now - 60:
            recent.popleft()
        if len(recent) >= per_minute:
            reason = f"over the limit of {per_minute} {self._what} a minute"
            raise Rejection(429, reason, retry_after=math.ceil(recent[0] + 60 - now))
        recent.append(now)


def parse(body: bytes, shape: Any = Any) -> Any:
    try:
        return msgspec.json.decode(valid_json(body), type=shape)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Rejection(400, f"the request is not valid: {error}") from None


def parse_delivery(body: bytes, shape: Any = Any) -> Any:
    """Parse a webhook's body. GitHub sends it as a form, unless JSON is chosen in its settings."""
    if body.startswith(b"payload="):
        body = unquote_to_bytes(body.removeprefix(b"payload=").replace(b"+", b" "))
    return parse(body, shape)


async def commit(gateway: Gateway, decide: Callable[[Transaction], T]) -> T:
    """Run a transaction for an HTTP caller. A `Refusal` undoes it, and becomes a `Rejection`."""
    try:
        async with asyncio.timeout(COMMIT_DEADLINE):
            return await gateway.transact(decide)
    except Refusal as refusal:
        status = _STATUSES.get(refusal.reason, 400)
        reason = Translator("en").plain(f"refusal.{refusal.reason}", **refusal.values)
        raise Rejection(status, reason, retry_after=60 if status == 429 else None) from None
    except TimeoutError:
        reason = "the database did not answer in time; send this again with the same key"
        raise Rejection(503, reason, retry_after=5) from None
