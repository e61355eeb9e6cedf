"""OpenCode's layers of configuration, and the other files that it needs to start."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Any

from bot.host.credentials.keyring import Keyring
from bot.host.drivers.acp.sandboxed import documents, opencode_catalogue, opencode_providers
from bot.host.drivers.acp.sandboxed.documents import Furnishings, section, sections, texts
from bot.host.drivers.acp.traits import (
    OPENCODE_CACHE,
    OPENCODE_CONFIGS,
    OPENCODE_DATA,
    OPENCODE_STATE,
)
from bot.host.drivers.base import HttpServer, Json, Launch, McpServer, Place, StdioServer
from bot.host.home.furnishing import with_links
from bot.host.home.mentions import named
from bot.link.messages import Failed
from bot.link.user_folders import UserFolder

CONTENT = "OPENCODE_CONFIG_CONTENT"

_CUSTOM = "OPENCODE_CONFIG"
_CUSTOM_NAME = "custom.json"
_NAMES = "opencode.json", "opencode.jsonc"
_VARIABLE = re.compile(r"\{env:([^}]+)\}")
_BARE_VARIABLE = re.compile(rf"({documents.STRING})|{_VARIABLE.pattern}")
_FILE = re.compile(r"\{file:([^}]+)\}")
_NOTHING_TO_INSTALL = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}


@dataclass(slots=True, kw_only=True, repr=False)
class _Layer:
    place: Place
    source: Path
    """Its file. Its references are relative to that."""
    inside: Path | None
    """Where the session has it, unless that is in a variable."""
    settings: Json

    def expanded(self, settings: Json, variable: Callable[[str], str]) -> Any:
        """Some of its settings, with each `{env:}` and each `{file:}` in them replaced."""

        def content(found: re.Match[str]) -> str:
            if (held := self.place.read(named(found[1], self.source.parent))) is None:
                problem = f"{self.source} refers to {found[1]}, which is not a file."
                raise Failed("cannot_start", self.place.program, problem)
            return held.strip()

        def expand(text: str) -> str:
            return _FILE.sub(content, _VARIABLE.sub(lambda found: variable(found[1]), text))

        return documents.mapped(settings, expand)


def furnishings(launch: Launch) -> Furnishings:
    env = launch.agent.env
    layers = [*layers_of(launch.locate, env, documents.trusted)]
    for layer in layers:
        layer.settings["mcp"] = layer.expanded(sections(layer.settings, "mcp"), "${{{}}}".format)
    entries = reduce(documents.merged, (layer.settings["mcp"] for layer in layers))
    logins = documents.trusted(launch.locate(OPENCODE_DATA), "mcp-auth.json", json.loads)
    for name, entry in entries.items():
        if section(logins, name).get("serverUrl") == entry.get("url"):
            documents.log_in(entry, section(logins, name, "tokens").get("accessToken"))
    servers = documents.bridged(launch, entries, read=_server, write=_entry, kept=["timeout"])
    made = Furnishings(files=_to_start(launch))
    made.shown += [launch.site.folder / path for path in [env.get(opencode_catalogue.PATH)] if path]
    for layer in layers:
        settings = layer.settings
        settings["mcp"] = {name: servers[name] for name in settings["mcp"] if name in servers}
        made.shown += _instructions(settings)
        if launch.is_confined:
            settings.pop("plugin", None)
        else:
            made.shown += _extensions(layer)
        if layer.inside:
            made.files[layer.inside] = json.dumps(settings)
        else:
            made.env[CONTENT] = json.dumps(settings)
    return made


def keep_out(keyring: Keyring) -> None:
    env = keyring.outside
    known = {**os.environ, **env}
    layers = [*layers_of(keyring.locate, env, keyring.read)]
    for layer in layers:
        prepared = keyring.files.get(layer.inside) if layer.inside else keyring.env.get(CONTENT)
        if prepared and (layer.settings or not layer.inside):
            layer.settings = _parse(prepared, env)
        servers = layer.settings.pop("mcp", {})
        layer.settings = layer.expanded(layer.settings, lambda name: known.get(name, ""))
        layer.settings["mcp"] = servers
    whole = reduce(documents.merged, (layer.settings for layer in layers))
    providers = opencode_providers.keep_out(keyring, whole)
    for layer in layers:
        layer.settings["provider"] = {
            it: providers[it] for it in sections(layer.settings, "provider")
        }
        clean = documents.scrubbed(keyring, layer.settings, vetted="mcp")
        # What a reference has brought in must not be taken for a reference in its turn.
        text = re.sub(r"\{(?=env:|file:)", r"\\u007b", json.dumps(clean, indent=2))
        if layer.inside:
            keyring.files[layer.inside] = text if any(clean.values()) else None
        else:
            keyring.env[CONTENT] = text
        if layer.inside and layer.inside.name == _CUSTOM_NAME and any(clean.values()):
            keyring.env[_CUSTOM] = str(layer.inside)


def layers_of(
    locate: Callable[[UserFolder], Place],
    env: Mapping[str, str],
    read: Callable[[Place, str, Callable[[str], Any]], Json],
) -> Iterator[_Layer]:
    """The user's layers, from the weakest up."""
    first, *others = {place.source: place for place in map(locate, OPENCODE_CONFIGS)}.values()
    files = [(first, name, name) for name in ("config.json", *_NAMES)]
    files += (
        [(first, str(first.site.folder / env[_CUSTOM]), _CUSTOM_NAME)] if env.get(_CUSTOM) else []
    )
    files += [(place, name, name) for place in others for name in _NAMES]
    for place, source, name in files:
        settings = read(place, source, partial(_parse, env=env))
        yield _Layer(
            place=place, source=place.source / source, inside=place.inside / name, settings=settings
        )
    try:
        settings = {**_parse(env.get(CONTENT) or "{}", env)}
    except (ValueError, TypeError) as error:
        raise Failed("cannot_start", first.program, f"{CONTENT} cannot be read: {error}") from error
    yield _Layer(place=first, source=first.site.folder / CONTENT, inside=None, settings=settings)


