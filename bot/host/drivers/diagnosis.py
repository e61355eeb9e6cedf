"""From a provider's status and words to the kind of failure, which decides what happens next."""

import re

from bot.link.messages import FailureKind

_SIGNS: tuple[tuple[FailureKind, str], ...] = (
    ("usage_limit", r"(?<!not your )usage.?limit|hit your .*(?<!rate )limit|exhausted your"),
    ("usage_limit", r"credit balance|insufficient.?quota|billing"),
    ("context_full", r"prompt is too long|context.?(window|length|overflow)|token count.*exceeds"),
    ("unknown_model", r"selected model|model.{0,80}(not.?found|does not exist)|unknown model"),
    ("not_logged_in", r"not logged in|/login|unauthorized|authenticat"),
    ("not_logged_in", r"(invalid|incorrect).{0,3}api.?key|api key not valid"),
    ("rate_limit", r"rate.?limit|too many requests"),
    ("provider_down", r"overloaded|unable to connect|connection (error|refused)|ECONN|timed out"),
)
_STATUSES: dict[int, FailureKind] = {
    401: "not_logged_in",
    402: "usage_limit",
    404: "unknown_model",
    413: "context_full",
    429: "rate_limit",
}


def diagnose(text: str, status: int | None = None) -> FailureKind:
    """Find a failure's kind, by its words first: a spent plan and a busy minute both give 429."""
    found = (kind for kind, sign in _SIGNS if re.search(sign, text[:2000], re.IGNORECASE))
    if status == 404:  # Its words repeat the name of a model, which can be anything.
        found = (kind for kind in found if kind != "usage_limit")
    by_status = "provider_down" if status and status >= 500 else _STATUSES.get(status or 0)
    return next(found, by_status or "agent_error")
