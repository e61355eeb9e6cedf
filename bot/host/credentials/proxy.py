"""The tool server's route through which sandboxed agents reach their models."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from bot.host.credentials.forwarding import Forwarder, refusal
from bot.host.credentials.routes import PREFIX, Route

if TYPE_CHECKING:
    from aiohttp import web

_OPEN: dict[str, Route] = {}


def add_to(app: web.Application) -> None:
    async def handle(request: web.Request) -> web.StreamResponse:
        if route := _OPEN.get(request.match_info["route"]):
            return await forwarder.forward(route, request)
        return refusal(401, "This address of the model is not in use.")

    forwarder = Forwarder()
    app.router.add_route("*", PREFIX + "/{route}{path:(/.*)?}", handle)
    app.on_cleanup.append(lambda _: forwarder.close())


@contextlib.contextmanager
def serving(routes: Sequence[Route]) -> Iterator[None]:
    _OPEN.update({route.name: route for route in routes})
    try:
        yield
    finally:
        for route in routes:
            del _OPEN[route.name]
