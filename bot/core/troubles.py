"""What the gateway has at hand about its troubles, so that the usual path asks no database."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class Troubles:
    keys: set[str] = field(default_factory=set)
    """Those of all open alerts, and perhaps of a few that have ended."""
    paired: dict[str, list[str]] = field(default_factory=dict)
    """Each bot's owners, for when the database cannot tell any more."""
    is_stopping: bool = False
    only_sessions: frozenset[str] | None = None
    """While memory is critical: the sessions whose agents run already. No other may start one."""
