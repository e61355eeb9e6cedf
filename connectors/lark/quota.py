"""Holds calls back while the organisation's monthly quota is spent.

Lark does not count every API, so each kind of call is held back only once it has been refused.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from connectors.errors import TryAgain
from connectors.lark.failures import QuotaSpent

FIRST_PAUSE, MAX_PAUSE = 5.0, 600.0
"""Seconds between the calls that find out whether the quota is back. The pause doubles."""
MAX_WAIT = 30.0
"""What a caller is asked to wait at most, since another call may find the quota back sooner."""
FORGET_AFTER = 3600.0
"""Seconds without a refusal after which any call that works shows that the quota is back."""


@dataclass(frozen=True, slots=True)
class _Pause:
    began: float
    seconds: float


class Quota:
    def __init__(self) -> None:
        self.problem: str | None = None
        self._pauses: dict[str, _Pause] = {}

    @contextmanager
    def spending(self, call: str) -> Iterator[None]:
        """Wrap a call, or raise `TryAgain` in its place."""
        now = time.time()
        if pause := self._pauses.get(call):
            if 0 < (left := pause.began + pause.seconds - now) <= pause.seconds:
                raise TryAgain(self.problem or "", after=min(left, MAX_WAIT))
            self._pauses[call] = _Pause(now, min(2 * pause.seconds, MAX_PAUSE))
        try:
            yield
        except QuotaSpent as error:
            self.problem = str(error)
            pause = self._pauses.setdefault(call, _Pause(now, FIRST_PAUSE))
            raise TryAgain(self.problem, after=min(pause.seconds, MAX_WAIT)) from None
        if pause or all(now - other.began > FORGET_AFTER for other in self._pauses.values()):
            self.problem = ""
            self._pauses.clear()
