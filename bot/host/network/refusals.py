"""Reports a session's refused connections on its running turn, or else on its last one."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from bot.link import messages as link

MAX_SESSIONS = 1000


@dataclass(slots=True)
class _Listener:
    report: Callable[[link.HostRefused], Awaitable[None]] | None = None
    told: list[link.HostRefused] = field(default_factory=list)


class Refusals:
    def __init__(self) -> None:
        self._turns: dict[str, _Listener] = {}
        self._checks: dict[str, _Listener] = {}

    def follow(self, session: str, report: Callable[[link.HostRefused], Awaitable[None]]) -> None:
        """Report to a session's new turn from now on."""
        self._turns.pop(session, None)
        self._turns[session] = _Listener(report)
        if len(self._turns) > MAX_SESSIONS:
            del self._turns[next(iter(self._turns))]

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
