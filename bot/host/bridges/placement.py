"""Decides where one of the user's MCP servers runs.

A secret inside can be read by the agent, and a server outside acts as the user. So a server
about which there is doubt gets a sandbox of its own, where neither mistake is made.
"""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Literal

from bot.base.secrecy import may_have_secret, surely_has_secret
from bot.host.bridges.declarations import HttpServer, McpServer, StdioServer

Placement = Literal["inside", "own_sandbox", "outside"]

_WORKS_ON_FILES = re.compile(
    r"(?<![a-z])(file-?system|fs|shell|terminal|commander|commands|exec|code-runner|serena)(?![a-z])"
    r"|server[-_]git(?![a-z])"
)


def placement_of(name: str, server: McpServer, used: Mapping[str, str]) -> Placement:
    """`used` are the variables, possibly secret, that were expanded in the declaration."""
    if isinstance(server, HttpServer):
        return "outside"  # Nothing runs here, and the closed network would stop its requests.
    variables = {**used, **server.env}
    if surely_has_secret(server.args, variables):
        return "own_sandbox" if works_on_files(name, server) else "outside"
    return "own_sandbox" if may_have_secret(server.args, variables) else "inside"


def works_on_files(name: str, server: StdioServer) -> bool:
    """Whether its name, or its program's, says that a server opens files or runs commands."""
    words = (word for word in (server.command, *server.args) if "://" not in word)
    names = name, *(PurePath(word).name for word in words)
    return any(_WORKS_ON_FILES.search(it.lower()) for it in names)
