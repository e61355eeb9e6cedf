"""Serves the routes that features and connectors have mounted, each behind its guard."""

import asyncio
import contextlib
import errno
from collections.abc import Callable, Sequence

from aiohttp import web

from bot.base import retries
from bot.core.http.guard import has_token, protect
from bot.core.http.page_token import PAGE_TOKEN, TOKEN_CHECK_SECONDS, new_page_token
from connectors.base import Store
from connectors.errors import Refused
from connectors.http import Guard
from storage.errors import StorageError

GRACE_SECONDS = 2
"""How long the requests in flight get to finish at shutdown."""


class HttpServer:
    def __init__(self, address: tuple[str, int], public_url: str | None, store: Store) -> None:
        self.public_url = public_url
        self.local_url: str | None = None
        self.port = address[1]
        """0 until the server has picked a free one."""
        self._address = address
        self._store = store
        self._app = web.Application()
        self._guards: dict[web.AbstractRoute, Guard] = {}
        self._token = ""
        self._refusal: Refused | None = None
        self._has_tried = asyncio.Event()
        self._followers: list[Callable[[str], None]] = []

    def mount(self, routes: Sequence[web.AbstractRouteDef], *, guard: Guard) -> None:
        if self._app.frozen:
            raise RuntimeError("routes must be mounted before the server starts")
        # Found by comparing, since aiohttp does not return the HEAD that a GET brings along.
        self._app.add_routes(routes)
        self._guards = dict.fromkeys(self._app.router.routes(), guard) | self._guards

    def has_token(self, request: web.Request) -> bool:
        return has_token(request, self._token)

    async def until_bound(self) -> None:
        """Wait until the server listens, or has failed to."""
        await self._has_tried.wait()

    async def follow_link(self, on_link: Callable[[str], None]) -> None:
        await self._has_tried.wait()
        if self._refusal:
            raise self._refusal
        self._followers.append(on_link)
        try:
            on_link(self._link)
            await asyncio.Future()
        finally:
            self._followers.remove(on_link)

    async def refresh_token(self) -> None:
        """Read the page's token from the store, where a command may have replaced it."""
        if not (token := await self._store.get(*PAGE_TOKEN)):
            await self._store.put(*PAGE_TOKEN, token := new_page_token())
        if token != self._token:
            self._token = token
            for on_link in self._followers:
                on_link(self._link)

    async def run(self) -> None:
        """Serve until cancelled. If the port is taken, return, and `follow_link` says why."""
        await retries.for_ever(StorageError, "Reading the page's token")(self.refresh_token)
        protect(self._app, self._guards, token=lambda: self._token, public_url=self.public_url)
        runner = web.AppRunner(self._app, access_log=None, shutdown_timeout=GRACE_SECONDS)
        await runner.setup()
        try:
            self.local_url = await _bind(runner, *self._address)
            self.port = runner.addresses[0][1]
            self._has_tried.set()
            while True:
                await asyncio.sleep(TOKEN_CHECK_SECONDS)
                with contextlib.suppress(StorageError):
                    await self.refresh_token()
        except Refused as refusal:
            self._refusal = refusal
            self._has_tried.set()
        finally:
            self.local_url = None
            await runner.cleanup()

    @property
    def _link(self) -> str:
        return f"{self.local_url}/#token={self._token}"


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
