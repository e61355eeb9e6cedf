"""What Claude Code has of its user's in a sandbox, beyond its folder."""

import asyncio
import json
from dataclasses import replace
from pathlib import Path

from bot.host.bridges.declarations import HttpServer, McpServer, StdioServer
from bot.host.bridges.plugins import overlays
from bot.host.drivers.base import Json, Launch
from bot.host.drivers.claude import FOLDER
from bot.host.drivers.claude.mcp_permissions import tool_settings
from bot.host.drivers.claude.plugins import plugin_servers
from bot.host.drivers.claude.user_files import LOGIN, STATE, mentioned, state_place
from bot.host.home.mentions import showing
from bot.host.system.symlinks import real

# The rest of its state tells of other projects and conversations.
_PREFERENCES = (
    *("hasCompletedOnboarding", "oauthAccount", "autoCompactEnabled", "respectGitignore"),
    *("todoFeatureEnabled", "fileCheckpointingEnabled"),
)
_OF_PROJECT = (
    *("hasTrustDialogAccepted", "hasClaudeMdExternalIncludesApproved"),
    *("enabledMcpjsonServers", "disabledMcpjsonServers", "disabledMcpServers"),
)

Files = dict[Path, str | None]


async def furnished(launch: Launch, workspace: str) -> tuple[Launch, Files]:
    """The launch with the files that the user's settings name, and the session's state file.

    What the user has chosen for the `workspace` holds in the session's clone of it.
    """
    return (
        await asyncio.to_thread(_furnish, launch, workspace)
        if launch.site.sandbox
        else (launch, {})
    )


def _furnish(launch: Launch, workspace: str) -> tuple[Launch, Files]:
    place = state_place(launch.site, launch.agent.env)
    theirs = place.parsed(STATE, json.loads)
    project = theirs.get("projects", {}).get(str(launch.site.top_above(workspace)), {})
    state = {key: theirs[key] for key in _PREFERENCES if key in theirs}
    chosen = {key: project[key] for key in _OF_PROJECT if key in project}
    state["projects"] = {str(real(launch.site.top)): chosen}
    own = theirs.get("mcpServers", {}) | project.get("mcpServers", {})
    manifests, of_plugins = plugin_servers(launch.locate(FOLDER))
    servers = _bridged(launch, own | of_plugins, workspace)
    state["mcpServers"] = {name: servers[name] for name in own if name in servers}
    shown = [] if launch.is_confined else mentioned(launch)
    site = showing(launch.site, shown, overlays(manifests, servers))
    return replace(launch, site=site), {place.inside / STATE: json.dumps(state)}


def _bridged(launch: Launch, declared: Json, workspace: str) -> Json:
    place = launch.locate(FOLDER)
    logins = place.parsed(LOGIN, json.loads).get("mcpOAuth", {}).values()
    tokens = {login.get("serverUrl"): login.get("accessToken") for login in logins}
    saved = place.parsed("settings.json", json.loads).get("env") or {}
    servers = {name: it for name, entry in declared.items() if (it := _server(entry, tokens))}
    settings = tool_settings(place, workspace)
    told = launch.bridged(servers, {name: str(value) for name, value in saved.items()}, settings)
    return {name: _entry(server, declared[name]) for name, server in told.items()}


def _server(entry: Json, tokens: Json) -> McpServer | None:
    match entry:
        case {"command": str(command)}:
            return StdioServer(command, tuple(entry.get("args") or ()), entry.get("env") or {})
        case {"type": "http" | "streamable-http" | "sse" as kind, "url": str(url)}:
            login = {"Authorization": f"Bearer {tokens[url]}"} if tokens.get(url) else {}
            return HttpServer(url, entry.get("headers") or login, is_sse=kind == "sse")
    return None


def _entry(server: McpServer, declared: Json) -> Json:
    kept = {key: declared[key] for key in ("timeout", "alwaysLoad") if key in declared}
    if isinstance(server, StdioServer):
        return kept | {"command": server.command, "args": server.args, "env": {**server.env}}
    kind = "sse" if server.is_sse else "http"
    return kept | {"type": kind, "url": server.url, "headers": {**server.headers}}
