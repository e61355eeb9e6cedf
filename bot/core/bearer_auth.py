"""Tells which API token a request carries."""

import asyncio
import contextlib

from aiohttp import web

from bot.base.codec import decode
from bot.core import api_limits, api_tokens
from bot.core.api_tokens import Caller
from bot.core.gateway import Gateway
from connectors.http import Rejection
from storage import triggers
from storage.tables.triggers import ApiToken

_ENDED = "this token is unknown, revoked or expired"


class BearerAuth:
    """Authenticates API callers. It asks the database each time, so revoking works at once."""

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
        # Unknown tokens queue here, so that a flood of them cannot fill the writer's queue.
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
