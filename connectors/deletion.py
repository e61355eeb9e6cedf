"""Taking a message of ours out of its chat."""

from typing import Protocol, runtime_checkable

from connectors.base import Sent


@runtime_checkable
class Deletion(Protocol):
    """A connector that can delete what it has sent. Its rate is named `delete`."""

    async def delete(self, sent: Sent) -> None:
        """Delete what `post` or `upload` returned. It may raise `Gone` if that is gone already."""
