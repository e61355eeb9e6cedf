"""GitHub's HTTP side: credentials, ETags and the hourly limit."""

import hashlib
import json
import math
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from aiohttp import web

from bot.testing.forges.github import accounts
from bot.testing.forges.github.calls import ApiCall, GitHubError, found
from bot.testing.forges.github.checks import Checks, Reporter
from bot.testing.forges.github.pulls import Pulls
from bot.testing.forges.github.shapes import Shapes
from bot.testing.forges.simulator import ForgeSimulator
from bot.testing.forges.stage import REPOSITORY
from bot.testing.forges.world import Ticket


class GitHubSimulator(ForgeSimulator):
    kind = "github"
    api_path = "/api/v3"
    pull_ref = "refs/pull/{}/head"

    def __init__(self) -> None:
        super().__init__()
        self.admins: set[str] = set()
        """Their merges pass over the protection, as GitHub lets them by default."""
        self.reporters: dict[str, Reporter] = {}
        """How the check of each name is reported, if not as a job of Actions."""
        self.forbidden: set[str] = set()
        """The token lacks the permission for each path that holds one of these."""
        self.hourly_limit = 5000
        self.charged = 0
        """The requests that count against the limit in this hour. A 304 does not."""
        self.resets_at = time.time() + 3600

    @property
    def app_config(self) -> dict[str, Any]:
        """A workspace's `forge` with a GitHub App in place of the token."""
        others = {key: value for key, value in self.config.items() if key != "token"}
        return others | {"app": accounts.app_settings()}

    @property
    def installation_tokens(self) -> dict[str, float]:
        return self._accounts.installation_tokens

    def observe(self, method: str, path: str, call: ApiCall, answer: Any) -> None:
        """Called for each REST request and its answer, for tests to check against a schema."""

    def link(self, ticket: Ticket) -> str:
        return self._shapes.link(ticket)

    def add_routes(self, app: web.Application) -> None:
        self.world.writers[REPOSITORY].add(accounts.APP_ACCOUNT)
        self._shapes = Shapes(self.world, self.url, self.api_url)
        self._accounts = accounts.Accounts(self.world, self._shapes, self.admins)
        self._checks = Checks(self.world, self._shapes, self.reporters, self.storage_url)
        pulls = Pulls(self.world, self._shapes, self.admins)
        operations = self._accounts.operations() | self._checks.operations() | pulls.operations()
        for (method, path), operation in operations.items():
            route = self.api_path + path.replace("refs/{ref}", "refs/{ref:.+}")
            app.router.add_route(method, route, partial(self._answer, path, operation))
        app.router.add_post("/api/graphql", partial(self._answer, None, pulls.graphql))
        app.router.add_get("/logs/{job}", self._checks.download)

    def owner_of(self, token: str) -> str | None:
        if self.installation_tokens.get(token, 0) > time.time():
            return accounts.APP_ACCOUNT
        return super().owner_of(token)

    def too_many_requests(self) -> web.Response:
        error = GitHubError(403, "You have exceeded a secondary rate limit.")
        return web.json_response(error.body, status=403, headers={"Retry-After": "1"})

    async def _answer(
        self, path: str | None, operation: Callable[[ApiCall], Awaitable[Any]], request: web.Request
    ) -> web.Response:
        body = await request.json() if request.can_read_body else None
        call = ApiCall(by="", url=request.url, path=request.match_info, body=body)
        is_charged = False
        try:
            call.by = self._authenticate(request, path)
            self._admit()
            is_charged = True
            async with self.world.lock:
                self._authorize(call)
                answer = await operation(call)
        except GitHubError as error:
            call.status, answer = error.status, error.body
        text = None if answer is None else json.dumps(answer)
        if request.method == "GET" and call.status == 200:
            digest = hashlib.sha1(f"{request.headers['Authorization']}{text}".encode()).hexdigest()
            etag = call.headers["ETag"] = f'W/"{digest}"'
            if request.headers.get("If-None-Match") == etag:
                call.status, call.headers, text, is_charged = 304, {"ETag": etag}, None, False
        self.charged += is_charged
        if path and call.status != 304:
            self.observe(request.method, path, call, answer)
        headers = call.headers | {
            "X-RateLimit-Limit": str(self.hourly_limit),
            "X-RateLimit-Remaining": str(max(self.hourly_limit - self.charged, 0)),
            "X-RateLimit-Reset": str(math.ceil(self.resets_at)),
        }
        kind = "application/json" if text else None
        return web.Response(status=call.status, text=text, headers=headers, content_type=kind)

    def _authenticate(self, request: web.Request, path: str | None) -> str:
        if path in accounts.APP_PATHS:
            accounts.check_jwt(request.headers.get("Authorization", "").removeprefix("Bearer "))
            return accounts.APP_ACCOUNT
        if not (account := self.account_of(request)):
            raise GitHubError(401, "Bad credentials")
        return account

    def _admit(self) -> None:
        if time.time() >= self.resets_at:
            self.charged, self.resets_at = 0, time.time() + 3600
        if self.charged >= self.hourly_limit:
            raise GitHubError(403, "API rate limit exceeded")

    def _authorize(self, call: ApiCall) -> None:
        if "repo" in call.path:
            found(self.world.branches.get(call.repository))
        if any(part in call.url.path for part in self.forbidden):
            raise GitHubError(403, "Resource not accessible by personal access token")
