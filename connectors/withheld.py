"""For a platform that sends no event when another bot speaks."""

from typing import Protocol, runtime_checkable

from connectors.model import Message


@runtime_checkable
class Withheld(Protocol):
    async def from_other_bots(self, chat: str, *, since: float) -> list[Message]:
        """Return what other bots said in a chat from this Unix time on, oldest first."""
