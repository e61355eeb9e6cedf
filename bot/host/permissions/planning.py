"""What a turn may do while it plans: look and change nothing, whatever its mode and rules allow."""

from bot.host.permissions.decisions import Request

CHANGES_NOTHING = "You are planning, and may change nothing yet. Put this step in your plan."

# A subagent's own calls are judged like any other.
_LOOKING = {
    *("WebFetch", "WebSearch", "FetchURL", "webfetch", "websearch", "external_directory"),
    *("Agent", "Task", "AgentSwarm", "spawn_agent", "wait_agent", "close_agent"),
}


def only_looks(request: Request) -> bool:
    """Whether a request is known to change nothing."""
    if request.kind == "tool":
        return not request.leaves_sandbox and _LOOKING.issuperset(request.subjects)
    return request.kind == "read" or request.is_reading
