"""Joins a forward to its comment, which Lark sends as a second message a moment later.

Only a forward waits, and it is acknowledged once the two are stored as one message. That message
has the comment's id, so the forward's id is recorded, or it would count as new when it comes again.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from connectors.base import Store
from connectors.model import Message

WAIT = 1.0
"""Seconds that a forward waits for its comment."""
COLLECTION = "commented_forwards"

Accept = Callable[[Message], Awaitable[None]]


def is_forward(message: Message) -> bool:
    return not message.sender.is_bot and message.id in message.unfetched.split()


@dataclass(frozen=True, slots=True)
class _Held:
    forward: Message
    comment: asyncio.Future[Message | None]
    storing: asyncio.Task[None]


class Forwards:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._held: dict[tuple[str, str], _Held] = {}

    def hold(self, forward: Message, accept: Accept) -> Awaitable[None]:
        """Begin to wait for a comment. The result ends when the forward has been accepted."""
        key, comment = (forward.chat, forward.sender.id), asyncio.Future[Message | None]()

        async def store() -> None:
            try:
                await asyncio.wait([comment], timeout=WAIT)
                if not comment.cancel() and (said := comment.result()):
                    await accept(_joined(forward, said))
                    await self._record(forward)
                elif not await self._is_recorded(forward):
                    await accept(forward)
            finally:
                del self._held[key]

        self._held[key] = _Held(forward, comment, asyncio.create_task(store()))
        return self._held[key].storing

    async def settle(self, message: Message) -> bool:
        """End the wait of the sender's forward. True if this message was accepted with it."""
        if not (held := self._held.get((message.chat, message.sender.id))):
            return False
        if not held.comment.done():
            if _is_comment(message, held.forward):
                held.comment.set_result(message)
                await held.storing
                return True
            held.comment.set_result(None)
        await asyncio.wait([held.storing])
        return False

    async def among_missed(self, messages: list[Message]) -> list[Message]:
        """Leave out each forward that its comment brings along, or has brought."""
        kept = []
        for message in messages:
            if not is_forward(message):
                kept.append(message)
            elif any(_quotes_at_once(other, message) for other in messages):
                await self._record(message)
            elif not await self._is_recorded(message):
                kept.append(message)
        return kept

    async def _record(self, forward: Message) -> None:
        await self._store.put(COLLECTION, forward.id, True)

    async def _is_recorded(self, forward: Message) -> bool:
        return bool(await self._store.get(COLLECTION, forward.id))


def _is_comment(message: Message, forward: Message) -> bool:
    is_command = message.text.startswith(("/", "!"))  # It would not pass the forward on.
    is_beside = message.thread in (forward.thread, forward.id)
    return is_beside and not (is_command or is_forward(message) or message.unreadable)


def _quotes_at_once(message: Message, forward: Message) -> bool:
    return (
        forward.id in message.unfetched.split()
        and message.sender.id == forward.sender.id
        and message.sent_at - forward.sent_at <= WAIT
        and _is_comment(message, forward)
    )


def _joined(forward: Message, comment: Message) -> Message:
    wanted = dict.fromkeys([*forward.unfetched.split(), *comment.unfetched.split()])
    mentions_bot = comment.mentions_bot or forward.mentions_bot
    return replace(comment, unfetched=" ".join(wanted), mentions_bot=mentions_bot, only_links=False)
