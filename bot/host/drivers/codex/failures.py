"""Codex's errors, as our kinds of failure."""

from bot.host.drivers.base import Json
from bot.host.drivers.diagnosis import diagnose
from bot.host.drivers.jsonrpc import RpcError
from bot.link.messages import Failure, FailureKind, UsageLimit

_KINDS: dict[str, FailureKind] = {
    "contextWindowExceeded": "context_full",
    "usageLimitExceeded": "usage_limit",
    "apiKeySpendLimitExceeded": "usage_limit",
    "projectSpendLimitExceeded": "usage_limit",
    "organizationSpendLimitExceeded": "usage_limit",
    "rateLimitExceeded": "rate_limit",
    "flexUnavailable": "provider_down",
    "serverOverloaded": "provider_down",
    "internalServerError": "provider_down",
    "modelNotFound": "unknown_model",
    "unauthorized": "not_logged_in",
}
_LOST = ("no rollout found", "invalid session id")


def of_turn(error: Json, rate_limits: Json | None = None) -> Failure:
    """`rate_limits` is the latest state of the account's limits that Codex has told of."""
    said = "\n".join(filter(None, (error.get("message"), error.get("additionalDetails"))))
    kind = _kind(error.get("codexErrorInfo"), said)
    resets_at = _reset_of(rate_limits) if rate_limits and kind == "usage_limit" else None
    return Failure(kind=kind, output=said, limit=UsageLimit(resets_at) if resets_at else None)


def of_call(error: RpcError) -> Failure:
    said = str(error)
    is_lost = said.startswith(_LOST)
    return Failure(kind="conversation_lost" if is_lost else diagnose(said), output=said)


def _reset_of(rate_limits: Json) -> float | None:
    """When the last of the windows that are used up resets."""
    windows = (rate_limits.get(name) or {} for name in ("primary", "secondary"))
    spent = (window for window in windows if window.get("usedPercent", 0) >= 100)
    return max((window.get("resetsAt") or 0 for window in spent), default=0) or None


def _kind(info: object, said: str) -> FailureKind:
    if isinstance(info, str) and info in _KINDS:
        return _KINDS[info]
    match list(info.values()) if isinstance(info, dict) else None:
        case [{"httpStatusCode": int(status)}]:
            return diagnose(said, status)
        case [{"httpStatusCode": None}]:
            return "provider_down"
    return "not_logged_in" if "Missing environment variable" in said else diagnose(said)
