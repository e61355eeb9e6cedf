"""Why a request of Claude's failed."""

from bot.host.drivers.base import Json
from bot.host.drivers.diagnosis import diagnose
from bot.link.messages import Failure, FailureKind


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
        return Failure(kind=self.kind_of(detail, result.get("api_error_status")), output=detail)

    def kind_of(self, text: str, status: int | None) -> FailureKind:
        if status != 429 or self._state.get("status") != "rejected":
            return diagnose(text, status)
        # A busy server rejects too, but names no limit and no time.
        is_spent = self._state.get("rateLimitType") or self._state.get("resetsAt")
        return "usage_limit" if is_spent else "rate_limit"
