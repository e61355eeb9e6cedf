"""What Codex has of its user's in a sandbox, beyond its folders."""

import asyncio
import json
import tomllib
from dataclasses import replace
from functools import partial
from pathlib import Path

import tomli_w

from bot.host.bridges.declarations import HttpServer, McpServer, StdioServer
from bot.host.bridges.plugins import overlays
from bot.host.bridges.tool_settings import ToolSettings
from bot.host.drivers.base import Json, Launch
from bot.host.drivers.codex import FOLDER
from bot.host.drivers.codex.mcp_permissions import permission
from bot.host.drivers.codex.plugins import plugin_servers
from bot.host.drivers.codex.user_files import CONFIG, mentioned, saved_variables
from bot.host.home.mentions import showing
from bot.host.system.skill_set import NAME
from bot.host.system.symlinks import real

_OPTIONS = (
    *("required", "enabled_tools", "disabled_tools", "tools", "default_tools_approval_mode"),
    *("startup_timeout_sec", "startup_timeout_ms", "tool_timeout_sec"),
    "supports_parallel_tool_calls",
)

Files = dict[Path, str | None]


async def furnished(launch: Launch, workspace: str) -> tuple[Launch, Files]:
    """The launch with the files that the user's settings name, and what config.toml gains.

    The user's trust in the `workspace` holds for the session's clone of it.
    """
    return (
        await asyncio.to_thread(_furnish, launch, workspace)
        if launch.site.sandbox
        else (launch, {})
    )


def with_linked_skills(launch: Launch) -> Launch:
    """The launch for Codex's own interface, which finds skills only in its folders."""
    sandbox, skills, place = launch.site.sandbox, launch.site.skills, launch.locate(FOLDER)
    if not (sandbox and skills and place.is_replaced):
        return launch
    links = {**sandbox.furniture.links, real(place.inside) / "skills" / NAME: skills.folder}
    sandbox = replace(sandbox, furniture=replace(sandbox.furniture, links=links))
    return replace(launch, site=replace(launch.site, sandbox=sandbox))


def _furnish(launch: Launch, workspace: str) -> tuple[Launch, Files]:
    place = launch.locate(FOLDER)
    theirs, added = place.parsed(CONFIG, tomllib.loads), {}
    own, (manifests, of_plugins) = theirs.get("mcp_servers", {}), plugin_servers(place, theirs)
    servers = _bridged(launch, of_plugins | own)
    if not launch.is_confined:
        added["mcp_servers"] = {name: servers[name] for name in own if name in servers}
        projects, site = theirs.get("projects", {}), launch.site
        for ours, original in {
            site.top: site.top_above(workspace),
            site.folder: real(workspace),
        }.items():
            if project := projects.get(str(original)):
                added.setdefault("projects", {})[str(real(ours))] = project
    site = showing(launch.site, mentioned(launch), overlays(manifests, servers))
    return replace(launch, site=site), {place.inside / CONFIG: tomli_w.dumps(added)}


def _bridged(launch: Launch, declared: Json) -> Json:
    place = launch.locate(FOLDER)
    logins = place.parsed(".credentials.json", json.loads).values()
    tokens = {login.get("server_url"): login.get("access_token") for login in logins}
    servers = {name: it for name, entry in declared.items() if (it := _server(entry, tokens))}
    saved = place.parsed(".env", saved_variables)
    settings = ToolSettings(partial(permission, declared), resources="allow")
    told = launch.bridged(servers, saved, settings)
    return {name: _entry(server, declared[name]) for name, server in told.items()}


def _server(entry: Json, tokens: Json) -> McpServer | None:
    match entry:
        case {"enabled": False}:
            return None
        case {"command": str(command)}:
            names = (it if isinstance(it, str) else it["name"] for it in entry.get("env_vars", ()))
            env = {name: f"${{{name}}}" for name in names} | entry.get("env", {})
            return StdioServer(command, tuple(entry.get("args", ())), env, entry.get("cwd", ""))
        case {"url": str(url)}:
            variable = entry.get("bearer_token_env_var")
            token = f"${{{variable}}}" if variable else tokens.get(url)
            headers = {name: f"${{{it}}}" for name, it in entry.get("env_http_headers", {}).items()}
            headers |= {"Authorization": f"Bearer {token}"} if token else {}
            return HttpServer(url, entry.get("http_headers", {}) | headers)
    return None


def _entry(server: McpServer, declared: Json) -> Json:
    kept = {key: declared[key] for key in _OPTIONS if key in declared}
    if isinstance(server, HttpServer):
        return kept | {"url": server.url, "http_headers": {**server.headers}}
    kept |= {"cwd": server.cwd} if server.cwd else {}
    return kept | {"command": server.command, "args": server.args, "env": {**server.env}}
