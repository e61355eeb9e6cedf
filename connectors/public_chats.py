"""Chats that people can read without being invited."""

from typing import Protocol, runtime_checkable


@runtime_checkable
class PublicChats(Protocol):
    """A connector whose platform has chats that are open to the whole organisation."""

    async def is_public(self, chat: str) -> bool:
        """Whether anyone in the organisation could read the chat."""

    async def reads_public_chats(self, person: str) -> bool:
        """Whether the person is such a one. Outsiders and the platform's own guests are not."""
