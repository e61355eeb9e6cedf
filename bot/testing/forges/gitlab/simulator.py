"""GitLab's HTTP side: tokens, projects named by path or by id, and ETags."""

import hashlib
import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from aiohttp import web

from bot.testing.forges.gitlab.calls import GitLabCall, GitLabError, found, id_of
from bot.testing.forges.gitlab.merge_requests import MergeRequests, page_of_ticket
from bot.testing.forges.gitlab.notes import Notes
from bot.testing.forges.gitlab.projects import Projects, Settings
from bot.testing.forges.gitlab.runners import Runners
from bot.testing.forges.simulator import ForgeSimulator
from bot.testing.forges.world import Ticket


class GitLabSimulator(ForgeSimulator):
    kind = "gitlab"
    api_path = "/api/v4"
    pull_ref = "refs/merge-requests/{}/head"

    def __init__(self) -> None:
        super().__init__()
        self.settings = Settings()

    def link(self, ticket: Ticket) -> str:
        return page_of_ticket(self.url, ticket)

    def add_routes(self, app: web.Application) -> None:
        runners = Runners(self.world, self.settings, self.url)
        parts = (
            Projects(self.world, self.settings, self.url),
            MergeRequests(self.world, self.settings, runners, self.url),
            Notes(self.world, self.settings),
            runners,
        )
        for part in parts:
            for (method, path), handler in part.routes().items():
                app.router.add_route(method, self.api_path + path, partial(self._answer, handler))

    def account_of(self, request: web.Request) -> str | None:
        token = request.headers.get("PRIVATE-TOKEN")
        return self.owner_of(token) if token else super().account_of(request)

    async def _answer(
        self, handler: Callable[[GitLabCall], Awaitable[Any]], request: web.Request
    ) -> web.Response:
        if not (by := self.account_of(request)):
            return web.json_response({"message": "401 Unauthorized"}, status=401)
        body = await request.json() if request.can_read_body else {}
        call = GitLabCall(by=by, url=request.url, path=request.match_info, body=body)
        call.status = {"POST": 201, "DELETE": 204}.get(request.method, 200)
        try:
            async with self.world.lock:
                if wanted := call.path.get("project"):
                    call.project = found(self._project(wanted), "Project")
                answer = await handler(call)
        except GitLabError as error:
            return web.json_response({"message": error.message}, status=error.status)
        if answer is None or isinstance(answer, str):
            return web.Response(status=call.status, text=answer)
        text = json.dumps(answer)
        if request.method == "GET":
            etag = call.headers["ETag"] = f'W/"{hashlib.sha1(text.encode()).hexdigest()}"'
            if request.headers.get("If-None-Match") == etag:
                return web.Response(status=304, headers=call.headers)
        return web.json_response(text=text, status=call.status, headers=call.headers)

    def _project(self, wanted: str) -> str | None:
        names = self.world.branches
        return next((name for name in names if wanted.lower() in (name, str(id_of(name)))), None)
