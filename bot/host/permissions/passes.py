"""The calls of MCP tools that a turn has let through. The bridge passes each on once."""

import json
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bot.host.permissions.decisions import Request

MAX_UNUSED = 256

_LONG = 63
_SHORTENED = re.compile(r"(.{30})_{3}(.{30})|(.{54}).{10}")
"""Of a long name, Gemini keeps the start and the end. Kimi keeps the start, and adds a hash."""


@dataclass(frozen=True, slots=True)
class McpCall:
    names: tuple[str, ...]
    """The names that rules and agents may have for its tool. People are shown the first."""
    arguments: dict[str, Any]
    wording: str | None = ""
    """The text in which an agent that shows no JSON asks about it. None stands for any text."""


@dataclass(frozen=True, slots=True)
class _Pass:
    request: Request
    is_approved: bool
    """Otherwise the call was only screened: no rule and no policy forbade it."""

    def is_for(self, call: McpCall) -> bool:
        if not _is_among(self.request.subjects[0], call.names):
            return False
        if self.request.language == "json":
            return bool(json.loads(self.request.body) == call.arguments)
        if call.wording:
            return self.request.body == call.wording
        return call.wording is None or not call.arguments


class Passes:
    def __init__(self) -> None:
        self._unused: deque[_Pass] = deque(maxlen=MAX_UNUSED)

    def give(self, request: Request, *, is_approved: bool) -> None:
        if request.kind == "tool":
            self._unused.append(_Pass(request, is_approved))

    def revoke_screened(self, request: Request) -> None:
        """Take back what screening gave, now that the agent asks about the call."""
        if (screened := _Pass(request, is_approved=False)) in self._unused:
            self._unused.remove(screened)

    def use(self, call: McpCall, *, needs_approval: bool) -> bool:
        """Use up a call's pass, if it has one."""
        for found in self._unused:
            if (found.is_approved or not needs_approval) and found.is_for(call):
                self._unused.remove(found)
                return True
        return False


def spellings(server: str, tool: str) -> tuple[str, ...]:
    """The names that agents give to a server's tool. They replace most punctuation in it."""
    plain = [re.sub(r"[^\w-]", "_", part, flags=re.ASCII) for part in (server, tool)]
    squeezed = [re.sub("_+", "_", part) for part in plain]
    forms = "mcp__{}__{}", "mcp_{}_{}", "{}_{}"
    return tuple(form.format(*it) for it in ((server, tool), plain, squeezed) for form in forms)


def is_spelling(name: str, names: Sequence[str]) -> bool:
    """Whether a name is one of these, exactly or as an agent shortens a long one."""
    return name in names or (len(name) >= _LONG and _is_among(name, names))


def _is_among(name: str, names: Sequence[str]) -> bool:
    name, *whole = (re.sub(r"\W", "_", it, flags=re.ASCII) for it in (name, *names))
    if name in whole or not (cut := _SHORTENED.fullmatch(name)):
        return name in whole
    return any(it.startswith(cut[1] or cut[3]) and it.endswith(cut[2] or "") for it in whole)
