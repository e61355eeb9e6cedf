"""Marking a person's message with an emoji."""

from typing import Literal, Protocol, runtime_checkable

Reaction = Literal["taken", "done", "failed", "stopped"]
"""What a reaction says. Each connector chooses its platform's emoji for it."""


@runtime_checkable
class Reactions(Protocol):
    """A connector that can react to a message. Its rate is named `react`."""

    async def react(self, chat: str, message: str, reaction: Reaction) -> None:
        """Show a reaction, which may be there already.

        It is optional, so a `MissingScope` stays out of `Context.scopes`.
        """


@runtime_checkable
class ReactionRemoval(Protocol):
    """A connector whose new reaction does not replace its last. Its rate is named `unreact`."""

    async def unreact(self, chat: str, message: str, reaction: Reaction) -> None:
        """Remove a reaction of ours, which may be gone already, or date from before a restart."""
