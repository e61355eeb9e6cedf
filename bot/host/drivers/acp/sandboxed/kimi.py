"""Kimi's config.toml, mcp.json and login."""

import hashlib
import json
import re
import tomllib
from functools import partial
from pathlib import Path

import tomli_w

from bot.host.bridges import plugins
from bot.host.bridges.tool_settings import McpTool, Permission, ToolSettings
from bot.host.credentials.keyring import Keyring
from bot.host.credentials.routes import INFERENCE, Route
from bot.host.drivers.acp.sandboxed import documents
from bot.host.drivers.acp.sandboxed.documents import Furnishings, section, sections, texts
from bot.host.drivers.acp.traits import KIMI_FOLDER
from bot.host.drivers.base import HttpServer, Json, Launch, McpServer, Place
from bot.host.home.furnishing import with_links
from bot.host.home.mentions import files_in_commands, named

CONFIG = "config.toml"

_OPENAI = "OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1"
_ENDPOINTS = {
    "kimi": ("KIMI_API_KEY", "KIMI_BASE_URL", "https://api.moonshot.ai/v1"),
    "openai": _OPENAI,
    "openai_responses": _OPENAI,
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
    "google-genai": (
        *("GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
        "https://generativelanguage.googleapis.com",
    ),
    "vertexai": ("VERTEXAI_API_KEY", "GOOGLE_VERTEX_BASE_URL", "https://aiplatform.googleapis.com"),
}
"""For each type of provider: the variables of its key and its base URL, and its usual base URL."""
_SERVICES = {"moonshot_search": "KIMI_WEB_SEARCH", "moonshot_fetch": "KIMI_WEB_FETCH"}
_ITSELF = "POST ", "POST /"
"""A service has no paths below its base URL."""
_MANIFESTS = "kimi.plugin.json", ".kimi-plugin/plugin.json"
_TOKENS = "access_token", "refresh_token", "expires_at", "expires_in"
_OF_A_SERVER = "startupTimeoutMs", "toolTimeoutMs", "enabledTools", "disabledTools", "deferred"


def furnishings(launch: Launch, config: Json) -> Furnishings:
    """`config` is the user's, with our own settings added."""
    place = launch.locate(KIMI_FOLDER)
    entries = sections(documents.trusted(place, "mcp.json", json.loads), "mcpServers")
    own, (manifests, of_plugins) = [*entries], _plugin_servers(place)
    entries |= of_plugins
    for name, entry in entries.items():
        url = re.sub(r"^(\w+://[^/]+)$", r"\1/", str(entry.get("url")))
        digest = hashlib.sha256(f"{name}\0{url}".encode()).hexdigest()[:24]
        for login in place.source.glob(f"credentials/mcp/*-{digest}-tokens.json"):
            documents.log_in(entry, place.parsed(str(login), json.loads).get("access_token"))
    settings = ToolSettings(partial(_permission, entries))
    servers = documents.bridged(
        launch, entries, read=_server, write=_entry, kept=_OF_A_SERVER, tool_settings=settings
    )
    files: Json = {
        CONFIG: tomli_w.dumps(config),
        "mcp.json": json.dumps({"mcpServers": {it: servers[it] for it in own if it in servers}}),
        "region": place.read("region"),
        f"crewline/{CONFIG}": None,  # An earlier version's copy, which has the keys.
    }
    folders = *texts(config.get("extra_skill_dirs")), *texts(config.get("extra_agent_dirs"))
    shown = [path for it in folders for path in with_links(named(it, launch.site.folder))]
    shown += files_in_commands(config.get("hooks"), {KIMI_FOLDER.variable: str(place.source)})
    return Furnishings(
        files={place.inside / name: text for name, text in files.items()},
        shown=[] if launch.is_confined else shown,
        overlays={} if launch.is_confined else plugins.overlays(manifests, servers),
    )


def _permission(entries: Json, tool: McpTool) -> Permission:
    only, without = (entries[tool.server].get(key) for key in ("enabledTools", "disabledTools"))
    return "deny" if tool.is_left_out(only=only, without=without) else "ask"


def _plugin_servers(place: Place) -> tuple[list[plugins.Manifest], dict[str, Json]]:
    """The manifests of its plugins, and the entries of the servers that are enabled there."""
    manifests, entries = [], {}
    for record in plugins.read_manifest(place, Path("plugins/installed.json")).get("plugins", ()):
        root, chosen = Path(record["root"]), section(record, "capabilities", "mcpServers")
        own = {"KIMI_PLUGIN_ROOT": str(root), KIMI_FOLDER.variable: str(place.source)}
        for manifest in plugins.manifests(
            place, root, _MANIFESTS, prefix=f"plugin-{record['id']}:"
        ):
            manifests.append(manifest)
            if (
                record.get("enabled") and manifest.file.name != ".mcp.json"
            ):  # It reads no such file.
                for name, entry in manifest.servers.items():
                    whole = entry | section(chosen, name) | {"env": section(entry, "env") | own}
                    entries[manifest.prefix + name] = plugins.rooted(whole, root)
    return manifests, entries


def keep_out(keyring: Keyring) -> None:
    place = keyring.locate(KIMI_FOLDER)
    config = keyring.read(place, CONFIG, tomllib.loads)
    if prepared := keyring.files.get(place.inside / CONFIG):
        config = tomllib.loads(prepared)
    providers = sections(config, "providers")
    for model in sections(config, "models").values():
        if model.get("base_url") or model.get("api_key"):
            provider = providers.get(provider_of(model, config)) or {"type": model.get("protocol")}
            _route(keyring, model, _spelled_out(keyring, provider) | model)
    for provider in providers.values():
        _route(keyring, provider, _spelled_out(keyring, provider))
    for name, prefix in _SERVICES.items():
        service = section(config, "services", name)
        url = keyring.outside.get(f"{prefix}_BASE_URL") or service.get("base_url")
        if url and keyring.outside.get(f"{prefix}_API_KEY"):
            keyring.route_variables(
                f"{prefix}_BASE_URL", url, f"{prefix}_API_KEY", requests=_ITSELF
            )
        _route(keyring, service, {**service}, _ITSELF)
    if keyring.outside.get("KIMI_MODEL_NAME"):
        kind = keyring.outside.get("KIMI_MODEL_PROVIDER_TYPE", "kimi").lower()
        usual = _ENDPOINTS.get(kind, _OPENAI)[2]
        keyring.route_variables("KIMI_MODEL_BASE_URL", usual, "KIMI_MODEL_API_KEY")
    _move_common_headers(keyring, keyring.routes)
    keyring.files[place.inside / CONFIG] = tomli_w.dumps(documents.scrubbed(keyring, config))


def provider_of(model: Json, config: Json) -> str:
    return str(model.get("provider_id") or model.get("provider") or config.get("default_provider"))


def login_file(entry: Json) -> str | None:
    """Where a provider, a model or a service keeps its OAuth login, if it uses one."""
    name = str(section(entry, "oauth").get("key", "")).removeprefix("oauth/")
    return f"credentials/{name}.json" if name else None


def _spelled_out(keyring: Keyring, provider: Json) -> Json:
    """A provider with the base URL and the key that Kimi would find for it."""
    key, url, usual = _ENDPOINTS.get(str(provider.get("type")), ("", "", ""))
    env = keyring.outside | section(provider, "env")
    found = {
        "base_url": env.get(url) or usual,
        "api_key": env.get(provider.get("api_key_env", key)),
    }
    return found | {name: value for name, value in provider.items() if value}


def _route(
    keyring: Keyring, entry: Json, whole: Json, requests: tuple[str, ...] = INFERENCE
) -> None:
    """Point a provider, a model or a service to a route. `whole` has what it inherits too."""
    if login := login_file(whole):
        keyring.share_login(KIMI_FOLDER, login, tokens=_TOKENS)
    if login or not whole.get("base_url"):
        return
    if whole.get("type") == "vertexai" and not whole.get("api_key"):
        keyring.expose("your Google Cloud credentials", "GOOGLE_*")
        return
    route = keyring.route(str(whole["base_url"]), requests=requests)
    entry["base_url"] = route.url
    if key := whole.get("api_key"):
        entry["api_key"] = route.placeholder(str(key))
        entry.pop("api_key_env", None)
        documents.withhold(keyring, str(key))
    documents.move_headers(keyring, {**section(whole, "custom_headers")}, [route])


def _move_common_headers(keyring: Keyring, routes: list[Route]) -> None:
    lines = keyring.env.pop("KIMI_CODE_CUSTOM_HEADERS", "").splitlines()
    parts = (line.partition(":") for line in lines)
    if headers := {name.strip(): value.strip() for name, colon, value in parts if colon}:
        documents.move_headers(keyring, headers, routes)
        keyring.env["KIMI_CODE_CUSTOM_HEADERS"] = "\n".join(map(": ".join, headers.items()))


def _server(entry: Json) -> McpServer | None:
    if entry.get("enabled") is False:
        return None
    if server := documents.stdio_server(entry):
        return server
    headers = documents.variables(section(entry, "headers"))
    if variable := entry.get("bearerTokenEnvVar"):
        headers["Authorization"] = f"Bearer ${{{variable}}}"
    is_sse = entry.get("transport") == "sse"
    return HttpServer(str(entry["url"]), headers, is_sse) if entry.get("url") else None


def _entry(server: McpServer) -> Json:
    return documents.server_entry(server, transport_key="transport")
