"""The MCP servers that the user's plugins declare, whose secrets stay outside. It all blocks.

A text without those secrets lies over each manifest.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.base.inline_secrets import without_secrets
from bot.base.secrecy import may_have_secret
from bot.host.bridges.declarations import Json
from bot.host.home.places import Place
from bot.host.system.symlinks import real
from bot.link.messages import Failed

_SERVERS = "mcpServers"
_VARIABLE = re.compile(r"\$\{([\w.]+)\}")


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class Manifest:
    """A file in which a plugin declares MCP servers."""

    file: Path
    prefix: str = ""
    """What the agent puts before the name of each of its servers."""
    servers: dict[str, Json] = field(default_factory=dict)
    rest: Json = field(default_factory=dict)
    listed_at: int | None = None
    """For a marketplace's file: the place in its list of the plugin that has these servers."""

    def part_of(self, document: Json) -> Json:
        return document if self.listed_at is None else document["plugins"][self.listed_at]


def read_manifest(place: Place, file: Path) -> Json:
    """What a plugin's file says. One that is broken, or that the agent can change, says nothing."""
    try:
        return {} if place.is_writable(file) else place.parsed(str(file), json.loads)
    except Failed:
        return {}


def manifests(
    place: Place,
    root: Path,
    names: Iterable[str],
    *,
    prefix: str = "",
    listing: Manifest | None = None,
) -> Iterator[Manifest]:
    """The files that declare a plugin's servers. `names` are those of its main file in `root`.

    `listing` is its entry in a marketplace, which can say all that a main file can.
    """
    others = {root / ".mcp.json"}
    files = filter(Path.exists, (root / name for name in names))
    mains = [Manifest(file=file, rest=read_manifest(place, file)) for file in files]
    for manifest in filter(None, (listing, *mains)):
        main = manifest.part_of(manifest.rest)
        parts = declared if isinstance(declared := main.get(_SERVERS), list) else [declared]
        others |= {root / part for part in parts if isinstance(part, str)}
        if servers := {name: it for part in parts for name, it in _entries(part).items()}:
            yield replace(manifest, prefix=prefix, servers=servers)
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
    documents: dict[Path, Json] = {}
    for manifest in found:
        servers = {}
        for name, entry in manifest.servers.items():
            if "url" in (bridged := told.get(manifest.prefix + name, {})):
                servers[name] = bridged
            elif _is_plain(entry):
                servers[name] = entry
        if servers != manifest.servers:
            if (file := real(manifest.file)) not in documents:
                documents[file] = json.loads(masked_text(manifest.rest))
            manifest.part_of(documents[file])[_SERVERS] = servers
    return {file: json.dumps(document) for file, document in documents.items()}


def masked_text(document: Json) -> str:
    return without_secrets(json.dumps(document), is_settings=True)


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
