"""Long polling. Telegram keeps an update until a poll's offset is past it, so that poll is the
acknowledgement, and it is made only after the commit."""

import asyncio
import contextlib
import logging
from collections.abc import Sequence

from connectors.base import Listener
from connectors.errors import ConnectorError, TryAgain
from connectors.model import Event
from connectors.telegram import parts
from connectors.telegram.api import Api, Json
from connectors.telegram.inbound import UPDATES, Inbound

log = logging.getLogger(__name__)

POLL_SECONDS = 20
SLACK_SECONDS = 10.0
"""A poll that is overdue by this much is on a dead connection."""
MAX_UPDATES = 100
SETTLE_SECONDS = 1.0
"""The wait for further parts of an album or a long text."""
COMMIT_PAUSE = 2.0
ANSWER_DEADLINE = 3.0


async def listen(api: Api, inbound: Inbound, listener: Listener) -> None:
    updates = await _poll(api, seconds=0)
    listener.connected(name=f"@{inbound.us.username}")
    while True:
        updates = await _settled(api, updates)
        await _commit(updates, inbound, listener)
        await asyncio.gather(*(_stop_spinner(api, update) for update in updates))
        # An offset is sent once and never stored. After a quiet week Telegram numbers its updates
        # from a random start, and an old offset could then confirm some that we never saw.
        offset = updates[-1]["update_id"] + 1 if updates else None
        updates = await _poll(api, seconds=POLL_SECONDS, offset=offset)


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


async def _settled(api: Api, updates: list[Json]) -> list[Json]:
    """Wait for a message's remaining parts. Polling with no offset confirms nothing."""
    seen = 0
    while len(updates) < MAX_UPDATES and any(map(_may_go_on, updates[seen:])):
        seen = len(updates)
        await asyncio.sleep(SETTLE_SECONDS)
        updates = await _poll(api, seconds=0)
    if len(updates) >= MAX_UPDATES and _may_go_on(updates[-1]):
        # The rest of the last act is beyond the limit, so all of it is left to the next poll.
        act = next(batch for batch in parts.gather(updates) if batch[-1] is updates[-1])
        return updates[: updates.index(act[0])] or updates
    return updates


def _may_go_on(update: Json) -> bool:
    return parts.may_go_on(update.get("message") or {})


async def _commit(updates: Sequence[Json], inbound: Inbound, listener: Listener) -> None:
    try:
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
    except (LookupError, TypeError, ValueError, AttributeError):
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
