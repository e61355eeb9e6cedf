"""Giving a session a named place of its own inside a chat."""

from typing import Protocol, runtime_checkable

from connectors.base import Group, Groups


@runtime_checkable
class Topics(Groups, Protocol):
    """A connector that can make a topic, which is then a chat, and a session group like any other.

    Where a chat offers topics, a session gets one in place of a thread.
    """

    def offers_topics(self, chat: str) -> bool:
        """Whether it is worth asking for a topic here. It makes no request, on any thread."""

    async def create_topic(self, chat: str, *, name: str, key: str) -> Group:
        """Make a topic for everyone in the chat. Repeated with one `key`, it makes one at most."""
