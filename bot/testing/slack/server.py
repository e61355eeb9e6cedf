"""Slack's HTTP side: tokens, rates, injected faults and file transfers."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable

from aiohttp import web

from bot.testing.platform import Call, Fault, Simulator
from bot.testing.slack.methods import Methods
from bot.testing.slack.observer import Observer
from bot.testing.slack.rates import limit_of
from bot.testing.slack.workspace import Json, SlackError, Workspace

_CALLS: dict[str, tuple[Call, str]] = {
    "auth.test": ("identify", "account_inactive"),
    "chat.postMessage": ("post", "restricted_action"),
    "chat.postEphemeral": ("post", "restricted_action"),
    "chat.update": ("edit", "edit_window_closed"),
    "files.completeUploadExternal": ("upload", "posting_to_channel_denied"),
    "conversations.create": ("create_group", "restricted_action"),
    "conversations.invite": ("invite", "cant_invite"),
    "conversations.history": ("history", "access_denied"),
    "reactions.add": ("react", "too_many_reactions"),
    "reactions.remove": ("react", "access_denied"),
}
"""The methods that can be made to fail, and how each one refuses."""

_ORDINARY_ANSWERS = {
    "already_archived",
    "already_in_channel",
    "already_reacted",
    "feature_disabled",
    "name_taken",
    "no_reaction",
    "no_such_subteam",
    "restricted_action_non_threadable_channel",
    "restricted_action_thread_locked",
    "user_not_found",
    "user_not_in_channel",
    "users_not_found",
}
"""Errors by which a careful caller learns something, having broken no rule."""


class Server:
    def __init__(
        self, stage: Simulator, workspace: Workspace, methods: Methods, *, observer: Observer
    ) -> None:
        self._observer = observer
        self._stage = stage
        self._workspace = workspace
        self._methods = methods

    async def call(self, request: web.Request) -> web.StreamResponse:
        method = request.match_info["method"]
        is_json = request.content_type == "application/json" and request.can_read_body
        arguments = {**request.query, **(await request.json() if is_json else await request.post())}
        self._observer.observe_request(method, arguments, is_form=not is_json)
        try:
            self._authenticate(request, method)
        except SlackError as error:
            return self._refuse(method, error)
        if scope := self._workspace.withheld.get(method):
            return web.json_response({"ok": False, "error": "missing_scope", "needed": scope})
        if codes := self._workspace.errors.get(method):
            return _failure(SlackError(codes.pop(0)))
        limit = limit_of(method, str(arguments.get("channel")))
        if self._stage.enforce_rates and (wait := self._stage.meter.admit(limit, time.monotonic())):
            self._refuse(method, SlackError("ratelimited"))
            return _rate_limited(math.ceil(wait))
        if method not in _CALLS:
            return await self._run(method, arguments)
        call, refusal = _CALLS[method]
        return await _with_fault(
            self._stage.lasting_fault(arguments) or self._stage.next_fault(call),
            request,
            work=lambda: self._run(method, arguments),
            refusal=_failure(SlackError(refusal)),
        )

    async def upload(self, request: web.Request) -> web.Response:
        file = self._workspace.files.get(request.match_info["file"])
        content = await request.read()
        if file is None or len(content) != file.size:
            self._stage.refusals.append("upload: the file is unknown or has another length")
            raise web.HTTPBadRequest

        async def work() -> web.Response:
            file.content = content
            return web.Response(text=f"OK - {file.size}")

        fault = self._stage.lasting_fault(content)
        return await _with_fault(fault, request, work=work, refusal=web.Response(status=403))

    async def download(self, request: web.Request) -> web.StreamResponse:
        sign_in = web.Response(text="<html>Sign in to Slack</html>", content_type="text/html")
        if _bearer(request) != self._workspace.bot_token:
            self._stage.refusals.append("download: invalid_auth")
            return sign_in
        if (file := self._workspace.files.get(request.match_info["file"])) is None:
            raise web.HTTPNotFound

        async def work() -> web.Response:
            if file.is_canvas:
                return web.Response(body=file.content, content_type="text/html")
            return web.Response(body=file.content, headers={"Content-Disposition": "attachment"})

        fault = self._stage.next_fault("download")
        if fault == "lose_answer":
            # A client quietly repeats a GET that got no answer at all, so lose only the body.
            await web.StreamResponse(headers={"Content-Length": str(file.size + 1)}).prepare(
                request
            )
        return await _with_fault(fault, request, work=work, refusal=sign_in)

    def _authenticate(self, request: web.Request, method: str) -> None:
        token, bot, app = _bearer(request), self._workspace.bot_token, self._workspace.app_token
        if token not in (bot, app):
            raise SlackError("invalid_auth" if token else "not_authed")
        if token != (app if method == "apps.connections.open" else bot):
            raise SlackError("not_allowed_token_type")

    async def _run(self, method: str, arguments: Json) -> web.Response:
        if method not in self._methods.by_name:
            return self._refuse(method, SlackError("unknown_method"))
        try:
            answer = await self._methods.by_name[method](arguments)
        except KeyError as missing:
            return self._refuse(method, SlackError("invalid_arguments", f"missing {missing}"))
        except SlackError as error:
            return self._refuse(method, error)
        finally:
            self._stage.changed()
        self._observer.observe_answer(method, answer := {"ok": True} | answer)
        return web.json_response(answer)

    def _refuse(self, method: str, error: SlackError) -> web.Response:
        # A person may delete their message while a reaction to it is on its way.
        is_late = method.startswith("reactions.") and error.code == "message_not_found"
        # A deletion is repeated if its answer was lost.
        is_late |= method in ("chat.delete", "files.info") and error.code.endswith("_not_found")
        # A person may mention a channel that the bot cannot see.
        is_late |= method == "conversations.info" and error.code == "channel_not_found"
        # A slash command may come from a chat that the bot is not in, and only a call tells.
        is_elsewhere = error.code in ("channel_not_found", "not_in_channel") and any(
            not channel.has_bot for channel in self._workspace.channels.values()
        )
        if not (is_late or is_elsewhere or error.code in _ORDINARY_ANSWERS):
            self._stage.refusals.append(f"{method}: {error}")
            self._stage.changed()
        return _failure(error)


async def _with_fault(
    fault: Fault | None,
    request: web.Request,
    *,
    work: Callable[[], Awaitable[web.Response]],
    refusal: web.Response,
) -> web.Response:
    match fault:
        case "rate_limit":
            return _rate_limited(1)
        case "server_error":
            return web.Response(status=500, text="<h1>Server Error</h1>", content_type="text/html")
        case "too_large":
            return web.Response(status=413, text="<h1>Too Large</h1>", content_type="text/html")
        case "refuse":
            return refusal
    response = await work()
    if fault == "lose_answer" and request.transport:
        request.transport.close()
    if fault is not None:
        await asyncio.Event().wait()  # until the connection's end cancels this handler
    return response


def _failure(error: SlackError) -> web.Response:
    details = {"response_metadata": {"messages": [error.detail]}} if error.detail else {}
    return web.json_response({"ok": False, "error": error.code, **details})


def _rate_limited(seconds: int) -> web.Response:
    answer = {"ok": False, "error": "ratelimited"}
    return web.json_response(answer, status=429, headers={"Retry-After": str(seconds)})


def _bearer(request: web.Request) -> str:
    return request.headers.get("Authorization", "").removeprefix("Bearer ")
