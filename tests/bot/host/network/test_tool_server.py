"""The tool server answers in every sandbox, so each of its routes must ask who is calling."""

import aiohttp

from bot.host.bridges.bridge import ROUTE as BRIDGES
from bot.host.tools.access import ToolAccess

ROUTES = (
    *("POST /mcp", "POST /hook", "POST /model/other/v1/messages", "GET /model/other"),
    *("POST /remote/gh", "GET /remote/origin/info/refs?service=git-upload-pack"),
    *("POST /remote/origin/git-receive-pack", "POST /remote/origin/lfs/objects/batch"),
    *(f"{method} {BRIDGES}/notes" for method in ("GET", "POST", "DELETE")),
)


async def test_no_route_answers_without_a_sessions_token(monkeypatch):
    monkeypatch.setattr("bot.host.tools.access.SERVICES", {})
    access = ToolAccess()
    async with aiohttp.ClientSession(access.listen()) as http:
        for route in ROUTES:
            for headers in ({}, {"Authorization": "Bearer "}, {"Authorization": "Bearer other"}):
                async with http.request(*route.split(), headers=headers, json={}) as answer:
                    assert answer.status == 401, route
    await access.close()
