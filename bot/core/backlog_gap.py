"""Tracks which chats have caught up after a connection, and so whose live events must wait."""

import asyncio
from collections.abc import Container
from dataclasses import dataclass, field

from connectors.model import Address, Click, Edited, Event, HomeOpened, Message


@dataclass(slots=True)
class Gap:
    """A catch-up's progress. It is used only in transactions, so no event slips past a release."""

    is_closed: bool = False
    released: set[str] = field(default_factory=set)
    released_threads: set[Address] = field(default_factory=set)
    """The threads that are released in chats that are still being read."""
    unread_threads: set[Address] = field(default_factory=set)
    """The threads that were left for later when their chats were released."""
    has_news: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when events may be waiting."""

    def holds(self, event: Event, waiting: Container[str]) -> bool:
        """Whether an event must wait. `waiting` chats still hold events: a release can fail."""
        if isinstance(event, Click | HomeOpened):  # These need no place in the order.
            return False
        return chat_of(event) in waiting or not self.is_past(thread_of(event))

    def is_past(self, thread: Address) -> bool:
        """Whether a thread's events need not wait for its history any more."""
        with_chat = thread.chat in self.released and thread not in self.unread_threads
        return self.is_closed or with_chat or thread in self.released_threads


def thread_of(event: Event) -> Address:
    return Address(chat=chat_of(event), thread=event.thread if isinstance(event, Message) else None)


def chat_of(event: Event) -> str:
    return (event.message if isinstance(event, Edited) else event).chat
