"""Reports a session's refused connections on its running turn, or else on its last one."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol
from weakref import WeakValueDictionary

from bot.link import messages as link

MAX_SESSIONS = 1000


class RunningTurn(Protocol):
    report: Callable[[link.EventBody], Awaitable[None]]
    has_used_tools: bool


@dataclass(slots=True)
class _Listener:
    report: Callable[[link.HostRefused], Awaitable[None]] | None = None
    told: list[link.HostRefused] = field(default_factory=list)


class Refusals:
    def __init__(self) -> None:
        self._turns: dict[str, _Listener] = {}
        self._running = WeakValueDictionary[str, RunningTurn]()
        self._checks: dict[str, _Listener] = {}
        """By session, who listens to a command that runs outside any turn, such as `check`."""

    def follow(self, session: str, turn: RunningTurn) -> None:
        """Report to a session's new turn from now on."""
        self._turns.pop(session, None)
        self._turns[session], self._running[session] = _Listener(turn.report), turn
        if len(self._turns) > MAX_SESSIONS:
            del self._turns[next(iter(self._turns))]

    def has_used_tools(self, session: str) -> bool:
        return bool((turn := self._running.get(session)) and turn.has_used_tools)

    @contextmanager
    def noting(self, session: str) -> Iterator[list[link.HostRefused]]:
        """Also list a session's refusals during the block, which belongs to no turn."""
        listener = self._checks[session] = _Listener()
        try:
            yield listener.told
        finally:
            self._checks.pop(session, None)

    async def tell(self, session: str, refusal: link.HostRefused) -> None:
        for listener in filter(None, (self._checks.get(session), self._turns.get(session))):
            if refusal not in listener.told and len(listener.told) < link.MAX_REFUSED:
                listener.told.append(refusal)
                if listener.report:
                    await listener.report(refusal)


REFUSALS = Refusals()
