"""Answers to an agent's own tools for entering and leaving its plan mode."""

from bot.host.drivers.base import Decision, Turn

SHOWN = Decision(
    allow=False,
    reason="Your plan will be shown to people, who will answer in a later message. "
    "Change nothing, do not repeat the plan, and end your turn now.",
)
"""The answer when it asks to leave. So no process has to wait for people, however long."""

_NOBODY = Decision(allow=False, reason="Nobody is here to approve a plan. Go on without plan mode.")


def enter(turn: Turn) -> Decision:
    if turn.start.planning == "never":
        return _NOBODY
    turn.is_planning = True
    return Decision(allow=True)
