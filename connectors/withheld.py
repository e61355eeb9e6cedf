"""For a platform that sends no event, or no whole one, when another bot speaks."""

from typing import Protocol, runtime_checkable

from connectors.model import Message


@runtime_checkable
class Withheld(Protocol):
    async def from_other_bots(self, chat: str, *, since: float) -> list[Message]:
        """Return what other bots said in a chat from this Unix time on, oldest first."""


@runtime_checkable
class BotActivity(Protocol):
    """A `Withheld` connector that may know when no other bot has spoken, and so saves the polls."""

    async def until_other_bots_may_have_spoken(self, chat: str) -> None:
        """Wait until the chat is worth reading again. If nothing tells, return at once."""
