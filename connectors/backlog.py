"""For a platform that keeps what was said while we were not listening."""

from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from connectors.model import Address, Message

MAX_MISSED = 1000
"""Messages that one reading goes through."""


@dataclass(frozen=True, slots=True)
class Missed:
    messages: list[Message]
    """Oldest first, each as its event would have been. Never our own."""
    threads: dict[str, bool] = field(default_factory=dict)
    """For a chat's latest messages, newest first: whether their threads may hold later ones."""
    is_cut: bool = False
    """There were more than `MAX_MISSED`."""


@runtime_checkable
class Backlog(Protocol):
    """A connector that can read what it missed. Each call counts as a `read` in its rates."""

    async def chats(self, *, limit: int) -> list[str]:
        """Return the chats that the bot is in, as far as the platform lists them."""

    async def missed(self, where: Address, *, since: float) -> Missed:
        """Return what was said after this Unix time, in a thread or outside a chat's threads."""
