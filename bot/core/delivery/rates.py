"""Keeps one bot's calls within the rates that its connector declares."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from connectors.base import Rate

Kind = Literal["post", "edit", "upload", "read"]

SWEEP_AT = 1000
LONG_WINDOW = 10.0
"""Seconds from which a rate's window is too long to wait for once it is full."""
LIVE_SHARE = 2 / 3
"""The share that optional calls get of a rate that edits have in common with posts."""


@dataclass(frozen=True, slots=True)
class ApiCall:
    kind: Kind
    chat: str
    message: str


@dataclass(frozen=True, slots=True)
class Reserve:
    """The edits that only a person's decision may use: at most a third of any rate."""

    due: int = 0
    expected: int = 0
    """The decisions yet to be made. Only long windows keep room for them."""

    def of(self, rate: Rate) -> int:
        if rate.call not in ("edit", "write") or rate.scope == "message":
            return 0
        return min(self.due + self.expected * (rate.seconds >= LONG_WINDOW), rate.count // 3)


NO_RESERVE = Reserve()


class Rates:
    """Rate limits as sliding windows. `spare` is how many of the bot's calls to leave free."""

    def __init__(self, rates: Sequence[Rate]) -> None:
        self._rates = rates
        self._made: dict[tuple[Rate, str], deque[float]] = {}
        self._paused_until: dict[Kind, float] = {}

    def wait(self, call: ApiCall, *, spare: int = 0, reserve: Reserve = NO_RESERVE) -> float:
        """Seconds until the call may be made."""
        ready = [self._paused_until.get(call.kind, 0.0) if spare else 0.0]
        for rate, target in self._windows(call):
            allowed = min(_share(rate, spare), rate.count - reserve.of(rate))
            made = self._made.get((rate, target), ())
            ready += [made[-allowed] + rate.seconds] if len(made) >= allowed else []
            if spare and made and rate.call == "write":
                ready.append(made[-1] + rate.seconds / (rate.count * LIVE_SHARE))
        return max(ready) - time.monotonic()

    def spacing(self, kind: Kind, *, spare: int) -> float:
        """The pause between calls that spreads them evenly, so that none has to wait long."""
        shared = (rate for rate in self._rates if rate.call == kind and rate.scope == "bot")
        return max((rate.seconds / _share(rate, spare) for rate in shared), default=0)

    def spend(self, call: ApiCall) -> None:
        now = time.monotonic()
        if len(self._made) >= SWEEP_AT:
            self._made = {
                k: made for k, made in self._made.items() if made[-1] + k[0].seconds > now
            }
        for rate, target in self._windows(call):
            self._made.setdefault((rate, target), deque(maxlen=rate.count)).append(now)

    def pause(self, kind: Kind, seconds: float) -> None:
        """Delay all optional calls of a kind, because the platform asked one to wait."""
        self._paused_until[kind] = time.monotonic() + seconds

    def _windows(self, call: ApiCall) -> Iterator[tuple[Rate, str]]:
        targets = {"bot": "", "chat": call.chat, "message": call.message}
        kinds = (call.kind,) if call.kind == "read" else (call.kind, "write")
        for rate in self._rates:
            if rate.call in kinds and (pool := rate.pool(targets[rate.scope])) is not None:
                yield rate, pool


def _share(rate: Rate, spare: int) -> int:
    """The calls allowed in a window. However many cards are live, they keep at least a tenth."""
    return max(rate.count - spare, rate.count // 10, 1) if rate.scope == "bot" else rate.count
