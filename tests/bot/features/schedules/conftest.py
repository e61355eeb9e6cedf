import math
import time

import pytest

from bot.core import job_runner


class Clock:
    def __init__(self):
        self.ahead, self._real = 0, time.time

    def __call__(self):
        return self._real() + self.ahead


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(time, "time", clock := Clock())
    monkeypatch.setattr(time, "time_ns", lambda: int(clock() * 10**9))
    # Time passes here, for the platform too. Taken for a sleep, it would cut the sockets.
    monkeypatch.setattr("bot.base.clock.LEAP", math.inf)
    monkeypatch.setattr(job_runner, "MAX_SLEEP", 0.02)
    return clock
