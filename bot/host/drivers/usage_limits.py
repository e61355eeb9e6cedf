"""Tells a usage limit from a busy minute and from an empty balance, and finds its reset time.

Only errors are read here, and never what the model or a command has written.
"""

import contextlib
import re
import time
from datetime import tzinfo

from msgspec.structs import replace

from bot.base.timing import zone_named
from bot.host.turns.turn import Turn
from bot.host.usage_limits import wording
from bot.host.usage_limits.rejections import Rejection
from bot.link.messages import Failure, UsageLimit

LONG_WAIT = 120.0
"""Seconds. A rate limit that lasts longer is waited for in the queue, and not in a slot."""
RECENT = 30.0
"""Seconds for which the proxy's last rejection explains an agent's failure."""
MAX_READ = 4000

_REACHED = re.compile(
    r"(hit|reached|exceeded) (your|the) [\w' -]{0,40}(?<!rate.)limit"
    r"|(?<!not your )usage.limit.{0,20}(reached|exceeded)"
    r"|exhausted your daily quota",
    re.IGNORECASE,
)
_BRIEF = re.compile(r"concurren|per.(minute|second)|\b[RT]PM\b", re.IGNORECASE)
_UNPAID = re.compile(
    r"credit balance|insufficient.?(quota|balance|credit)|plan and billing|payment required",
    re.IGNORECASE,
)


def explained(turn: Turn, failure: Failure, retry_at: float | None = None) -> Failure:
    """A turn's failure with all that is known of the usage limit behind it, if there is one."""
    now, seen = time.time(), turn.rejection
    seen = seen if seen and now - seen.at < RECENT else None
    failure = classify(failure, now, rejection=seen, retry_at=retry_at, zone=_zone_of(turn))
    limit = failure.limit and replace(failure.limit, model=turn.start.agent.model or "")
    return replace(failure, limit=limit)


def lasting(turn: Turn, failure: Failure, retry_at: float | None = None) -> Failure | None:
    """For an agent that is about to try again: the failure to end with, if that is of no use."""
    failure = explained(turn, failure, retry_at)
    if not (limit := failure.limit):
        return None
    # Google words a busy minute as it does an unpaid bill.
    is_far = limit.resets_at and limit.resets_at > time.time() + LONG_WAIT
    return failure if is_far or _says_reached(failure.output[:MAX_READ]) else None


def classify(
    failure: Failure,
    now: float,
    *,
    rejection: Rejection | None = None,
    retry_at: float | None = None,
    zone: tzinfo | None = None,
) -> Failure:
    """`retry_at` is when the agent itself would try again, which follows the provider's advice."""
    if failure.kind not in ("usage_limit", "rate_limit"):
        return failure
    if failure.limit and failure.limit.resets_at:
        return failure
    body = rejection.body[:MAX_READ] if rejection else ""
    words = f"{failure.output[:MAX_READ]}\n{body}"
    named = wording.reset_in(words, now, zone)
    if _UNPAID.search(words) and not named:
        return replace(failure, kind="usage_limit", limit=UsageLimit(needs_payment=True))
    advised = retry_at if retry_at and retry_at > now + LONG_WAIT else None
    resets_at = (rejection and rejection.resets_at) or advised or named
    is_timed = resets_at and (failure.kind == "usage_limit" or resets_at > now + LONG_WAIT)
    if not (failure.limit or is_timed or _says_reached(words)):
        return failure
    # Some agents pass on nothing but the status.
    output = failure.output if failure.kind == "usage_limit" else body or failure.output
    limit = replace(failure.limit or UsageLimit(), resets_at=resets_at)
    return replace(failure, kind="usage_limit", output=output, limit=limit)


def _says_reached(words: str) -> bool:
    return bool(_REACHED.search(words)) and not _BRIEF.search(words)


def _zone_of(turn: Turn) -> tzinfo | None:
    """The zone that the agent writes times in, if that is not the host's."""
    with contextlib.suppress(LookupError, ValueError, OSError):
        return zone_named(turn.start.agent.env["TZ"])
    return None
