"""Showing the state and the title of a thread's session in the platform's own way."""

from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from connectors.model import Address

State = Literal["working", "waiting", "idle", "closed"]
"""`waiting` is for a person's answer."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ThreadState:
    state: State
    title: str = ""
    """Empty if the thread has no session of its own."""
    asker: str | None = None


@runtime_checkable
class ThreadStatus(Protocol):
    """A connector whose platform lists an agent's threads, each with its state."""

    async def show_state(self, thread: Address, state: ThreadState) -> None:
        """Show it until the next call. It is optional, so a refusal stays out of `Context.scopes`.

        The platform's own Stop and rename come as `/stop` and `/rename`, in invisible messages.
        """
