"""Holds a turn's tool calls while it is parked, and keeps what people decided meanwhile."""

import asyncio
import hashlib

from bot.base.codec import encode
from bot.link import messages as link


def digest_of(*request: object) -> str:
    """Name a request by what it asks for, so that a new process of the agent can make it again."""
    return hashlib.sha256(encode(request)).hexdigest()[:32]


def is_same_setting(before: link.Start, now: link.Start) -> bool:
    """Whether the agent that was started for `before` may go on as `now` says."""
    first, second = (
        (start.agent, start.workspace, start.permissions, start.rules.deny, start.has_policy)
        for start in (before, now)
    )
    return first == second


class Parking:
    def __init__(self, resumption: link.Resumption) -> None:
        self.is_parked = False
        """Stays true if the turn is ended while it is parked, as it will be started again."""
        self._decided = list(resumption.decided)
        self._gate = asyncio.Event()
        self._gate.set()

    def park(self) -> None:
        self.is_parked = True
        self._gate.clear()

    def resume(self) -> None:
        self.is_parked = False
        self._gate.set()

    def release_waiters(self) -> None:
        self._gate.set()

    async def wait(self) -> None:
        """Wait until the turn is not parked, or has ended."""
        await self._gate.wait()

    def take_decision(self, digest: str) -> link.Decide | None:
        """Take what was decided about a request while the turn was parked. Each counts once."""
        for number, (decided, _) in enumerate(self._decided):
            if decided == digest:
                return self._decided.pop(number)[1]
        return None
