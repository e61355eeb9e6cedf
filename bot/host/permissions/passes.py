"""The calls of MCP tools that a turn has let through. The bridge passes each on once."""

import json
import re
from collections import deque
from dataclasses import dataclass
from typing import Any

from bot.host.permissions.decisions import Request

MAX_UNUSED = 256
_SHORTENED = 60
"""Agents cut a tool's name that is longer than about this. All of them keep its start."""
_KEPT = 24


@dataclass(frozen=True, slots=True)
class _Pass:
    request: Request
    is_screened: bool
    """Nothing forbade the call, and the agent may still ask about it."""

    def is_for(self, server: str, tool: str, arguments: Any) -> bool:
        name = self.request.subjects[0]
        length = _KEPT if len(name) >= _SHORTENED else None
        if _bare(name)[:length] not in (_bare(it)[:length] for it in spellings(server, tool)):
            return False
        # Not every agent shows the arguments of a call that it asks about.
        return self.request.language != "json" or json.loads(self.request.body) == arguments


class Passes:
    def __init__(self) -> None:
        self._unused: deque[_Pass] = deque(maxlen=MAX_UNUSED)

    def give(self, request: Request, *, is_screened: bool) -> None:
        if request.kind == "tool":
            self._unused.append(_Pass(request, is_screened))

    def suspend(self, request: Request) -> None:
        """Take back what screening gave, now that the agent asks about the call."""
        screened = [it for it in self._unused if it.is_screened]
        alike = [it for it in screened if it.request.subjects == request.subjects]
        for found in ([it for it in alike if it.request == request] or alike)[-1:]:
            self._unused.remove(found)

    def use(self, server: str, tool: str, arguments: Any) -> bool:
        for found in self._unused:
            if found.is_for(server, tool, arguments):
                self._unused.remove(found)
                return True
        return False


def spellings(server: str, tool: str) -> tuple[str, ...]:
    """The names that agents give to a server's tool."""
    return f"mcp__{server}__{tool}", f"mcp_{server}_{tool}", f"{server}_{tool}"


def _bare(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name, flags=re.ASCII)
