"""Telegram's HTTP side: the token, rates, injected faults and downloads."""

import asyncio
import json
import math
import time
from collections import defaultdict, deque
from collections.abc import Callable

from aiohttp import web

from bot.testing.platform import Call, Fault, Simulator
from bot.testing.telegram.methods import Methods
from bot.testing.telegram.setting_methods import SettingMethods
from bot.testing.telegram.updates import Updates
from bot.testing.telegram.world import Json, TelegramError, World, bad_request

Observer = Callable[[str, object], None]

_WRITES: dict[str, Call] = {
    "sendMessage": "post",
    "sendRichMessage": "post",
    "editMessageText": "edit",
    "sendDocument": "upload",
}
"""They share one rate."""
_FALLIBLE: dict[str, Call] = {
    **_WRITES,
    "setMessageReaction": "react",
    "createForumTopic": "create_group",
}


class Server:
    def __init__(self, stage: Simulator, world: World, updates: Updates, observe: Observer) -> None:
        self._observe = observe
        self._stage = stage
        self._world = world
        self._updates = updates
        self._methods = Methods(stage, world).by_name | SettingMethods(stage, world).by_name
        self._writes: dict[tuple[int, int], deque[float]] = defaultdict(deque)

    async def call(self, request: web.Request) -> web.StreamResponse:
        method, arguments = request.match_info["method"], await _arguments(request)
        fault = self._stage.next_fault(_FALLIBLE[method]) if method in _FALLIBLE else None
        self._observe(method, arguments)
        if (refusal := _instead(fault, _failure(bad_request("CHAT_RESTRICTED")))) is not None:
            return refusal
        try:
            result = await self._run(request, method, arguments)
            self._observe(f"{method} result", result)
            response = web.json_response({"ok": True, "result": result})
        except TelegramError as error:
            if not error.is_ordinary:
                self._stage.refusals.append(f"{method}: {error}")
            self._observe("ResponseParameters", error.hints)
            response = _failure(error)
        self._stage.changed()
        await _lose_answer(fault, request)
        return response

    async def download(self, request: web.Request) -> web.StreamResponse:
        content = self._world.files.get(request.match_info["file"])
        if content is None or request.match_info["token"] != self._world.token:
            return _failure(TelegramError(404, "Not Found"))
        fault = self._stage.next_fault("download")
        sign_in = web.Response(
            text="<html>Sign in to this network</html>", content_type="text/html"
        )
        if (refusal := _instead(fault, sign_in)) is not None:
            return refusal
        if fault == "lose_answer":
            # A client quietly repeats a GET that got no answer at all, so lose only the body.
            length = {"Content-Length": str(len(content) + 1)}
            await web.StreamResponse(headers=length).prepare(request)
        await _lose_answer(fault, request)
        return web.Response(body=content)

    async def _run(self, request: web.Request, method: str, arguments: Json) -> object:
        if request.match_info["token"] != self._world.token:
            raise TelegramError(401, "Unauthorized")
        if method == "getUpdates":
            if self._world.webhook:
                why = "Conflict: can't use getUpdates method while webhook is active"
                raise TelegramError(409, why)
            return await self._updates.get(request, arguments)
        if method not in self._methods or method in self._world.missing_methods:
            raise TelegramError(404, "Not Found", is_ordinary=method in self._methods)
        try:
            if self._stage.enforce_rates and method in _WRITES:
                self._admit(arguments["chat_id"])
            return self._methods[method](arguments)
        except KeyError as missing:
            raise bad_request(f"{missing} is empty") from None

    def _admit(self, chat: int) -> None:
        """30 a second, one a second in a chat with short bursts, and 20 a minute in a group."""
        limits = [(0, 30, 1), (chat, 5, 5), *([(chat, 20, 60)] if chat < 0 else [])]
        now = time.monotonic()
        for where, allowed, seconds in limits:
            made = self._writes[where, seconds]
            while made and made[0] + seconds <= now:
                made.popleft()
            if len(made) >= allowed:
                raise _too_many(math.ceil(made[0] + seconds - now))
        for where, _, seconds in limits:
            self._writes[where, seconds].append(now)


async def _arguments(request: web.Request) -> Json:
    if request.content_type == "application/json":
        return dict(await request.json())
    arguments: Json = {}
    for name, value in (await request.post()).items():
        if isinstance(value, web.FileField):
            with value.file:
                arguments[name] = value.filename, value.file.read()
        else:
            arguments[name] = json.loads(value)
    return arguments


def _instead(fault: Fault | None, refusal: web.Response) -> web.Response | None:
    """The answer to a call that a fault keeps from doing its work."""
    match fault:
        case "rate_limit":
            return _failure(_too_many(1))
        case "server_error":
            return web.Response(status=502, text="<h1>Bad Gateway</h1>", content_type="text/html")
        case "too_large":
            return web.Response(status=413, text="<h1>Too Large</h1>", content_type="text/html")
    return refusal if fault == "refuse" else None


async def _lose_answer(fault: Fault | None, request: web.Request) -> None:
    if fault == "lose_answer" and request.transport:
        request.transport.close()
    if fault is not None:
        await asyncio.Event().wait()  # until the connection's end cancels this handler


def _too_many(seconds: int) -> TelegramError:
    return TelegramError(429, f"Too Many Requests: retry after {seconds}", retry_after=seconds)


def _failure(error: TelegramError) -> web.Response:
    answer = {"ok": False, "error_code": error.code, "description": str(error)}
    hints = {"parameters": error.hints} if error.hints else {}
    return web.json_response(answer | hints, status=error.code)
