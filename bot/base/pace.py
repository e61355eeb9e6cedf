"""Works out which runs of a schedule are due, even after the clock has jumped."""

import itertools
from dataclasses import dataclass

from msgspec import Struct

from bot.base.timing import Timing

GRACE = 3600.0
MAX_COUNTED = 1000

Stretch = tuple[float, float]
"""A period of time, including its start and excluding its end."""


class Trail(Struct, frozen=True):
    """The stored state needed to recover from a clock that was set far ahead by mistake."""

    skipped: Stretch | None = None
    """The latest due times that were missed by more than the grace period."""
    served: Stretch | None = None
    """Due times that came while the clock was ahead, and must not come again."""


@dataclass(frozen=True, slots=True)
class DueRuns:
    next_at: float | None
    trail: Trail
    count: int = 0
    """How many due times have come, up to `MAX_COUNTED`. Together they make one run at most."""
    is_in_time: bool = False
    """Whether the latest due time is within the grace period."""


def step(timing: Timing, next_at: float | None, trail: Trail, now: float, grace: float) -> DueRuns:
    if trail.skipped and now < trail.skipped[1] - grace:
        first, end = trail.skipped
        trail = Trail(served=(end, next_at) if next_at else None)
        return DueRuns(
            first if now - grace <= first else _following(timing, trail, now - grace), trail
        )
    if next_at is None or now < next_at:
        return DueRuns(next_at, trail)
    later = itertools.takewhile(lambda due: due <= now, timing.after(next_at))
    count = 1 + sum(1 for _ in itertools.islice(later, MAX_COUNTED - 1))
    fresh: float | None = next_at
    if next_at < now - grace:
        fresh = _following(timing, trail, now - grace)
        trail = Trail((next_at, min(fresh or now, now)), trail.served)
    return DueRuns(_following(timing, trail, now), trail, count, fresh is not None and fresh <= now)


def _following(timing: Timing, trail: Trail, when: float) -> float | None:
    due = timing.next_after(when)
    if due and trail.served and trail.served[0] <= due < trail.served[1]:
        return trail.served[1]
    return due