def _parse(text: str, env: Mapping[str, str]) -> Any:
    """Parse a layer, in which a variable may stand for a number or a switch."""
    return documents.parse_jsonc(_BARE_VARIABLE.sub(lambda it: it[1] or env.get(it[2], ""), text))


def _to_start(launch: Launch) -> dict[Path, str | None]:
    """What it would otherwise fetch in each session: its catalogue, and its plugins' packages."""
    files = launch.locate(OPENCODE_STATE).rewritten("model.json", str)
    cache = launch.locate(OPENCODE_CACHE)
    for catalogue in cache.source.glob(opencode_catalogue.FILES):
        files |= cache.rewritten(catalogue.name, str)
    for place in map(launch.locate, OPENCODE_CONFIGS):
        has_code = any(place.source.glob("plugin*/*")) or any(place.source.glob("tool*/*"))
        is_installed = (place.source / "node_modules").is_dir()
        if is_installed or launch.is_confined or not has_code:
            files[place.inside / "package.json"] = None
            files[place.inside / "package-lock.json"] = json.dumps(_NOTHING_TO_INSTALL)
            files[place.inside / "node_modules/.keep"] = ""
        else:
            files |= place.rewritten("package.json", str)
    return files


def _instructions(settings: Json) -> Iterator[Path]:
    for pattern in texts(settings.get("instructions")):
        if pattern.startswith(("/", "~/")):
            path = named(pattern, Path("/"))
            yield from path.parent.glob(path.name)


def _extensions(layer: _Layer) -> Iterator[Path]:
    """The skills and the plugins that a layer names by their paths."""
    for folder in texts(section(layer.settings, "skills").get("paths")):
        yield from with_links(named(folder, layer.place.site.folder))
    plugins = layer.settings.get("plugin")
    for number, plugin in enumerate(plugins if isinstance(plugins, list) else ()):
        name, *options = plugin if isinstance(plugin, list) and plugin else [plugin]
        if str(name).startswith(("file://", "/", ".")):
            yield (path := named(name.removeprefix("file://"), layer.source.parent))
            layer.settings["plugin"][number] = [str(path), *options] if options else str(path)


def _server(entry: Json) -> McpServer | None:
    if entry.get("enabled") is False:
        return None
    if url := entry.get("url"):
        return HttpServer(str(url), documents.variables(section(entry, "headers")))
    if not (command := texts(entry.get("command"))):
        return None
    env = documents.variables(section(entry, "environment"))
    return StdioServer(command[0], (*command[1:],), env, entry.get("cwd") or "")


def _entry(server: McpServer) -> Json:
    if isinstance(server, HttpServer):
        return {"type": "remote", "url": server.url, "headers": {**server.headers}, "oauth": False}
    command, folder = [server.command, *server.args], {"cwd": server.cwd} if server.cwd else {}
    return {"type": "local", "command": command, "environment": {**server.env}, **folder}
