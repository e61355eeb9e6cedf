"""Answering one person in a group, so that nobody else sees it."""

from typing import Protocol, runtime_checkable

from connectors.card import Card
from connectors.model import Address


@runtime_checkable
class PrivateReplies(Protocol):
    """A connector that has ephemeral messages. They count against the rate named `post`."""

    async def post_privately(self, to: Address, card: Card, *, person: str) -> None:
        """Show a card without buttons to one person. It is never edited or looked for.

        After `Refused` or `Gone`, the card is posted as usual.
        """
