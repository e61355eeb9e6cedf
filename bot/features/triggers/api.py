"""The routes under /api/turns."""

import asyncio
import contextlib
import math

from aiohttp import web

from bot.base.codec import decode, encode
from bot.core import api_limits, api_tokens
from bot.core.gateway import Gateway
from bot.features.triggers import api_handler
from bot.features.triggers.api_turns import Caller
from bot.features.triggers.api_types import NewTurn, Order
from connectors.http import Rejection, body_of
from storage import triggers
from storage.tables.triggers import ApiToken

MAX_BODY = 2**20
TURNS_PER_MINUTE = 60
_ENDED = "this token is unknown, revoked or expired"


class Bearers:
    """Tells who is calling. The database is asked each time, so a revocation counts at once."""

    def __init__(self, gateway: Gateway, *, for_metrics: bool = False) -> None:
        self._gateway = gateway
        self._for_metrics = for_metrics
        self._known: dict[str, str] = {}
        """The names of the tokens that were valid when last seen, by digest."""
        self._one_stranger = asyncio.Lock()
        self._calls = api_limits.Throttle("calls")

    async def identify(self, request: web.Request) -> Caller:
        scheme, _, given = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not api_tokens.SHAPE.fullmatch(given := given.strip()):
            raise Rejection(401, "send `Authorization: Bearer TOKEN`; `crewline token` makes one")
        digest = api_tokens.digest(given)
        if name := self._known.get(digest):
            self._calls.count(name, api_limits.CALLS_PER_MINUTE)
        # So a flood of wrong tokens waits in a line of its own, and not in the writer's.
        async with contextlib.nullcontext() if name else self._one_stranger:
            token = await self._valid(digest)
        if not token:
            self._known.pop(digest, None)
            raise Rejection(401, _ENDED)
        if not name:
            self._known[digest] = token.name
            self._calls.count(token.name, api_limits.CALLS_PER_MINUTE)
        if (scope := decode(token.scope, api_tokens.Scope)).is_for_metrics != self._for_metrics:
            raise Rejection(403, "a token made with `--metrics` is for /metrics, and no other is")
        return Caller(scope, token.name)

    async def confirm(self, request: web.Request) -> None:
        """Refuse a caller whose token has ended while their request waited."""
        digest = api_tokens.digest(request.headers["Authorization"].split()[-1])
        if not await self._valid(digest):
            raise Rejection(401, _ENDED)

    async def _valid(self, digest: str) -> ApiToken | None:
        return await api_limits.commit(
            self._gateway, lambda tx: triggers.valid_token(tx.db, digest, tx.now)
        )


class TurnsApi:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._bearers = Bearers(gateway)
        self._starts = api_limits.Throttle("turns")

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/turns", self._start),
            web.get("/api/turns/{turn}", self._poll),
            web.post("/api/turns/{turn}/cancel", self._cancel),
        ]

    async def _start(self, request: web.Request) -> web.Response:
        caller = await self._bearers.identify(request)
        body = await body_of(request, limit=MAX_BODY, complaint="a request may be 1 MB at most")
        new, key = api_limits.parse(body, NewTurn), request.headers.get("Idempotency-Key")
        self._starts.count(caller.asker.id, TURNS_PER_MINUTE)
        order = Order(action="start", new=new, key=key, wait=_wait_of(request))
        return await self._answer(request, caller, order)

    async def _poll(self, request: web.Request) -> web.Response:
        order = Order(action="poll", turn=request.match_info["turn"], wait=_wait_of(request))
        return await self._answer(request, await self._bearers.identify(request), order)

    async def _cancel(self, request: web.Request) -> web.Response:
        order = Order(action="cancel", turn=request.match_info["turn"], wait=_wait_of(request))
        return await self._answer(request, await self._bearers.identify(request), order)

    async def _answer(self, request: web.Request, caller: Caller, order: Order) -> web.Response:
        report = await api_handler.serve(self._gateway, caller, order)
        if order.wait:
            await self._bearers.confirm(request)
        status = 200 if report.finished or order.action == "poll" else 202
        headers = {"Location": f"/api/turns/{report.id}"} if status == 202 else None
        return web.json_response(body=encode(report), status=status, headers=headers)


def _wait_of(request: web.Request) -> float:
    """What is no number is refused along with those that are out of range."""
    try:
        return float(request.query.get("wait", 0))
    except ValueError:
        return math.nan
