"""A session's servers, between MCP's own client and real servers."""

import asyncio
import contextlib
import json
import sys
from pathlib import Path

import psutil
import pytest
from msgspec.structs import replace

from bot.host.bridges.declarations import HttpServer
from bot.host.system.exposure import Exposure
from bot.host.tools.access import ToolAccess
from bot.host.workspaces.workspace import scratch
from bot.link import messages as link
from bot.link.mcp import McpServerSpec
from bot.testing.gateway import eventually
from bot.testing.servers import free_port
from tests.bot.host.bridges.configured.conftest import SCRIPT, SECRET
from tests.bot.host.bridges.test_bridge import connected, post, turn  # noqa: F401

NOTES = McpServerSpec(
    "notes", (sys.executable, str(SCRIPT)), {"NOTES_TOKEN": SECRET}, secrets=(SECRET,)
)


class Session:
    def __init__(self, turn, tools):  # noqa: F811
        self.turn, self.tools, self.pool = turn, tools, tools.pool

    async def begin_turn(self, *specs):
        self.turn.start = replace(self.turn.start, mcp_servers=specs)
        return await self.pool.update(specs, self.turn.site, self.turn.paths)

    def route(self, name):
        headers = {"Authorization": f"Bearer {self.tools.token}"}
        return HttpServer(f"{self.tools.url}/{name}", headers)

    async def text(self, server, tool, **arguments):
        async with connected(self.route(server)) as client:
            return (await client.call_tool(tool, arguments)).content[0].text


@pytest.fixture
async def session(turn):  # noqa: F811
    access = ToolAccess()
    yield (session := Session(turn, await access.open_for(turn)))
    await session.pool.close()
    await access.close()


async def test_a_slow_server_holds_no_turn_and_joins_a_later_one(session, monkeypatch, tmp_path):
    monkeypatch.setattr("bot.host.bridges.configured.pool.START_WAIT", 0.01)
    wait = f'until [ -e {tmp_path}/go ]; do sleep 0.01; done; exec "$@"'
    slow = replace(NOTES, command=("sh", "-c", wait, "sh", *NOTES.command))
    assert await session.begin_turn(slow) == {"notes": "not_ready"}
    monkeypatch.setattr("bot.host.bridges.configured.pool.START_WAIT", 3600)
    assert await session.begin_turn(slow) == {"notes": "not_ready"}
    assert not session.pool.listings

    (tmp_path / "go").touch()
    await eventually(lambda: session.pool.listings)
    assert await session.begin_turn(slow) == {}
    pid = json.loads(await session.text("notes", "about"))["pid"]
    await session.begin_turn()
    assert not psutil.pid_exists(pid)
    assert (await post(session.route("notes"), {"id": 1, "method": "ping"}))[0] == 404


async def test_a_call_that_hangs_ends_and_the_server_starts_anew(session):
    await session.begin_turn(replace(NOTES, timeout=1))
    assert "did not answer within 1 s" in await session.text("notes", "about", wait=3600)
    assert session.turn.mcp_problems == {"notes": "timed_out"}
    assert await session.begin_turn(replace(NOTES, timeout=1)) == {}
    assert "digest" in await session.text("notes", "about")


async def test_a_call_that_the_agent_gave_up_is_not_left_to_be_approved(session):
    async def report(event):
        events.append(event)

    events, session.turn.report = [], report
    session.turn.start = replace(session.turn.start, permissions="ask")
    await session.begin_turn(NOTES)
    route, asked = session.route("notes"), {"method": "tools/call", "params": {"name": "about"}}
    waiting = asyncio.create_task(post(route, {"id": 7, **asked}))
    await eventually(lambda: events)
    await post(route, {"method": "notifications/cancelled", "params": {"requestId": 7}})
    assert "It was cancelled." in (await waiting)[1]
    assert events[1] == link.Retracted(events[0].approval)
    session.turn.end("done")
    assert "No turn is running." in (await post(route, {"id": 8, **asked}))[1]


async def test_code_that_a_sandbox_can_write_does_not_run(session, bubblewrap):
    folder = session.turn.site.folder
    (script := folder / "notes.py").write_text(SCRIPT.read_text())
    planted = replace(NOTES, command=(sys.executable, str(script)))
    assert await session.begin_turn(planted) == {}  # Nothing is confined so far.
    Exposure(session.turn.paths.state_dir, folder).begin()
    assert "is not available" in await session.text("notes", "about")
    assert session.turn.mcp_problems == {"notes": "writable"}
    session.turn.site = scratch(session.turn.paths, folder, link.Sandbox((), ()))
    with_secret = planted, replace(planted, name="files-fs")
    assert await session.begin_turn(*with_secret) == {"notes": "writable", "files-fs": "writable"}


@pytest.mark.parametrize(
    ("name", "sandbox", "secrets"),
    [("filesystem", None, (SECRET,)), ("notes", True, ()), ("filesystem", False, ())],
)
async def test_a_server_for_files_reaches_no_more_than_the_agent(
    session, bubblewrap, name, sandbox, secrets
):
    folder = session.turn.site.folder
    session.turn.site = scratch(session.turn.paths, folder, link.Sandbox((), ()))
    await session.begin_turn(replace(NOTES, name=name, sandbox=sandbox, secrets=secrets))
    paths = [str(folder), str(session.turn.paths.processes)]
    assert json.loads(await session.text(name, "read", paths=paths)) == [True, sandbox is False]
    cwd = json.loads(await session.text(name, "about"))["cwd"]
    assert (cwd == str(folder)) == bool(sandbox)


@contextlib.asynccontextmanager
async def far_server(kind, port):
    script = Path(__file__).with_name("far_server.py")
    process = await asyncio.create_subprocess_exec(
        sys.executable, script, kind, str(port), SECRET, stderr=asyncio.subprocess.PIPE
    )
    try:
        await process.stderr.readuntil(b"running on")
        yield
    finally:
        process.kill()
        await process.communicate()


@pytest.mark.rotates("kind")
@pytest.mark.parametrize("kind", ["events", "json", "sse"])
async def test_a_remote_server_gets_its_header_and_cannot_echo_it(session, kind):
    url = f"http://127.0.0.1:{(port := free_port())}/{'sse' if kind == 'sse' else 'mcp'}"
    spec = McpServerSpec(
        "far", url=url, headers={"X-Key": SECRET}, is_sse=kind == "sse", secrets=(SECRET,)
    )
    assert await session.begin_turn(spec) == {"far": "not_started"}
    async with far_server(kind, port):
        assert await session.begin_turn(spec) == {}
        async with connected(session.route("far")) as client:
            assert client.instructions == "Use [secret]."
            assert (await client.list_tools()).tools[0].description == "It knows [secret]."
        assert await session.text("far", "who") == "True [secret]"
    async with far_server(kind, port):  # It knows nothing of the first one's session.
        assert await session.text("far", "who") == "True [secret]"
    assert "is not available" in await session.text("far", "who")
