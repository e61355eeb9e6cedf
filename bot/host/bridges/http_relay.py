"""Passes requests to a remote server, with the URL and the headers that its user declared."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import re
import secrets
from collections.abc import AsyncIterator, Mapping
from typing import TYPE_CHECKING

from bot.host.bridges.bridge import Bridge
from bot.host.bridges.declarations import HttpServer, Json
from bot.host.bridges.listings import ListingReader
from bot.host.credentials.forwarding import proxy_for
from bot.host.network.operator_trust import operator_context

if TYPE_CHECKING:
    import aiohttp
    from aiohttp import web
    from yarl import URL

log = logging.getLogger(__name__)

CONNECT_DEADLINE = 30.0
MAX_OPENING = 2**14
_PASSED = re.compile(r"accept|content-type|last-event-id|mcp-.*", re.IGNORECASE)
_FIRST_EVENT = re.compile(rb"^data:.*?\n\r?\n", re.MULTILINE | re.DOTALL)
_ENDPOINT = re.compile(rb"^event: ?endpoint\r?$", re.MULTILINE)
_DATA = re.compile(rb"^data: ?([^\r\n]*)", re.MULTILINE)


def new_client() -> aiohttp.ClientSession:
    """A call takes as long as the agent waits for it. Sessions share no cookies and no limit."""
    import aiohttp

    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(connect=CONNECT_DEADLINE),
    )


async def relay(
    request: web.Request,
    message: Json,
    server: HttpServer,
    bridge: Bridge,
    client: aiohttp.ClientSession,
) -> web.StreamResponse:
    import aiohttp
    from aiohttp import web
    from yarl import URL

    name, key = request.match_info["name"], secrets.token_urlsafe(12)
    asked = request.query.get("endpoint")
    if not (url := bridge.endpoints.get(f"{name}/{asked}") if asked else server.url):
        raise web.HTTPNotFound
    headers = {**_passed(request.headers), **{k.lower(): v for k, v in server.headers.items()}}
    # Written anew, so that the server cannot read a repeated key otherwise than the host did.
    body = json.dumps(message).encode() if message else None
    response, listing = web.StreamResponse(), ListingReader(name, bridge.annotations)
    try:
        async with await send(client, request.method, URL(url), headers, body) as answer:
            if answer.status >= 300:
                return _refusal(name, answer.status)
            response.set_status(answer.status)
            response.headers.update(_passed(answer.headers))
            await response.prepare(request)
            chunks = answer.content.iter_any()
            if request.method == "GET":
                # SSE begins by naming the URL for messages, which may hold the secret too.
                opening = await _opening(chunks)
                if _ENDPOINT.search(opening) and (data := _DATA.search(opening)):
                    endpoint = beside(answer.url, data[1].decode())
                    bridge.endpoints[f"{name}/{key}"] = str(endpoint)
                    ours = f"data: {request.rel_url.raw_path}?endpoint={key}".encode()
                    opening = opening.replace(data[0], ours, 1)
                await response.write(opening)
            async for chunk in chunks:
                if message.get("method") == "tools/list":
                    listing.feed(chunk)
                await response.write(chunk)
    except (aiohttp.ClientError, OSError, ValueError) as error:
        if not response.prepared:
            # The error's text would quote the URL.
            log.warning("MCP server %s cannot be reached: %s", name, type(error).__name__)
            raise web.HTTPBadGateway(text="The MCP server cannot be reached.") from None
    finally:
        bridge.endpoints.pop(f"{name}/{key}", None)
    return response


def _passed(headers: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items() if _PASSED.fullmatch(name)}


async def send(
    client: aiohttp.ClientSession,
    method: str,
    url: URL,
    headers: Mapping[str, str],
    body: bytes | None,
    redirects: int = 3,
) -> aiohttp.ClientResponse:
    proxy = proxy_for(url, os.environ)
    tls = await operator_context() if url.scheme == "https" else None
    answer = await client.request(
        method, url, headers=headers, data=body, proxy=proxy, ssl=tls or True, allow_redirects=False
    )
    if not (redirects and answer.status in (307, 308)):
        return answer
    answer.release()
    moved = beside(url, answer.headers.get("Location", ""))
    return await send(client, method, moved, headers, body, redirects - 1)


def beside(url: URL, reference: str) -> URL:
    """Resolve a reference. The user's headers go to no other origin than the declared one."""
    from yarl import URL

    if (found := url.join(URL(reference))).origin() != url.origin():
        raise ValueError("another origin")
    return found


def _refusal(name: str, status: int) -> web.Response:
    """Drop the body, which may quote the secret. A 401 would make the agent try to log in here."""
    from aiohttp import web

    if is_final := status in (401, 403) or status < 400:
        log.warning("MCP server %s answered with status %d", name, status)
    text = f"The MCP server answered with status {status}."
    return web.Response(status=502 if is_final else status, text=text)


async def _opening(chunks: AsyncIterator[bytes]) -> bytes:
    """The start of an event stream, with at least its first event."""
    opening = b""
    with contextlib.suppress(StopAsyncIteration):
        while len(opening) < MAX_OPENING and not _FIRST_EVENT.search(opening):
            opening += await anext(chunks)
    return opening
