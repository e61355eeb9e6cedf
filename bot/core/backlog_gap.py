"""Tracks which chats have caught up after a connection, and so whose live events must wait."""

import asyncio
from collections.abc import Container
from dataclasses import dataclass, field

from connectors.model import Address, Click, Edited, Event, Message


@dataclass(slots=True)
class Gap:
    """A catch-up's progress. It is used only in transactions, so no event slips past a release."""

    is_closed: bool = False
    released: set[str] = field(default_factory=set)
    released_threads: set[Address] = field(default_factory=set)
    """The threads that are released in chats that are still being read."""
    has_news: asyncio.Event = field(default_factory=asyncio.Event)
    """Set when events may be waiting."""

    def holds(self, event: Event, waiting: Container[str]) -> bool:
        """Whether an event must wait. `waiting` chats still hold events: a release can fail."""
        if isinstance(event, Click):  # It names what it acts on, and needs no place in the order.
            return False
        chat = chat_of(event)
        is_released = chat in self.released or thread_of(event) in self.released_threads
        return chat in waiting or not (self.is_closed or is_released)


def thread_of(event: Event) -> Address:
    return Address(chat=chat_of(event), thread=event.thread if isinstance(event, Message) else None)


def chat_of(event: Event) -> str:
    return (event.message if isinstance(event, Edited) else event).chat
