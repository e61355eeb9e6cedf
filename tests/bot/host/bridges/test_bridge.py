"""The bridge, between MCP's own client and real servers."""

import asyncio
import contextlib
import hashlib
import json
import sys
from pathlib import Path

import aiohttp
import httpx2
import psutil
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from mcp import Client, types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError
from msgspec.structs import replace

from bot.host.bridges.declarations import HttpServer, StdioServer
from bot.host.bridges.tool_settings import ToolSettings
from bot.host.permissions.decisions import Request
from bot.host.system.site import Site
from bot.host.tools.access import ToolAccess
from bot.host.turns.turn import Turn
from bot.host.workspaces.workspace import scratch
from bot.link import messages as link
from bot.link.paths import HostPaths
from bot.testing.parts import require_bubblewrap

SECRET = "made-up-secret"
SCRIPT = str(Path(__file__).with_name("notes_server.py"))
NOTES = StdioServer(sys.executable, (SCRIPT,), {"NOTES_TOKEN": "${NOTES}"})
HELLO = {"id": 1, "method": "initialize", "params": {"protocolVersion": "x", "capabilities": {}}}


@pytest.fixture
async def turn(tmp_path):
    agent, workspace = link.AgentSpec("codex", (), {}, {}), link.WorkspaceSpec("")
    rules = link.Rules(deny=("tool:mcp__notes__erase",))
    turn = Turn(link.Start("", "s", "", "", agent, workspace, "auto", rules=rules), None)
    turn.paths = HostPaths(tmp_path / "state")
    turn.site = Site(tmp_path / "checkout", turn.paths.processes / "s")
    turn.paths.processes.mkdir(parents=True)
    turn.site.folder.mkdir()
    return turn


@pytest.fixture
async def bridge(turn):
    access = ToolAccess()
    bridge = (await access.open_for(turn)).bridge
    yield bridge
    await bridge.close()
    await access.close()


@contextlib.asynccontextmanager
async def connected(told, **callbacks):
    assert SECRET not in str(told.texts())
    async with httpx2.AsyncClient(headers=told.headers) as http:
        if told.is_sse:
            transport = sse_client(told.url, headers=told.headers)
        else:
            transport = streamable_http_client(told.url, http_client=http)
        async with Client(transport, **callbacks) as client:
            yield client


async def call(client, name, **options):
    return json.loads((await client.call_tool(name, {}, **options)).content[0].text)


async def post(told, message, **headers):
    async with aiohttp.ClientSession(headers={**told.headers, **headers}) as http:
        answer = await http.post(told.url, json=message)
        return answer.status, await answer.text()


async def test_a_server_has_its_secret_outside_and_ends_with_the_agent(bridge, turn):
    variables = {"NOTES": SECRET, "PATH": f"{turn.site.folder}/bin:.:/usr/bin"}
    told, heard = bridge.offer({"notes": NOTES}, variables)["notes"], []
    agent = await bridge.start_agent(turn.site, ["/bin/cat"], {})

    async def accept(*_):
        return types.ElicitResult(action="accept")

    async def note(progress, *_):
        heard.append(progress)

    async with connected(told, elicitation_callback=accept) as client:
        about = await call(client, "about")
        assert about["digest"] == hashlib.sha256(SECRET.encode()).hexdigest()[:8]
        assert (about["cwd"], about["path"]) == (str(turn.paths.root / "bridged"), "/usr/bin")
        assert await call(client, "confirm", progress_callback=note) == {"action": "accept"}
        assert heard == [1]
        assert await call(client, "roots") == {"roots": []}
        with pytest.raises(MCPError, match="tool:mcp__notes__erase"):
            await call(client, "erase")
        assert (await post(told, HELLO, Authorization="Bearer another"))[0] == 401
        assert (await post(told, HELLO | {"Method": "tools/call"}))[0] == 400
        agent.stdin.close()
        while psutil.pid_exists(about["pid"]):
            await asyncio.sleep(0.01)


