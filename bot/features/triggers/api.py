"""The routes under /api/turns."""

import math

from aiohttp import web

from bot.base.codec import encode
from bot.core import api_limits
from bot.core.api_tokens import Caller
from bot.core.bearer_auth import BearerAuth
from bot.core.gateway import Gateway
from bot.features.triggers import api_handler
from bot.features.triggers.api_types import ApiRequest, NewTurn
from connectors.http import body_of

MAX_BODY = 2**20
TURNS_PER_MINUTE = 60


class TurnsApi:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._auth = BearerAuth(gateway)
        self._starts = api_limits.Throttle("turns")

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/turns", self._start),
            web.get("/api/turns/{turn}", self._poll),
            web.post("/api/turns/{turn}/cancel", self._cancel),
        ]

    async def _start(self, request: web.Request) -> web.Response:
        caller = await self._auth.identify(request)
        body = await body_of(request, limit=MAX_BODY, complaint="a request may be 1 MB at most")
        new, key = api_limits.parse(body, NewTurn), request.headers.get("Idempotency-Key")
        self._starts.count(caller.asker.id, TURNS_PER_MINUTE)
        call = ApiRequest(action="start", new=new, key=key, wait=_wait_of(request))
        return await self._answer(request, caller, call)

    async def _poll(self, request: web.Request) -> web.Response:
        call = ApiRequest(action="poll", turn=request.match_info["turn"], wait=_wait_of(request))
        return await self._answer(request, await self._auth.identify(request), call)

    async def _cancel(self, request: web.Request) -> web.Response:
        call = ApiRequest(action="cancel", turn=request.match_info["turn"], wait=_wait_of(request))
        return await self._answer(request, await self._auth.identify(request), call)

    async def _answer(self, request: web.Request, caller: Caller, call: ApiRequest) -> web.Response:
        report = await api_handler.serve(self._gateway, caller, call)
        if call.wait:
            await self._auth.confirm(request)
        status = 200 if report.finished or call.action == "poll" else 202
        headers = {"Location": f"/api/turns/{report.id}"} if status == 202 else None
        return web.json_response(body=encode(report), status=status, headers=headers)


def _wait_of(request: web.Request) -> float:
    """Read `wait`. What is not a number becomes NaN, which is refused as out of range."""
    try:
        return float(request.query.get("wait", 0))
    except ValueError:
        return math.nan
