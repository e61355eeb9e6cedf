"""Holds a turn's tool calls while it is parked, and keeps what people decided meanwhile."""

import asyncio
import hashlib

from msgspec.structs import replace

from bot.base.codec import encode
from bot.host.permissions.decisions import Request
from bot.link import messages as link


def digest_of(*asked: object) -> str:
    """Name what is asked, so that it is recognised when a new process of the agent asks again."""
    return hashlib.sha256(encode(asked)).hexdigest()[:32]


def digest_of_call(call: Request) -> str:
    return digest_of(call.kind, call.subjects, call.body, call.folder, call.leaves_sandbox)


def is_same_setting(before: link.Start, now: link.Start) -> bool:
    """Whether the agent that was started for `before` may go on as `now` says."""
    first, second = (
        (start.agent, workspace, start.permissions, start.rules.deny, start.has_policy)
        for start in (before, now)
        for workspace in [replace(start.workspace, moves_from=None)]
    )
    return first == second


class Parking:
    def __init__(self, resumption: link.Resumption) -> None:
        self.is_parked = False
        """Stays true if the turn is ended while it is parked, as it will be started again."""
        self._decided = list(resumption.decided)
        self._unused = {
            digest: decision.approval for digest, decision in self._decided if decision.allow
        }
        self._gate = asyncio.Event()
        self._gate.set()

    @property
    def unused_approvals(self) -> tuple[str, ...]:
        """The requests that were allowed, and that the agent has not made again."""
        return tuple(self._unused.values())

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

    def note_call(self, call: Request) -> None:
        """Note a call that may run, whether by a decision or by a rule that came with one."""
        if self._unused:
            self._unused.pop(digest_of_call(call), None)

    def take_decision(self, digest: str) -> link.Decide | None:
        """Take what was decided about a request while the turn was parked. Each counts once."""
        for number, (decided, _) in enumerate(self._decided):
            if decided == digest:
                return self._decided.pop(number)[1]
        return None
