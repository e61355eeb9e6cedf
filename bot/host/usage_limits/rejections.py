"""What the credentials proxy learns when a provider turns a call down for lack of quota."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from bot.host.usage_limits.wording import seconds_in

STATUSES = 402, 403, 429


@dataclass(frozen=True, slots=True)
class Rejection:
    at: float
    body: str
    resets_at: float | None


def reset_in(headers: Mapping[str, str], now: float) -> float | None:
    """The Unix time at which the last of the used-up limits resets, if the headers name one."""
    lowered = {name.lower(): value for name, value in headers.items()}
    times = []
    for value in _values(lowered):
        with contextlib.suppress(ValueError):
            times.append(_time_of(value, now))
    return max(times, default=None)


def _values(headers: dict[str, str]) -> Iterator[str]:
    """Providers name the reset of every limit, also of those that have room left."""
    for name, value in headers.items():
        if name == "retry-after":
            yield value
        elif name == "anthropic-ratelimit-unified-reset":
            if headers.get("anthropic-ratelimit-unified-status") == "rejected":
                yield value
        elif name.startswith("x-codex-") and name.endswith("-reset-at"):
            if headers.get(name.replace("reset-at", "used-percent"), "").startswith("100"):
                yield value
        elif "ratelimit-" in name and headers.get(name.replace("reset", "remaining")) == "0":
            yield from [value] if "reset" in name else []


def _time_of(value: str, now: float) -> float:
    """Read seconds from now, a Unix time in seconds or milliseconds, a duration or a date."""
    if value.replace(".", "", 1).isdecimal():
        number = float(value[:20])
        return number / 1000 if number > 1e12 else number if number > 1e9 else now + number
    if value.endswith(("s", "m", "h")):
        return now + seconds_in(value)
    return parsedate_to_datetime(value).timestamp()
