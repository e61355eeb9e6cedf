"""The reasons for a denial that a model must hear, even if its agent has no place for one."""

from bot.link.sizes import TOO_LARGE

DENIED_WITH_REASON = "A person denied this. Do not go round the denial. They said:"


def must_be_told(reason: str) -> bool:
    return reason.startswith((DENIED_WITH_REASON, TOO_LARGE))