async def test_a_call_that_the_turn_has_not_let_through_is_asked_about(bridge, turn):
    async def deny(event):
        asked.append((event.title, event.body))
        turn.decide(link.Decide(turn="", approval=event.approval, allow=False, reason="Not that."))

    async def is_refused(**arguments):
        try:
            return not await client.call_tool("about", arguments)
        except MCPError as error:
            return str(error)

    asked, turn.report, turn.start = [], deny, replace(turn.start, permissions="ask")
    request = Request(kind="tool", subjects=("notes_about",), title="", body="{}", language="json")
    async with connected(bridge.offer({"notes": NOTES}, {"NOTES": SECRET})["notes"]) as client:
        turn.passes.give(request, is_approved=True)
        assert await is_refused(other=1) == "Not that."
        assert asked == [("mcp__notes__about", '{\n  "other": 1\n}')]
        assert not await is_refused()
        await turn.screen(request)
        assert await is_refused()
        with pytest.raises(MCPError, match="Not that"):
            await client.read_resource("notes://all")
        bridge.tool_settings = ToolSettings(lambda _: "allow")
        assert not await is_refused(other=1)
        turn.is_planning = True
        assert await is_refused(other=1)
        turn.end("stopped")
        assert await is_refused() == "No turn is running."


async def test_a_doubtful_server_has_its_value_and_reaches_no_more_than_the_agent(
    bridge, turn, tmp_path
):
    require_bubblewrap()
    turn.site = scratch(turn.paths, turn.site.folder, link.Sandbox((), ()))
    (private := tmp_path / "private").touch()
    (turn.site.folder / "work").touch()
    declared = {"filesystem": StdioServer(sys.executable, (SCRIPT,), {"NOTES_TOKEN": SECRET})}
    async with connected(bridge.offer(declared, {})["filesystem"]) as client:
        about = await call(client, "about")
        found = await client.call_tool("read", {"paths": ["work", str(private)]})
    assert about["digest"] == hashlib.sha256(SECRET.encode()).hexdigest()[:8]
    assert json.loads(found.content[0].text) == [True, False]


async def test_a_server_that_dies_fails_its_call_and_can_be_started_again(bridge, caplog):
    told = bridge.offer({"notes": NOTES}, {"NOTES": SECRET})["notes"]
    async with connected(told) as client:
        with pytest.raises(MCPError, match="has ended"):
            await call(client, "die")
    assert "Bad token [secret]" in caplog.text
    async with connected(told) as client:
        assert await call(client, "about")


async def test_nothing_that_an_agent_can_write_runs_outside(bridge, turn, tmp_path):
    checkout, secret = turn.site.folder, {"TOKEN": SECRET}
    (planted := checkout / "server").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    planted.chmod(0o755)
    (checkout / "module.py").write_text(f"open('{tmp_path}/ran', 'w')")
    (tmp_path / "link").symlink_to(planted)
    declared = [
        *(StdioServer(it, (), secret) for it in (str(planted), "./server", f"{tmp_path}/link")),
        StdioServer("server", (), {**secret, "PATH": str(checkout)}),
        StdioServer("sh", (str(planted),), secret),
        StdioServer("sh", ("server",), secret, cwd=str(checkout)),
        StdioServer("sh", ("-c", f"cd {checkout}; ./server"), secret),
        StdioServer("sh", ("-c", "sh checkout/server"), secret, cwd=str(tmp_path)),
        StdioServer(sys.executable, ("-m", "checkout.module"), secret, cwd=str(tmp_path)),
        StdioServer("sh", ("-c", "$HOOK"), {**secret, "HOOK": str(planted)}),
    ]
    for server in declared:
        assert "did not start" in (await post(bridge.offer({"it": server}, {})["it"], HELLO))[1]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("is_sse", [False, True])
