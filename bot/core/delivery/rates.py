"""Keeps one bot's calls within the rates that its connector declares, and shares them fairly."""

import asyncio
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal, NamedTuple

from connectors.base import Rate

Kind = Literal["post", "edit", "upload", "delete", "read", "react", "unreact", "status"]

SWEEP_AT = 1000
LONG_WINDOW = 10.0
"""Seconds from which a rate's window is too long to wait for once it is full."""
LIVE_SHARE = 2 / 3
"""The share that optional calls get of a rate that edits have in common with posts."""
MAX_USED_PER_FREE = 5
"""An account may use this many calls of a long window for each one that it leaves free."""
OWN_SHARE = 1 / 4
"""Beyond this share of the bot's edits, one conversation leaves as many free as it has used."""
HEAD_START = 0.04
"""The part of a window by which an idle account beats the busiest one to a freed call."""
MAX_UNDER_WAY = 5.0
"""Seconds after which a call that has not ended begins to leave its windows."""

_WRITES = ("post", "edit", "upload")


@dataclass(frozen=True, slots=True)
class ApiCall:
    kind: Kind
    chat: str
    message: str
    account: str = ""
    """Who the call is for. Accounts take turns, and a call without one counts against nobody."""
    thread: str | None = None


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


class CallTimes(NamedTuple):
    """The Unix times of the calls in one window."""

    rate: str
    pool: str
    times: list[float]


class _Made(NamedTuple):
    at: float
    call: ApiCall


class _Window:
    """The latest calls that count against one rate."""

    def __init__(self, rate: Rate) -> None:
        self._rate = rate
        self.made: deque[_Made] = deque(maxlen=rate.count)
        self.under_way: list[_Made] = []

    @property
    def is_empty(self) -> bool:
        since = time.monotonic() - self._rate.seconds
        return not self.under_way and self.made[-1].at <= since

    def opens_at(self, call: ApiCall, *, spare: int, reserve: Reserve) -> float:
        rate, made = self._rate, self.counted()
        allowed = min(_share(rate, spare), rate.count - reserve.of(rate))
        opens_at = made[-allowed].at + rate.seconds if len(made) >= allowed else 0.0
        if call.account and self._is_half_full(made):
            opens_at = max(opens_at, self._turn_of(call, made, allowed))
        if spare and made and rate.call == "write":
            return max(opens_at, made[-1].at + rate.seconds / (rate.count * LIVE_SHARE))
        return opens_at

    def counted(self) -> Sequence[_Made]:
        """The calls, oldest first. One that is under way may be reaching the platform only now."""
        if not self.under_way:
            return self.made
        now = time.monotonic()
        moved = (_Made(min(at + MAX_UNDER_WAY, now), call) for at, call in self.under_way)
        return sorted((*self.made, *moved), key=attrgetter("at"))

    def _is_half_full(self, made: Sequence[_Made]) -> bool:
        half = (self._rate.count + 1) // 2
        return len(made) >= half and made[-half].at + self._rate.seconds > time.monotonic()

    def _turn_of(self, call: ApiCall, calls: Sequence[_Made], allowed: int) -> float:
        """When enough calls have left the window. The more an account has used, the later."""
        rate, used, used_here = self._rate, 0, 0
        for count, made in enumerate(reversed(calls), 1):
            if made.call.account == call.account:
                used += 1
                used_here += made.call.thread == call.thread
            if count == allowed or self._is_greedy(used, used_here, free=allowed - count):
                return made.at + rate.seconds * (1 + HEAD_START * used / rate.count)
        return 0.0

    def _is_greedy(self, used: int, used_here: int, *, free: int) -> bool:
        """A person's many threads may need most of a window. One conversation never does."""
        rate = self._rate
        floods = rate.call == "edit" and used_here >= max(free, rate.count * OWN_SHARE)
        return rate.seconds >= LONG_WINDOW and (floods or used >= MAX_USED_PER_FREE * free)


