"""An MCP server's OAuth token, which the real agent has stored, is sent from outside."""

import hashlib
import json
import time
import tomllib

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from bot.testing.model import Say, Use
from tests.bot.host.credentials.conftest import DATABASE, SEARCH, write

pytestmark = [pytest.mark.platforms("slack"), pytest.mark.occasional]

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "notes", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "launch", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "lift-off"}]},
}


async def serve(request):
    if request.method != "POST":
        return web.Response(status=405)
    if request.headers.get("Authorization") != "Bearer HIDDEN-token":
        return web.Response(status=401)
    if "id" not in (message := await request.json()):
        return web.Response(status=202)
    known = RESULTS.get(message["method"])
    answer = {"result": known} if known else {"error": {"code": -32601, "message": "Unknown"}}
    return web.json_response({"jsonrpc": "2.0", "id": message["id"], **answer})


def log_in(name, home, url):
    declared = {"type": "http", "url": url, "headers": {}}
    digest = hashlib.sha256(json.dumps(declared, separators=(",", ":")).encode()).hexdigest()
    key, later = f"notes|{digest[:16]}", int(time.time() + 3600) * 1000
    if name == "claude":
        write(home / ".claude.json", {"mcpServers": {"notes": declared}})
        login = {"serverName": "notes", "serverUrl": url, "accessToken": "HIDDEN-token"}
        write(home / ".claude/.credentials.json", {"mcpOAuth": {key: login | {"expiresAt": later}}})
    else:
        config = tomllib.loads((file := home / ".codex/config.toml").read_text())
        config["mcp_oauth_credentials_store"] = "file"
        write(file, config | {"mcp_servers": {"notes": {"url": url}}})
        login = {"server_name": "notes", "server_url": url, "access_token": "HIDDEN-token"}
        login |= {"client_id": "me", "expires_at": later}
        write(home / ".codex/.credentials.json", {key: login})


# Without a sandbox the agent reads the file itself, which shows that the file has its true form.
@pytest.mark.rotates("name", "is_confined")
@pytest.mark.parametrize("is_confined", [False, True])
@pytest.mark.parametrize("name", ["claude", "codex"])
async def test_a_stored_token_reaches_its_server(chat, model, confine, name, is_confined):
    rig, _ = confine(name)
    chat.settings["agents"][name]["sandbox"] = is_confined
    async with RawTestServer(serve) as server:
        log_in(name, chat.gateway.home, str(server.make_url("/mcp")))
        call = Use(rig.ours("launch", {}).tool.replace("crewline", "notes"), {})
        model.script("cue-work", call, rig.shell(SEARCH if is_confined else "true"), Say("Worked."))
        assert "Worked." in await chat.owner.ask("cue-work")
    assert model.heard("cue-work", "lift-off")
    if is_confined:
        assert (chat.workspace / "found").read_text().split() == [DATABASE]
