"""Long polling. Telegram keeps an update until a poll's offset is past it, so that poll is the
acknowledgement, and it is made only after the commit."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Sequence

from connectors.base import Listener
from connectors.errors import ConnectorError, TryAgain
from connectors.model import Event
from connectors.telegram import parts
from connectors.telegram.api import Api, Json
from connectors.telegram.inbound import MALFORMED, UPDATES, Inbound

log = logging.getLogger(__name__)

POLL_SECONDS = 20
SLACK_SECONDS = 10.0
"""A poll that is overdue by this much is on a dead connection."""
MAX_UPDATES = 100
COMMIT_PAUSE = 2.0
ANSWER_DEADLINE = 3.0


async def listen(api: Api, inbound: Inbound, listener: Listener) -> None:
    updates = await _poll(api, seconds=0)
    listener.connected(name=f"@{inbound.us.username}")
    waits = _Waits()
    ready = await inbound.memory.last_batch.among(updates) or waits.ready(updates, asked_at=0)
    while True:
        if ready:
            await _commit(ready, inbound, listener)
            await asyncio.gather(*(_stop_spinner(api, update) for update in ready))
        else:
            await asyncio.sleep(waits.seconds)
        # An offset is sent once and never stored. After a quiet week Telegram numbers its updates
        # from a random start, and an old offset could then confirm some that we never saw.
        offset = ready[-1]["update_id"] + 1 if ready else None
        asked_at = time.monotonic()
        updates = await _poll(api, seconds=POLL_SECONDS, offset=offset)
        ready = waits.ready(updates, asked_at=asked_at)


class _Waits:
    """Holds back the acts that may get further parts. Telegram keeps them meanwhile."""

    def __init__(self) -> None:
        self._until: dict[int, float] = {}
        self.seconds = 0.0
        """After which the first act that is held back is over, unless it grows."""

    def ready(self, updates: list[Json], *, asked_at: float) -> list[Json]:
        """The first updates that make whole acts, by a poll that was sent at `asked_at`."""
        now, self.seconds = time.monotonic(), 0
        self._until = {
            update["update_id"]: self._until.get(update["update_id"], now + patience)
            for update in updates
            if (patience := parts.patience(update))
        }
        is_full, end = len(updates) >= MAX_UPDATES, len(updates)
        for act in reversed(parts.gather(updates)):
            until = self._until.get(act[-1]["update_id"], 0)
            # In a full answer no wait helps, and the last act may go on beyond the limit.
            is_open = until and act[-1] is updates[-1] if is_full else until > asked_at
            if is_open or updates.index(act[-1]) >= end:
                end = updates.index(act[0])
            if is_open:
                self.seconds = max(until - now, parts.COMMENT_SECONDS)
        return updates[:end] or (updates if is_full else [])


async def _poll(api: Api, *, seconds: int, offset: int | None = None) -> list[Json]:
    updates: list[Json] = await api.call(
        "getUpdates",
        offset=offset,
        limit=MAX_UPDATES,
        timeout=seconds,
        allowed_updates=UPDATES,
        deadline=seconds + SLACK_SECONDS,
    )
    return updates


async def _commit(updates: Sequence[Json], inbound: Inbound, listener: Listener) -> None:
    try:
        if any(map(parts.patience, updates)):
            await inbound.memory.last_batch.note(updates)
        events = [event for act in parts.gather(updates) if (event := await _read(inbound, act))]
        async with asyncio.TaskGroup() as commits:  # They start in order, and share a commit.
            for event in events:
                commits.create_task(listener.accept(event))
    except Exception as error:
        cause = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
        reason = f"Messages could not be stored, so Telegram keeps them: {cause}"
        raise TryAgain(reason, after=COMMIT_PAUSE) from error


async def _read(inbound: Inbound, act: Sequence[Json]) -> Event | None:
    """Convert an update. One that can never be read must not hold up the later ones."""
    try:
        return await inbound.event(act)
    except MALFORMED:
        log.exception(
            "Telegram's update %s could not be read, and was skipped", act[0]["update_id"]
        )
        return None


async def _stop_spinner(api: Api, update: Json) -> None:
    if query := update.get("callback_query"):
        with contextlib.suppress(ConnectorError):  # After a few seconds it has stopped by itself.
            await api.call(
                "answerCallbackQuery", callback_query_id=query.get("id"), deadline=ANSWER_DEADLINE
            )
