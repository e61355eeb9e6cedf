"""Why a request of Claude's failed."""

from bot.host.drivers.base import Json
from bot.host.drivers.diagnosis import diagnose
from bot.link.messages import Failure, UsageLimit


class Failures:
    """Keeps the state of a subscription's limits, of which a process tells only the changes."""

    def __init__(self) -> None:
        self._state: Json = {}

    def read(self, event: Json) -> None:
        match event:
            case {"type": "rate_limit_event", "rate_limit_info": dict(state)}:
                self._state = state

    def of_result(self, result: Json) -> Failure:
        detail = str(result.get("result") or "\n".join(result.get("errors", [])))
        if detail.startswith("No conversation found"):
            return Failure(kind="conversation_lost", output=detail)
        return self.of_request(detail, result.get("api_error_status"))

    def of_request(self, text: str, status: int | None) -> Failure:
        if status != 429 or self._state.get("status") != "rejected":
            return Failure(kind=diagnose(text, status), output=text)
        window, resets_at = self._state.get("rateLimitType"), self._state.get("resetsAt")
        if not (window or resets_at):  # A busy server rejects too, but names no limit and no time.
            return Failure(kind="rate_limit", output=text)
        limit = UsageLimit(
            resets_at=resets_at if isinstance(resets_at, int | float) else None,
            is_for_all_models=window in ("five_hour", "seven_day"),
        )
        return Failure(kind="usage_limit", output=text, limit=limit)
