"""The routes under `/remote` on the host's tool server, for a caller whose token is known."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import msgspec

from bot.host.remote import gh_commands, lfs, packets, rights, smart_http
from bot.host.remote.pipes import Output, Sink
from bot.host.remote.rights import Refused, source_of, workspace_of
from bot.host.remote.smart_http import FETCH, PUSH
from bot.host.turns.turn import Turn
from bot.link.messages import Failed

if TYPE_CHECKING:
    from aiohttp import web

DEADLINE = 10 * 60
MAX_AT_ONCE = 4
"""Requests of one session. Each runs programs outside its sandbox and its limits."""


class _FailedOutside(Refused):
    """The request was allowed, and the host could not carry it out."""


async def handle(turn: Turn, request: web.Request) -> web.StreamResponse:
    from aiohttp import web

    match request.method, request.match_info["path"].split("/"):
        case "POST", ["gh"]:
            return web.json_response(asdict(await _gh(turn, request)))
        case _, ["origin", "lfs", "objects", *rest]:
            return await _lfs(turn, request, rest)
        case "GET", [repository, "info", "refs"] if request.query.get("service") in (FETCH, PUSH):
            service, kind = request.query["service"], "advertisement"
        case "POST", [repository, service] if service in (FETCH, PUSH):
            kind = "result"
        case _:
            raise web.HTTPNotFound
    response = web.StreamResponse(headers={"Content-Type": f"application/x-{service}-{kind}"})
    send = partial(_send, request, response)
    with contextlib.suppress(ConnectionError):
        try:
            async with _attempt(turn):
                await _git(turn, request, repository, service, send)
        except Refused as error:
            is_banded, said = service == PUSH and kind == "result", str(error)
            # The tool has the forge's token, and this route only the user's own credentials.
            if service == PUSH and isinstance(error, _FailedOutside) and rights.has_tool(turn):
                said += f"\n{rights.USE_THE_TOOL}"
            await send(packets.line(f"\3{said}" if is_banded else f"ERR {said}"))
    return response


async def _send(request: web.Request, response: web.StreamResponse, data: bytes) -> None:
    await response.prepare(request)
    await response.write(data)


async def _git(turn: Turn, request: web.Request, repository: str, service: str, send: Sink) -> None:
    if request.method == "GET":
        listing = smart_http.list_for_fetch if service == FETCH else smart_http.list_for_push
        await send(await listing(turn, repository))
    elif service == FETCH:
        await smart_http.fetch(turn, repository, await request.read(), send)
    else:
        await send(await smart_http.push(turn, repository, request))


async def _gh(turn: Turn, request: web.Request) -> Output:
    try:
        async with _attempt(turn):
            words = msgspec.json.decode(await request.read(), type=list[str])
            return await gh_commands.perform(turn, words)
    except Refused as error:
        return Output(status=1, errors=f"{error}\n")


_inherited: WeakKeyDictionary[Turn, set[lfs.Object]] = WeakKeyDictionary()
"""What a turn may have from the workspace's own store. Finding out walks the history."""


async def _lfs(turn: Turn, request: web.Request, path: list[str]) -> web.StreamResponse:
    from aiohttp import web

    response = web.StreamResponse()
    try:
        async with _attempt(turn):
            source, workspace = await source_of(turn), workspace_of(turn)
            inherited = _inherited.setdefault(turn, set())
            if path == ["batch"]:
                batch = msgspec.json.decode(await request.read(), type=lfs.Batch)
                if batch.operation == "download":
                    inherited |= await lfs.inherited(source, workspace, batch.objects)
                return web.json_response(lfs.answer(batch, str(request.url.parent)))
            fields = dict(zip(("oid", "size"), path, strict=False))
            wanted = msgspec.convert(fields, lfs.Object, strict=False)
            send = partial(_send, request, response)
            if wanted in inherited:
                await lfs.download(source, wanted, send)
            else:
                async with lfs.with_empty_store(source) as git:
                    await lfs.download(git, wanted, send)
    except Refused as error:
        if not response.prepared:
            return web.json_response({"message": str(error)}, status=404)
    return response


_slots: WeakKeyDictionary[Turn, asyncio.Semaphore] = WeakKeyDictionary()


@contextlib.asynccontextmanager
async def _attempt(turn: Turn) -> AsyncIterator[None]:
    """Bound a request, and turn each way in which it can fail into a sentence for the agent."""
    slots = _slots.setdefault(turn, asyncio.Semaphore(MAX_AT_ONCE))
    try:
        async with asyncio.timeout(DEADLINE), slots:
            yield
    except TimeoutError:
        raise Refused(f"The remote did not finish within {DEADLINE // 60} minutes.") from None
    except (asyncio.IncompleteReadError, msgspec.DecodeError):
        raise Refused("The request is incomplete or malformed.") from None
    except Failed as error:
        failure = error.failure
        what = f"{failure.subject} failed" if failure.kind == "git" else failure.kind
        raise _FailedOutside(f"Outside the sandbox, {what}. {failure.output.strip()}") from None
