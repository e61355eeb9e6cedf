"""A simulated forge's HTTP side: git, tokens, the record of requests, and injected faults."""

import asyncio
import base64
import re
import secrets
import socket
import tempfile
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, Self, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler

from bot.testing.forges.hosting import GitHosting
from bot.testing.forges.stage import BOT, REPOSITORY
from bot.testing.forges.world import World
from bot.testing.gateway import eventually

T = TypeVar("T")

Fault = Literal["server_error", "rate_limit", "lose_answer", "hang"]
"""`lose_answer` does the work and drops the connection; `hang` does it and answers on `release`."""

_GIT = "/{owner}/{name:[^/]+?}{suffix:(?:\\.git)?}/{service:info/refs|git-(?:upload|receive)-pack}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Served:
    """A request, and how it was answered."""

    method: str
    path: str
    """With its query."""
    status: int
    by: str | None
    is_git: bool
    at: float


class ForgeServer(ABC):
    pull_ref: ClassVar[str]
    """The ref of a pull request's head, with `{}` in place of its number."""

    def __init__(self) -> None:
        self.requests: list[Served] = []
        self.is_down = False
        """While it is set, the API and git answer 503. The stage's own methods still work."""
        self.is_private = False
        """While it is set, fetching needs a token too."""
        self.tokens = defaultdict[str, str](lambda: f"forge-{secrets.token_hex(16)}")
        """By account. Deleting one revokes it."""
        self._faults: list[tuple[str, str, Fault]] = []
        self._released = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._folder = tempfile.TemporaryDirectory(prefix="crewline-forge-")
        self.hosting = GitHosting(Path(self._folder.name))
        self.world = World(self.hosting, self.pull_ref)
        await self.world.create(REPOSITORY)
        listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
        self.url, self.storage_url = (f"http://127.0.0.1:{s.getsockname()[1]}" for s in listeners)
        """The second is another origin, such as a forge redirects to for a download."""
        app = web.Application(middlewares=[self._misbehave], client_max_size=2**28)
        app.router.add_route("*", _GIT, self._serve_git)
        self.add_routes(app)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=5)
        await self._runner.setup()
        for listener in listeners:
            await web.SockSite(self._runner, listener).start()
        return self

    async def __aexit__(self, *error: object) -> None:
        self.release()
        await self._runner.cleanup()
        self._folder.cleanup()

    @abstractmethod
    def add_routes(self, app: web.Application) -> None:
        """Add the API. Its handlers hold `world.lock`."""

    @property
    def token(self) -> str:
        return self.tokens[BOT]

    def fail(self, method: str, path: str, fault: Fault, *, times: int = 1) -> None:
        """Spoil the next requests whose path ends in a match of this regular expression."""
        self._faults += [(method, path, fault)] * times

    def release(self) -> None:
        """Answer the requests that hang."""
        self._released.set()
        self._released = asyncio.Event()

    def served(self, method: str, path: str) -> list[Served]:
        """The requests so far whose path ends in a match of this regular expression."""
        return [
            request
            for request in self.requests
            if request.method == method and re.search(f"(?:{path})$", request.path.split("?")[0])
        ]

    async def until(self, condition: Callable[[], T | None]) -> T:
        return await eventually(condition)

    def next_fault(self, request: web.Request) -> Fault | None:
        for planned in self._faults:
            method, path, fault = planned
            if method == request.method and re.search(f"(?:{path})$", request.path):
                self._faults.remove(planned)
                return fault
        return None

    def account_of(self, request: web.Request) -> str | None:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "basic":
            token = base64.b64decode(token).decode().partition(":")[2]
        return self.owner_of(token)

    def owner_of(self, token: str) -> str | None:
        return next((account for account in self.tokens if self.tokens[account] == token), None)

    def too_many_requests(self) -> web.Response:
        return web.Response(status=429, text="Retry later", headers={"Retry-After": "1"})

    @web.middleware
    async def _misbehave(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        fault = None if self.is_down else self.next_fault(request)
        released = self._released
        response: web.StreamResponse
        if self.is_down or fault == "server_error":
            page = "<h1>No server is available</h1>"
            response = web.Response(status=503, text=page, content_type="text/html")
        elif fault == "rate_limit":
            response = self.too_many_requests()
        else:
            try:
                response = await handler(request)
            except web.HTTPException as error:
                response = web.json_response({"message": error.reason}, status=error.status)
            except ConnectionError:
                response = web.Response(status=400)  # The client died while it was sending.
        self.requests.append(
            Served(
                method=request.method,
                path=request.path_qs,
                status=response.status,
                by=self.account_of(request),
                is_git="service" in request.match_info,
                at=time.time(),
            )
        )
        if fault == "hang":
            await released.wait()
        if fault == "lose_answer" and request.transport:
            # A client quietly repeats some requests that got no answer at all, so begin one.
            request.transport.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n")
            request.transport.close()
        return response

    async def _serve_git(self, request: web.Request) -> web.Response:
        repository, by = "{owner}/{name}".format_map(request.match_info), self.account_of(request)
        is_push = "git-receive-pack" in request.path_qs
        if not by and (is_push or self.is_private or "Authorization" in request.headers):
            challenge = {"WWW-Authenticate": 'Basic realm="forge"'}
            return web.Response(status=401, text="Invalid username or token.", headers=challenge)
        if repository not in self.world.branches:
            return web.Response(status=404, text="Repository not found.")
        if is_push and by not in self.world.writers[repository]:
            return web.Response(status=403, text=f"Permission to {repository} denied to {by}.")
        body = await request.read()
        async with self.world.lock:
            response = await self.hosting.serve(request, body, by)
            if is_push and request.method == "POST":
                await self.world.notice_push(repository, by)
        return response
