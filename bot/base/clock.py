"""The clock for deadlines, which stands still while the machine sleeps."""

import threading
import time

TICK = 1.0
"""A process reads its clock this often, so that a longer gap can only mean that it did not run."""
LEAP = 5.0


class Clock:
    """The wall clock, less every sleep, freeze and jump.

    `time.monotonic` will not do: whether it runs in a sleep depends on the system, and it means
    nothing after a restart. A leap is taken out by whichever reading comes first after it, so no
    deadline can get ahead of its discovery.
    """

    def __init__(self) -> None:
        self.skipped = 0.0
        """Seconds that the wall clock is ahead of this one."""
        self.leaps = 0
        self._last = time.time(), time.monotonic()
        self._lock = threading.Lock()

    def now(self) -> float:
        with self._lock:
            (wall_before, steady_before) = self._last
            wall, steady = self._last = time.time(), time.monotonic()
            lived = passed if (passed := steady - steady_before) <= LEAP + TICK else TICK
            if abs(leap := wall - wall_before - lived) > LEAP:
                self.skipped += leap
                self.leaps += 1
            return wall - self.skipped
