"""The HTTP server: the page's files, and whichever routes it is given, behind the guard."""

import errno
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from connectors.errors import Refused
from connectors.http import Guard
from connectors.web.guard import is_local, protect
from connectors.web.settings import Settings

STATIC = Path(__file__).with_name("static")

GRACE_SECONDS = 2
"""How long the requests in flight get to finish at shutdown."""


@asynccontextmanager
async def serving(
    routes: Mapping[Guard, Sequence[web.AbstractRouteDef]],
    settings: Settings,
    *,
    token: Callable[[], str],
) -> AsyncIterator[str]:
    """Serve for as long as the block runs. Yields where it listens."""
    app = web.Application()
    # The page's files need no token. They hold its code and none of the person's data.
    guards: dict[web.AbstractRoute, Guard] = dict.fromkeys(
        _add(app, [web.get("/", _page), web.static("/static", STATIC)]), "site"
    )
    for guard, guarded in routes.items():
        guards |= dict.fromkeys(_add(app, guarded), guard)
    protect(app, guards, token=token, public_url=settings.public_url)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=GRACE_SECONDS)
    await runner.setup()
    try:
        yield await _bind(runner, *settings.address)
    finally:
        await runner.cleanup()


def _add(app: web.Application, routes: Sequence[web.AbstractRouteDef]) -> set[web.AbstractRoute]:
    """All that this adds, which is more than aiohttp returns: a GET brings a HEAD along."""
    before = set(app.router.routes())
    app.add_routes(routes)
    return set(app.router.routes()) - before


async def _bind(runner: web.AppRunner, host: str, port: int) -> str:
    name = f"[{host}]" if ":" in host else host
    try:
        await web.TCPSite(runner, host, port).start()
    except OSError as error:
        cause = "another program has that port" if error.errno == errno.EADDRINUSE else error
        raise Refused(
            f"the web chat cannot listen on {name}:{port}: {cause}. Change `listen` under `web` "
            'in bot.yaml; "127.0.0.1:0" picks a free port'
        ) from error
    return f"http://{name}:{runner.addresses[0][1]}"


async def _page(request: web.Request) -> web.FileResponse:
    if not is_local(request):
        raise web.HTTPFound("console/")  # The chat is not offered through a proxy.
    return web.FileResponse(STATIC / "index.html")
