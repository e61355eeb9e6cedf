"""Settings as trees of JSON values: how they are read, changed, and rid of their secrets."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bot.base.secrecy import is_secret
from bot.host.bridges.tool_settings import ToolSettings
from bot.host.credentials.keyring import Keyring
from bot.host.credentials.routes import PLACEHOLDER, Route
from bot.host.drivers.base import HttpServer, Json, Launch, McpServer, Place, Site, StdioServer
from bot.host.home.mentions import showing

MIN_SECRET = 8
"""A shorter value may be in a variable by chance."""
STRING = r'"(?:\\.|[^"\\])*"?'

_COMMENT = re.compile(rf"({STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(rf"({STRING})|,(?=\s*[]}}])", re.DOTALL)
_SECRET_NAME = re.compile(
    r"((api|access|secret|private|service).?key|token|secret|password|authorization)$",
    re.IGNORECASE,
)
_VARIABLES = "env", "environment", "headers", "custom_headers"
_RULES = "permission", "tools"
"""Their keys are patterns, such as `*secret`, and none may be lost."""


@dataclass(slots=True, kw_only=True, repr=False)
class Furnishings:
    """What a flavour starts its agent with in a sandbox, credentials still included."""

    files: dict[Path, str | None] = field(default_factory=dict)
    env: dict[str, str] = field(default_factory=dict)
    shown: list[Path] = field(default_factory=list)
    """The user's files that the settings name."""
    overlays: dict[Path, str] = field(default_factory=dict)
    """Its plugins' manifests, without their secrets."""

    def added_to(self, site: Site) -> Site:
        return showing(site, self.shown, self.overlays)


def parse_jsonc(text: str) -> Any:
    """Parse JSON that may have comments, and a comma after the last item of a list or an object."""
    return json.loads(_LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)))


def trusted(place: Place, name: str, parse: Callable[[str], Any]) -> Json:
    """One of the user's files, unless the agent can write to it: its servers may run outside."""
    return {} if place.is_writable(name) else place.parsed(name, parse)


def section(document: Any, *keys: str) -> Json:
    """The object that these keys lead to, or an empty one."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def sections(document: Any, *keys: str) -> dict[str, Json]:
    """The objects inside the object that these keys lead to."""
    return {name: it for name, it in section(document, *keys).items() if isinstance(it, dict)}


def texts(value: Any) -> list[str]:
    """The texts in what should be a list of them."""
    return [it for it in value if isinstance(it, str)] if isinstance(value, list) else []


def variables(value: Json) -> dict[str, str]:
    return {name: str(text) for name, text in value.items()}


def merged(lower: Json, higher: Json) -> Json:
    both = (key for key in sections(higher) if isinstance(lower.get(key), dict))
    return lower | higher | {key: merged(lower[key], higher[key]) for key in both}


def mapped(value: Any, change: Callable[[str], str]) -> Any:
    """The value with each text in it changed."""
    if isinstance(value, dict):
        return {key: mapped(inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [mapped(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value


def bridged(
    launch: Launch,
    entries: Mapping[str, Json],
    *,
    read: Callable[[Json], McpServer | None],
    write: Callable[[McpServer], Json],
    kept: Collection[str],
    saved: Mapping[str, str] | None = None,
    tool_settings: ToolSettings | None = None,
) -> dict[str, Json]:
    """The entries of MCP servers for a sandbox. `kept` are the keys that go in as they are."""
    declared = {name: server for name, entry in entries.items() if (server := read(entry))}
    return {
        name: {key: entries[name][key] for key in kept if key in entries[name]} | write(server)
        for name, server in launch.bridged(declared, saved, tool_settings).items()
    }


def stdio_server(entry: Json) -> StdioServer | None:
    """Read the usual entry of a server that is a program."""
    if not (command := entry.get("command")):
        return None
    arguments, env = (*texts(entry.get("args")),), variables(section(entry, "env"))
    return StdioServer(str(command), arguments, env, str(entry.get("cwd") or ""))


def server_entry(server: McpServer, *, transport_key: str) -> Json:
    """Write the usual entry of a server."""
    if isinstance(server, HttpServer):
        transport = "sse" if server.is_sse else "http"
        return {transport_key: transport, "url": server.url, "headers": {**server.headers}}
    folder = {"cwd": server.cwd} if server.cwd else {}
    return {"command": server.command, "args": server.args, "env": {**server.env}, **folder}


def log_in(entry: Json, token: object) -> None:
    """Add the token of an MCP server's OAuth login to its entry, for the bridge to send."""
    headers = section(entry, "headers")
    if token and "authorization" not in map(str.lower, headers):
        entry["headers"] = headers | {"Authorization": f"Bearer {token}"}


def move_headers(keyring: Keyring, headers: Json, routes: Collection[Route]) -> None:
    """Take the secret ones out of a provider's headers, and have its routes add them."""
    for name, value in variables(headers).items():
        if is_secret(name, value):
            del headers[name]
            withhold(keyring, value, *value.split()[-1:])
            for route in routes:
                route.headers[name] = value


def withhold(keyring: Keyring, *secrets: str) -> None:
    """Leave out the variables that these secrets came from."""
    for name, value in [*keyring.env.items()]:
        if value in secrets and (len(value) >= MIN_SECRET or is_secret(name, value)):
            del keyring.env[name]


def scrubbed(keyring: Keyring, settings: Json, *, vetted: str = "") -> Json:
    """The settings without any secret that is left in them, except under the key `vetted`."""

    def is_left(name: str, value: Any, parent: str) -> bool:
        if not isinstance(value, str) or value.startswith(PLACEHOLDER):
            return False
        if parent in _VARIABLES:
            return is_secret(name, value)
        return bool(_SECRET_NAME.search(name))

    def scrub(value: Any, parent: str) -> Any:
        if isinstance(value, list):
            return [scrub(inner, parent) for inner in value]
        if not isinstance(value, dict) or parent in _RULES:
            return mapped(value, keyring.masked)
        left = {name: inner for name, inner in value.items() if is_left(name, inner, parent)}
        withhold(keyring, *left.values())
        return {name: scrub(inner, name) for name, inner in value.items() if name not in left}

    rest = {key: value for key, value in settings.items() if key != vetted}
    return {**scrub(rest, ""), **{key: settings[key] for key in {vetted} & settings.keys()}}
