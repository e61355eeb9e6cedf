"""Has a tool call judged before it runs, for an agent that can only show it to a hook."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from bot.host.permissions.decisions import Decision
from bot.host.turns.turn import Turn

log = logging.getLogger(__name__)

HOOK_TOOL = "screen_call"
"""The MCP tool for a hook. It is not listed, so the model is never offered it."""

Json = dict[str, Any]


def verdict(decision: Decision, **more: Any) -> Json:
    """What a hook is answered. `more` is for the driver's own hook to read."""
    return {"allow": decision.allow, "reason": decision.reason, **more}


@dataclass(slots=True)
class Hook:
    """Where one session's hook sends each call, with the session's token.

    It calls `HOOK_TOOL`, or posts a JSON object to `url` and reads a `verdict`. Blank lines come
    before that while a person is waited for. A hook must veto on any other answer.
    """

    url: str = ""
    handler: Callable[[Turn, Json], Awaitable[Json]] | None = None
    """Set by the session's runner. Given the running turn and what was sent, returns a verdict."""

    async def judge(self, turn: Turn, call: Any) -> Json:
        reason = "No turn is running."
        if self.handler and not turn.ending.done():
            turn.touch()
            try:
                return await self.handler(turn, call)
            except Exception:
                log.exception("Could not judge a tool call")
                reason = "Crewline could not check this call, so it was not run."
        return verdict(Decision(allow=False, reason=reason))
