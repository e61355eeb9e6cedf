"""Tokens spent, from reports that cover a thread's whole life and are often repeated."""

from bot.host.drivers.base import Json
from bot.link.messages import Usage


class Meter:
    def __init__(self) -> None:
        self._totals: dict[str, Json] = {}
        self._turns: dict[str, str] = {}
        self._models: dict[str, str] = {}
        """The models of subagents, by thread."""

    def spent(self, method: str, params: Json, model: str) -> Usage | None:
        """The usage that a notification adds. A resumed thread first repeats its earlier turn."""
        match method, params:
            case "turn/started", {"threadId": str(thread), "turn": {"id": str(turn)}}:
                self._turns[thread] = turn
            case "item/completed", {"item": {"model": str(theirs)} as item} if theirs:
                for thread in item.get("receiverThreadIds") or [item.get("agentThreadId", "")]:
                    self._models[thread] = theirs
            case "thread/tokenUsage/updated", {"threadId": str(thread), "tokenUsage": dict(usage)}:
                is_new = usage["total"] != self._totals.get(thread)
                self._totals[thread] = usage["total"]
                if is_new and params["turnId"] == self._turns.get(thread):
                    return _usage(self._models.get(thread, model), usage["last"])
        return None


def _usage(model: str, counts: Json) -> Usage:
    """Convert Codex's counts, whose input includes the cache and output the reasoning."""
    read, written = counts["cachedInputTokens"], counts.get("cacheWriteInputTokens", 0)
    fresh = max(counts["inputTokens"] - read - written, 0)
    return Usage(model, fresh, counts["outputTokens"], read, written)
