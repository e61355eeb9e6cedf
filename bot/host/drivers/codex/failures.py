"""Codex's errors, as our kinds of failure."""

from bot.host.drivers.base import Json
from bot.host.drivers.diagnosis import diagnose
from bot.host.drivers.jsonrpc import RpcError
from bot.link.messages import Failure, FailureKind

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


def of_turn(error: Json) -> Failure:
    said = "\n".join(filter(None, (error.get("message"), error.get("additionalDetails"))))
    return Failure(kind=_kind(error.get("codexErrorInfo"), said), output=said)


def of_call(error: RpcError) -> Failure:
    said = str(error)
    is_lost = said.startswith(_LOST)
    return Failure(kind="conversation_lost" if is_lost else diagnose(said), output=said)


def _kind(info: object, said: str) -> FailureKind:
    if isinstance(info, str) and info in _KINDS:
        return _KINDS[info]
    match list(info.values()) if isinstance(info, dict) else None:
        case [{"httpStatusCode": int(status)}]:
            return diagnose(said, status)
        case [{"httpStatusCode": None}]:
            return "provider_down"
    return "not_logged_in" if "Missing environment variable" in said else diagnose(said)