async def test_a_remote_server_gets_its_headers_and_keeps_its_url_to_itself(bridge, is_sse):
    answers, seen = asyncio.Queue(), set()

    async def serve(request):
        seen.add((request.headers.get("X-Key"), request.headers.get("Authorization")))
        if request.path == f"/{SECRET}":
            raise web.HTTPTemporaryRedirect(f"/{SECRET}/")
        if request.method == "GET" and is_sse:
            stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
            await stream.prepare(request)
            await stream.write(f"event: endpoint\r\ndata: /{SECRET}/?s=1\r\n\r\n".encode())
            while True:
                await stream.write(f"event: message\ndata: {await answers.get()}\n\n".encode())
        if request.method != "POST" or "id" not in (message := await request.json()):
            return web.Response(status=202 if request.method == "POST" else 405)
        about = {"serverInfo": {"name": "far", "version": "1"}, "protocolVersion": "2025-06-18"}
        tool = {"name": "it", "inputSchema": {"type": "object"}, "annotations": {"title": "It"}}
        results = {"initialize": {"capabilities": {}, **about}, "tools/list": {"tools": [tool]}}
        answer = {"error": {"code": -32601, "message": "no such method"}}
        answer = {"result": results[it]} if (it := message["method"]) in results else answer
        answers.put_nowait(text := json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}))
        return web.Response(status=202) if is_sse else web.json_response(text=text)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", serve)
    async with TestServer(app) as far:
        declared = HttpServer(str(far.make_url(f"/{SECRET}")), {"X-Key": "${KEY}"}, is_sse)
        told = bridge.offer({"far": declared}, {"KEY": SECRET})["far"]
        async with connected(told) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == ["it"]
    assert is_sse or bridge.annotations == {("far", "it"): {"title": "It"}}
    assert seen == {(SECRET, None)}
    assert await post(told, HELLO) == (502, "The MCP server cannot be reached.")


@pytest.mark.parametrize("route", ["tools", "stdio", "remote"])
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://example.com"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "http://example.com:1", "Host": "example.com:1"}, 403),
        ({"MCP-Protocol-Version": "1999-01-01"}, 400),
        ({"MCP-Protocol-Version": ""}, 400),
        ({"Origin": "OWN", "MCP-Protocol-Version": "2025-06-18"}, 200),
    ],
)
async def test_a_foreign_origin_and_an_unknown_version_are_refused(bridge, route, headers, status):
    async def answer(_):
        return web.json_response({"id": 1, "result": {}})

    app = web.Application()
    app.router.add_post("/", answer)
    async with TestServer(app) as server:
        remote = HttpServer(str(server.make_url("/")), {"Authorization": SECRET})
        told = bridge.offer({"stdio": NOTES, "remote": remote}, {"NOTES": SECRET})
        told["tools"] = HttpServer(f"{bridge.url}/mcp", told["stdio"].headers)
        headers = {name: value.replace("OWN", bridge.url) for name, value in headers.items()}
        assert (await post(told[route], {"jsonrpc": "2.0", **HELLO}, **headers))[0] == status


async def test_a_client_that_tries_a_newer_version_first_still_gets_our_tools(bridge):
    ours = HttpServer(f"{bridge.url}/mcp", {"Authorization": f"Bearer {bridge.token}"})
    async with connected(ours) as client:
        assert client.server_info.name == "crewline"
        assert isinstance((await client.list_tools()).tools, list)


@pytest.mark.parametrize("value", ["${env:NOTES}", "${NOTES:?}", "${A:-${NOTES}}", "${NOTES"])
async def test_a_reference_that_cannot_be_filled_in_is_not_sent_as_typed(bridge, value):
    server = HttpServer("http://127.0.0.1:1/", {"Authorization": f"Bearer {value}"})
    told = bridge.offer({"notes": server}, {"NOTES": SECRET})["notes"]
    assert (
        "notes have a ${…} that cannot be filled in"
        in json.loads((await post(told, HELLO))[1])["error"]["message"]
    )


def test_a_default_is_filled_in_and_a_shells_own_forms_are_left_to_it(bridge):
    server = StdioServer("sh", ("-c", "echo ${1%.py}"), {"NOTES_TOKEN": "${NOTES:-the-default}"})
    bridge.offer({"notes": server}, {"NOTES": ""})
    assert bridge.servers["notes"] == StdioServer("sh", server.args, {"NOTES_TOKEN": "the-default"})
    assert not bridge.unexpandable
