"""What the user's settings for an agent say about the tools of its MCP servers.

The host reads those settings itself, outside the sandbox. It cannot take the agent's word that a
call needs no approval, because a command inside can pose as the agent or as its hook.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal

Permission = Literal["allow", "ask", "deny"]


@dataclass(frozen=True, slots=True)
class McpTool:
    server: str
    name: str
    annotations: Mapping[str, Any]
    """What its server says of it, such as `readOnlyHint`."""

    def is_left_out(self, *, only: Collection[str] | None, without: Collection[str] | None) -> bool:
        """Whether the lists of tools in its server's declaration keep it from the agent."""
        return self.name in (without or ()) or (only is not None and self.name not in only)


@dataclass(frozen=True, slots=True)
class ToolSettings:
    permission: Callable[[McpTool], Permission] = lambda _: "ask"
    resources: Permission = "ask"
    """For reading a resource, which agents do with a tool of their own."""
    wording: Callable[[McpTool, dict[str, Any]], str] | None = None
    """How the agent describes a call when it asks, if it does not give the arguments as JSON."""
