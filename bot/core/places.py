"""`Place`: the chat or thread where something is said."""

from dataclasses import dataclass
from typing import Protocol, Self

from connectors.model import Address

UNPOSTED = "~"
"""Starts the name of a thread that has no first message. What is said there goes to the chat."""


class _Located(Protocol):
    bot: str
    chat: str
    thread: str | None


@dataclass(frozen=True, slots=True)
class Place:
    """A chat or a thread, as one bot sees it."""

    bot: str
    chat: str
    thread: str | None = None
    to_person: bool = False
    """`chat` is a person's id, and stands for their direct messages."""

    @classmethod
    def of(cls, row: _Located) -> Self:
        """Where a session, a schedule or a flow lives."""
        return cls(row.bot, row.chat, row.thread)

    @property
    def address(self) -> Address:
        thread = None if self.thread and self.thread.startswith(UNPOSTED) else self.thread
        return Address(chat=self.chat, thread=thread, to_person=self.to_person)
