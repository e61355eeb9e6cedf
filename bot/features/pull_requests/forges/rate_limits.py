"""How long a forge wants to hear nothing from us, by the headers of its answer."""

import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

UNSTATED_WAIT = 60.0
"""What GitHub asks for after a secondary limit that names no time."""
LONGEST_WAIT = 3660.0
_EPOCH = 1e9
"""A smaller `RateLimit-Reset` counts seconds from now, and a larger one is a point in time."""


def pause_after(status: int, headers: Mapping[str, str], reason: str = "") -> float:
    """Seconds to wait, or 0. An answer that used up the limit asks for a pause too."""
    now = time_of_answer(headers)
    waits = []
    if status >= 400 and (retry := headers.get("Retry-After")):
        waits.append(int(retry) if retry.isdecimal() else (_date(retry) or now) - now)
    for prefix in ("X-RateLimit-", "RateLimit-"):
        reset = headers.get(f"{prefix}Reset", "")
        if headers.get(f"{prefix}Remaining") == "0" and reset.isdecimal():
            waits.append(int(reset) - (now if int(reset) > _EPOCH else 0))
    if waits:
        return min(max(*waits, 1), LONGEST_WAIT)
    is_limited = status == 429 or (status == 403 and "rate limit" in reason.lower())
    return UNSTATED_WAIT if is_limited else 0


def time_of_answer(headers: Mapping[str, str]) -> float:
    return _date(headers.get("Date", "")) or time.time()


def _date(text: str) -> float | None:
    try:
        return parsedate_to_datetime(text).timestamp()
    except ValueError:
        return None
