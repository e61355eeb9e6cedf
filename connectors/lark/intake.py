"""Takes each event from the connection to the listener, in its chat's order."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from weakref import WeakValueDictionary

from connectors.base import Listener
from connectors.lark import forwards
from connectors.lark.forwards import Forwards
from connectors.lark.inbound import to_event
from connectors.lark.payload import Json, part, string
from connectors.lark.threads import Threads
from connectors.model import Edited, Event, Message


class Intake:
    def __init__(
        self, threads: Threads, held: Forwards, on_message: Callable[[Message], Message]
    ) -> None:
        """`on_message` is shown each message, and returns the one to hand over."""
        self._threads = threads
        self._forwards = held
        self._on_message = on_message
        self._turns = WeakValueDictionary[str, asyncio.Lock]()

    async def take(self, envelope: Json, listener: Listener, *, bot: str) -> Event | None:
        """Have an event committed and return it, unless it is one that we do not act on."""
        body = part(envelope, "event")
        said, storing = part(body, "message"), None
        chat = string(said, "chat_id") or string(body, "chat_id")
        async with self._turns.setdefault(chat, asyncio.Lock()):
            await self._threads.complete(said)
            event = to_event(envelope, bot=bot)
            if isinstance(event, Edited):
                event = replace(event, message=self._on_message(event.message))
            elif isinstance(event, Message):
                event = self._on_message(event)
                if await self._forwards.settle(event):
                    return event
                if forwards.is_forward(event):
                    storing = self._forwards.hold(event, listener.accept)
        if event:
            await (storing or listener.accept(event))
        return event