class Rates:
    """Rate limits as sliding windows. `spare` is how many of the bot's calls to leave free."""

    def __init__(self, rates: Sequence[Rate]) -> None:
        self._rates = rates
        self._windows: dict[tuple[Rate, str], _Window] = {}
        self._paused_until: dict[tuple[Kind, str | None], float] = {}
        self.has_news = asyncio.Event()
        """Set by each call that counts against a long window."""

    def wait(self, call: ApiCall, *, spare: int = 0, reserve: Reserve = NO_RESERVE) -> float:
        """Seconds until the call may be made."""
        paused = (call.kind, call.chat), (call.kind, None)
        ready = [self._paused_until.get(key, 0.0) for key in paused]
        for key in self._keys(call):
            if window := self._windows.get(key):
                ready.append(window.opens_at(call, spare=spare, reserve=reserve))
        return max(ready) - time.monotonic()

    def spacing(self, kind: Kind, *, spare: int) -> float:
        """The pause between calls that spreads them evenly, so that none has to wait long."""
        shared = (rate for rate in self._rates if rate.call == kind and rate.scope == "bot")
        return max((rate.seconds / _share(rate, spare) for rate in shared), default=0)

    def spend(self, call: ApiCall) -> None:
        now = time.monotonic()
        if len(self._windows) >= SWEEP_AT:
            self._windows = {key: it for key, it in self._windows.items() if not it.is_empty}
        for key in self._keys(call):
            self._window(*key).made.append(_Made(now, call))
            if key[0].seconds >= LONG_WINDOW:
                self.has_news.set()

    @contextmanager
    def making(self, call: ApiCall) -> Iterator[None]:
        """Count a call that was just spent until it ends, and from then on."""
        begun = _Made(time.monotonic(), call)
        windows = [*filter(None, map(self._windows.get, self._keys(call)))]
        for window in windows:
            if spent := next((made for made in reversed(window.made) if made.call == call), None):
                window.made.remove(spent)
            window.under_way.append(begun)
        try:
            yield
        finally:
            for window in windows:
                window.under_way.remove(begun)
                window.made.append(_Made(time.monotonic(), call))

    async def take(self, call: ApiCall, *, spare: int = 0) -> None:
        """Wait until the call may be made, and count it."""
        while (seconds := self.wait(call, spare=spare)) > 0:  # noqa: ASYNC110 (others may come first)
            await asyncio.sleep(seconds)
        self.spend(call)

    def pause(self, call: ApiCall, seconds: float) -> None:
        """Hold back calls like this one, as the platform asked: in its chat, or in all chats."""
        now = time.monotonic()
        is_shared = {rate.scope for rate, _ in self._keys(call)} == {"bot"}
        self._paused_until = {key: end for key, end in self._paused_until.items() if end > now}
        self._paused_until[call.kind, None if is_shared else call.chat] = now + seconds

    def recent(self) -> list[CallTimes]:
        """The calls in the long windows. A short window is over before a gateway has restarted."""
        ahead = time.time() - time.monotonic()
        return [
            CallTimes(_name(rate), pool, [round(made.at + ahead, 2) for made in window.counted()])
            for (rate, pool), window in self._windows.items()
            if rate.seconds >= LONG_WINDOW and not window.is_empty
        ]

    def recall(self, recent: Iterable[CallTimes]) -> None:
        """Count an earlier run's calls, in the windows that have none of this run's."""
        now, rates = time.monotonic(), {_name(rate): rate for rate in self._rates}
        ahead, nobodys = time.time() - now, ApiCall("read", "", "")
        for name, pool, times in recent:
            if (rate := rates.get(name)) and (rate, pool) not in self._windows:
                calls = (_Made(min(at - ahead, now), nobodys) for at in times)
                self._window(rate, pool).made.extend(calls)

    def _window(self, rate: Rate, pool: str) -> _Window:
        if (rate, pool) not in self._windows:
            self._windows[rate, pool] = _Window(rate)
        return self._windows[rate, pool]

    def _keys(self, call: ApiCall) -> Iterator[tuple[Rate, str]]:
        targets = {"bot": "", "chat": call.chat, "message": call.message}
        kinds = (call.kind, "write") if call.kind in _WRITES else (call.kind,)
        for rate in self._rates:
            if rate.call in kinds and (pool := rate.pool(targets[rate.scope])) is not None:
                yield rate, pool


def _name(rate: Rate) -> str:
    return f"{rate.call} {rate.scope} {rate.seconds:g}"


def _share(rate: Rate, spare: int) -> int:
    """The calls allowed in a window. However many cards are live, they keep at least a tenth."""
    return max(rate.count - spare, rate.count // 10, 1) if rate.scope == "bot" else rate.count
