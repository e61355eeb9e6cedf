"""An MCP server as its user declared it, in one form for all agents."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

Json = dict[str, Any]

_REFERENCE = re.compile(r"\$\{(\w+)(?::-((?:(?!\$\{)[^}])*))?\}")


@dataclass(frozen=True, slots=True)
class StdioServer:
    command: str
    args: tuple[str, ...] = field(default=(), repr=False)
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    cwd: str = ""

    def texts(self) -> tuple[str, ...]:
        return self.command, *self.args, *self.env.values(), self.cwd

    def mapped(self, change: Callable[[str], str]) -> Self:
        env = {name: change(value) for name, value in self.env.items()}
        args = tuple(map(change, self.args))
        return replace(self, command=change(self.command), args=args, env=env, cwd=change(self.cwd))


@dataclass(frozen=True, slots=True)
class HttpServer:
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    is_sse: bool = False
    """It speaks the older transport, which agents call `sse`."""

    def texts(self) -> tuple[str, ...]:
        return self.url, *self.headers.values()

    def mapped(self, change: Callable[[str], str]) -> Self:
        headers = {name: change(value) for name, value in self.headers.items()}
        return replace(self, url=change(self.url), headers=headers)


McpServer = StdioServer | HttpServer
"""Its texts may hold `${NAME}` and `${NAME:-default}`. A driver rewrites other spellings so."""


def references(server: McpServer) -> Iterator[str]:
    return (found[1] for text in server.texts() for found in _REFERENCE.finditer(text))


def is_expandable(server: McpServer) -> bool:
    """Whether it has no other `${…}`. Arguments do not count, since they may be a shell's."""
    checked = replace(server, args=()) if isinstance(server, StdioServer) else server
    return not any("${" in _REFERENCE.sub("", text) for text in checked.texts())


def expanded(server: McpServer, environ: Mapping[str, str]) -> McpServer:
    def value(found: re.Match[str]) -> str:
        return environ.get(found[1]) or found[2] or ""

    return server.mapped(lambda text: _REFERENCE.sub(value, text))
