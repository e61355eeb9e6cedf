"""The route through which an agent's hook has a call judged."""

import asyncio
import io
import json

import aiohttp
import pytest

from bot.host.permissions.decisions import Decision
from bot.host.tools import server
from bot.host.tools.access import ToolAccess
from bot.host.tools.hook import HOOK_TOOL, verdict
from bot.host.turns.turn import Turn
from bot.link import messages as link


@pytest.fixture
async def opened():
    agent, workspace = link.AgentSpec("codex", (), {}, {}), link.WorkspaceSpec("")
    turn, access = Turn(link.Start("", "", "", "", agent, workspace, "ask"), None), ToolAccess()
    tools = await access.open_for(turn)
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {tools.token}"}) as http:
        yield turn, tools, http
    await access.close()


async def test_a_call_is_denied_unless_a_running_turns_handler_allows_it(opened):
    turn, tools, http = opened

    async def post(url, message):
        return await http.post(url, data=io.BytesIO(json.dumps(message).encode()))

    async def is_allowed(call):
        posted = await (await post(tools.hook.url, call)).json()
        params = {"name": HOOK_TOOL, "arguments": call}
        reply = await post(tools.url, {"id": 1, "method": "tools/call", "params": params})
        result = json.loads((await reply.text()).removeprefix("data: "))["result"]
        assert (result["content"][0]["text"] == "{}") == posted["allow"]
        return posted["allow"]

    async def handler(_, call):
        return verdict(Decision(call["tool"] == "good"))

    assert not await is_allowed({"tool": "good"})
    tools.hook.handler = handler
    assert await is_allowed({"tool": "good", "content": "x" * 3_000_000})
    assert not await is_allowed({"tool": "bad"})
    assert not await is_allowed({"breaks": "the handler"})
    assert (await http.post(tools.hook.url, json=[])).status == 400
    assert (await http.post(tools.hook.url, json={}, headers={"Authorization": "x"})).status == 401
    turn.end("done")
    assert not await is_allowed({"tool": "good"})


async def test_a_long_wait_is_not_silent(opened, monkeypatch):
    _, tools, http = opened
    monkeypatch.setattr(server, "KEEP_ALIVE", 0.01)
    decided = asyncio.Event()

    async def handler(_turn, _call):
        await decided.wait()
        return verdict(Decision(allow=True), hidden=[".env"])

    tools.hook.handler = handler
    reply = await http.post(tools.hook.url, json={})
    assert await reply.content.readline() == b"\n"
    decided.set()
    assert await reply.json() == {"allow": True, "reason": "", "hidden": [".env"]}
