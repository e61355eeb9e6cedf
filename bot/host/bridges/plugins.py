"""The MCP servers that the user's plugins declare, whose secrets stay outside. It all blocks.

A plugin's folder is shown as it is, but a text without those secrets lies over each manifest.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bot.host.bridges.secrecy import may_have_secret
from bot.host.home.places import Place
from bot.host.system.symlinks import real
from bot.link.messages import Failed

Json = dict[str, Any]

_SERVERS = "mcpServers"
_VARIABLE = re.compile(r"\$\{([\w.]+)\}")


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Manifest:
    """A file in which a plugin declares MCP servers."""

    file: Path
    prefix: str
    """What the agent puts before the name of each of its servers."""
    servers: dict[str, Json]
    rest: Json = field(default_factory=dict)


def read_manifest(place: Place, file: Path) -> Json:
    """What a plugin's file says. One that is broken, or that the agent can change, says nothing."""
    try:
        return {} if place.is_writable(file) else place.parsed(str(file), json.loads)
    except Failed:
        return {}


def manifests(
    place: Place, root: Path, names: Iterable[str], *, prefix: str = ""
) -> Iterator[Manifest]:
    """The files that declare servers in a plugin's folder. `names` are those of its main file."""
    others = {root / ".mcp.json"}
    for file in filter(Path.exists, (root / name for name in names)):
        main = read_manifest(place, file)
        parts = declared if isinstance(declared := main.get(_SERVERS), list) else [declared]
        others |= {root / part for part in parts if isinstance(part, str)}
        if servers := {name: it for part in parts for name, it in _entries(part).items()}:
            yield Manifest(file=file, prefix=prefix, servers=servers, rest=main)
    for file in filter(Path.exists, others):
        document = read_manifest(place, file)
        if servers := _entries(document.get(_SERVERS, document)):
            yield Manifest(file=file, prefix=prefix, servers=servers)


def spelled_out(entry: Json, variables: Mapping[str, object]) -> Json:
    """A server's entry, with each `${NAME}` replaced that is one of its plugin's variables."""

    def value(found: re.Match[str]) -> str:
        return json.dumps(str(variables[found[1]]))[1:-1] if found[1] in variables else found[0]

    return dict(json.loads(_VARIABLE.sub(value, json.dumps(entry))))


def rooted(entry: Json, root: Path) -> Json:
    """A server's entry whose folder and program no longer depend on its plugin's folder."""
    if not isinstance(command := entry.get("command"), str):
        return entry
    program = str(root / command) if command.startswith("./") else command
    return entry | {"command": program, "cwd": str(root / entry.get("cwd", ""))}


def overlays(found: Iterable[Manifest], told: Mapping[str, Json]) -> dict[Path, str]:
    """The text for each manifest that must change. `told` are the entries for the sandbox."""
    texts = {}
    for manifest in found:
        servers = {}
        for name, entry in manifest.servers.items():
            if "url" in (bridged := told.get(manifest.prefix + name, {})):
                servers[name] = bridged
            elif _is_plain(entry):
                servers[name] = entry
        if servers != manifest.servers:
            texts[real(manifest.file)] = json.dumps(manifest.rest | {_SERVERS: servers})
    return texts


def _is_plain(entry: Json) -> bool:
    """Whether a server is a program that is given nothing that could be a secret."""
    arguments, env = entry.get("args") or [], entry.get("env") or {}
    if not ("command" in entry and isinstance(arguments, list) and isinstance(env, dict)):
        return False
    literal = {name: _VARIABLE.sub("", str(value)) for name, value in env.items()}
    return not may_have_secret([_VARIABLE.sub("", str(it)) for it in arguments], literal)


def _entries(servers: object) -> dict[str, Json]:
    listed = servers.items() if isinstance(servers, dict) else ()
    return {name: entry for name, entry in listed if isinstance(entry, dict)}
