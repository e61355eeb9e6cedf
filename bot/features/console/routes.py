"""Puts the console, /healthz and /metrics on the HTTP server."""

from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.base.codec import encode
from bot.core.gateway import Gateway
from bot.core.masking_worker import masked
from bot.features.console import actions, lists, sessions, usage
from bot.features.console.exports import AuditExport
from bot.features.console.health import Health
from bot.features.console.metrics import Metrics
from bot.features.console.overview import overview
from bot.features.console.views import Json, View, translator_for
from bot.features.console.visitors import Authenticator
from connectors.http import Server, respond_with

STATIC = Path(__file__).with_name("static")
SECTIONS = ("console", "button", "state", "role", "unit", "approval", "question")
"""The sections of the catalogue that the page uses."""

Page = Callable[[View], Awaitable[Json | web.StreamResponse]]


def mount(gateway: Gateway, server: Server) -> None:
    auth, health = Authenticator(gateway, server), Health(gateway)

    def authenticated(page: Page) -> Handler:
        async def handle(request: web.Request) -> web.StreamResponse:
            answer = await page(View(gateway, await auth.identify(request), request))
            if isinstance(answer, web.StreamResponse):
                return answer
            return web.json_response(body=encode(await masked(gateway.config.mask.record, answer)))

        return handle

    session = r"/api/sessions/{session:[\w-]+}"
    pages: dict[str, Page] = {
        "/api/me": _me,
        "/api/overview": overview,
        "/api/sessions": sessions.listing,
        session: sessions.transcript,
        session + r"/turns/{turn:[\w-]+}/steps": sessions.steps,
        session + r"/turns/{turn:[\w-]+}/steps/{number}": sessions.step,
        session + "/diff": sessions.diff,
        "/api/schedules": lists.schedules,
        "/api/people": lists.people,
        "/api/usage": usage.usage,
        "/api/usage.csv": usage.spreadsheet,
        "/api/audit": lists.audit,
        "/api/audit.json": _export_audit,
        "/api/undelivered": lists.undelivered,
        "/api/events": lists.ignored,
    }
    routes: list[web.AbstractRouteDef] = [
        web.get("/console", _to_folder),
        web.get("/console/", _page),
        web.get("/console/words/{language:en|zh}", partial(_words, gateway)),
        web.static("/console/static", STATIC),
        web.post("/api/sign-in", auth.sign_in),
        web.post("/api/sign-out", auth.sign_out),
        web.post("/api/actions", authenticated(actions.act)),
        *(web.get(path, authenticated(page), allow_head=False) for path, page in pages.items()),
    ]
    server.mount(routes, guard="site")
    metrics = Metrics(gateway, server, health)
    server.mount(
        [web.get("/healthz", health.answer), web.get("/metrics", metrics.answer)], guard="own"
    )


async def _to_folder(request: web.Request) -> web.Response:
    raise web.HTTPFound(
        "console/"
    )  # Relative, like all of the page's links: a proxy may add a path.


async def _page(request: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "index.html")


async def _words(gateway: Gateway, request: web.Request) -> web.Response:
    i18n = translator_for(gateway, request.match_info["language"])
    keys = (key for key in i18n.catalogue if key.partition(".")[0] in SECTIONS)
    return web.json_response({key: i18n.entry(key) for key in keys})


async def _me(view: View) -> Json:
    person = view.visitor.person
    return {"person": {"id": person.id, "name": person.name}, "bot": view.visitor.bot}


async def _export_audit(view: View) -> web.StreamResponse:
    export = AuditExport(
        view.gateway.config.mask, after=view.number("after", 0), bot=view.visitor.bot
    )

    async def pieces() -> AsyncIterator[bytes]:
        while not export.is_done:
            # Not `transact`, which may run a unit twice, and this one moves the export on.
            yield await view.gateway.database.run(export.next_piece)

    return await respond_with(view.request, pieces(), content_type="application/json")
