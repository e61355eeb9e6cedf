"""Sends one request on to a provider with the real credential, and streams the answer back."""

from __future__ import annotations

import asyncio
import ssl
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.base.echoes import EchoFilter
from bot.base.tls import client_context
from bot.host.credentials.model_access import Refused
from bot.host.credentials.receipts import Receipt
from bot.host.credentials.routes import (
    PREFIX,
    Route,
    Secret,
    Unavailable,
    is_paid,
    is_paid_by_token,
)
from bot.host.network.upstream import ProxySettings
from bot.host.usage_limits import rejections
from bot.link.destinations import Destination
from bot.link.environment import CERTIFICATES

if TYPE_CHECKING:
    import aiohttp
    from aiohttp import web
    from yarl import URL

CONNECT_DEADLINE = 30.0
SILENCE_DEADLINE = 3600.0
"""Longer than any agent's own, which ends the request by hanging up."""
KEEP_ALIVE = 55.0

_KEY_HEADERS = "authorization", "x-api-key", "api-key", "x-goog-api-key"
"""A placeholder counts only here. A provider might store or quote any other header."""
_NOT_PASSED = {
    *("connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect"),
    *("content-length", "content-encoding", "accept-encoding", "set-cookie", "alt-svc"),
    *("proxy-authorization", "proxy-authenticate", "proxy-connection"),
    # Each could make a gateway take the request, and so the key, somewhere else.
    *("host", "forwarded", "x-forwarded-host", "x-original-url", "x-rewrite-url"),
    "x-http-method-override",
}


def refusal(status: int, message: str) -> web.Response:
    """An error in a shape that the clients of all providers can read."""
    from aiohttp import web

    error = {"type": "api_error", "code": status, "message": message}
    return web.json_response({"type": "error", "error": error}, status=status)


@dataclass(frozen=True, slots=True, repr=False)
class _Signed:
    headers: dict[str, str]
    keys: list[tuple[Secret, str]]
    """The keys in those headers, each with the value that it had."""
    secrets: list[str]


class Forwarder:
    def __init__(self) -> None:
        import aiohttp

        self._contexts: dict[object, ssl.SSLContext] = {}
        self._client = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_ALIVE),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_DEADLINE, sock_read=SILENCE_DEADLINE),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("User-Agent", "Content-Type", "Accept"),
        )

    async def close(self) -> None:
        await self._client.close()

    async def forward(self, route: Route, request: web.Request) -> web.StreamResponse:
        path = request.rel_url.raw_path.removeprefix(f"{PREFIX}/{route.name}")
        if "Upgrade" in request.headers:
            return refusal(426, "The sandbox passes on no WebSocket.")  # Clients then use HTTP.
        if not route.allows(request.method, path):
            return refusal(403, "The sandbox does not pass this request on to the provider.")
        if route.keys and not any(_key_in(request, name) in route.keys for name in _KEY_HEADERS):
            return refusal(401, "Invalid API key: use the placeholder that the sandbox has.")
        if not (route.access and is_paid(request.method, request.path)):
            return await self._pass_on(route, request, path, Receipt())
        try:
            async with route.access.call(receipt := Receipt()):
                receipt.question = await request.read() if is_paid_by_token(request.path) else b""
                response = await self._pass_on(route, request, path, receipt)
                if response.status >= 300:
                    receipt.question = b""
                if response.status in rejections.STATUSES:
                    route.access.note_rejection(response.headers, receipt.opening)
                return response
        except Refused as error:
            return refusal(400, str(error))
        except TimeoutError:
            _hang_up(request)
            return refusal(400, "The turn has ended.")

    async def _pass_on(
        self, route: Route, request: web.Request, path: str, receipt: Receipt
    ) -> web.StreamResponse:
        import aiohttp
        from yarl import URL

        try:
            base = URL(route.provider)
            signed = await _sign(route, base, request)
            answer = await self._send(route, base, request, path, signed)
            if answer.status == 401 and await _is_renewed(signed):
                answer.close()
                signed = await _sign(route, base, request)
                answer = await self._send(route, base, request, path, signed)
        except Unavailable as error:
            return refusal(401, str(error))
        except (aiohttp.ClientError, OSError, ValueError) as error:
            return refusal(502, f"Unable to connect to the model's provider: {_cause(error)}")
        async with answer:
            if 300 <= answer.status < 400 and answer.status != 304:
                problem = "The provider redirects, and its key is sent to no other address."
                return refusal(400, f"{problem} Correct the provider's base URL.")
            echoes = EchoFilter(signed.secrets, is_error=answer.status >= 400)
            return await _relay(answer, request, echoes, receipt)

    async def _send(
        self, route: Route, base: URL, request: web.Request, path: str, signed: _Signed
    ) -> aiohttp.ClientResponse:
        query = {**request.query, **base.query, **route.query}
        url = base.with_user(None).with_path(base.raw_path.rstrip("/") + path, encoded=True)
        return await self._client.request(
            request.method,
            url.with_query(query),
            headers=signed.headers,
            data=await request.read() or None,
            allow_redirects=False,
            proxy=proxy_for(url, route.environ),
            ssl=await self._context(route) if url.scheme == "https" else True,
        )

    async def _context(self, route: Route) -> ssl.SSLContext:
        authorities = *filter(None, map(route.environ.get, CERTIFICATES)), *route.authorities
        if (wanted := (authorities, route.identity)) not in self._contexts:
            self._contexts[wanted] = await asyncio.to_thread(_new_context, *wanted)
        return self._contexts[wanted]


def _key_in(request: web.Request, header: str) -> str:
    return request.headers.get(header, "").removeprefix("Bearer ")


async def _sign(route: Route, base: URL, request: web.Request) -> _Signed:
    given = {name.lower(): value for name, value in request.headers.items()}
    headers = {name: value for name, value in given.items() if name not in _NOT_PASSED}
    headers["accept-encoding"] = "identity"
    keys = []
    for name in _KEY_HEADERS:
        if key := route.keys.get(placeholder := _key_in(request, name)):
            keys.append((key, value := await key.value()))
            headers[name] = headers[name].replace(placeholder, value)
    added = {
        name.lower(): value if isinstance(value, str) else await value.value()
        for name, value in route.headers.items()
    }
    if base.user and "authorization" not in headers:
        login = b64encode(f"{base.user}:{base.password or ''}".encode()).decode()
        added.setdefault("authorization", f"Basic {login}")
    words = (word for value in added.values() for word in value.split()[-1:])
    secrets = [*(value for _, value in keys), *words, *route.query.values(), *base.query.values()]
    return _Signed(headers | added, keys, [*secrets, base.password or ""])


async def _is_renewed(signed: _Signed) -> bool:
    for key, refused in signed.keys:
        await key.renew(refused)
        if await key.value() != refused:
            return True
    return False


async def _relay(
    answer: aiohttp.ClientResponse, request: web.Request, echoes: EchoFilter, receipt: Receipt
) -> web.StreamResponse:
    import aiohttp
    from aiohttp import web

    response = web.StreamResponse(status=answer.status)
    for name, value in answer.raw_headers:
        if name.decode().lower() not in _NOT_PASSED:
            response.headers.add(name.decode(), echoes.whole(value).decode(errors="replace"))
    try:
        await response.prepare(request)
        async for piece in answer.content.iter_any():
            receipt.feed(piece)
            await response.write(echoes.feed(piece))
        await response.write_eof(echoes.rest())
    except (aiohttp.ClientError, OSError):
        _hang_up(request)
    return response


def _hang_up(request: web.Request) -> None:
    """Close the connection, since an answer that was cut short must not look complete."""
    if request.transport:
        request.transport.close()


def proxy_for(url: URL, environ: Mapping[str, str]) -> str | None:
    """The operator's proxy for this address, from the usual variables."""
    wanted, is_tunnel = Destination.parse(str(url.origin())), url.scheme == "https"
    proxy = ProxySettings(environ).proxy_for(wanted, is_tunnel=is_tunnel)
    return proxy.url if proxy else None


def _new_context(
    authorities: tuple[str, ...], identity: tuple[str, str | None, str] | None
) -> ssl.SSLContext:
    context = client_context(authorities)
    if identity:
        context.load_cert_chain(*identity)
    return context


def _cause(error: Exception) -> str:
    """Say what went wrong without a URL, which may hold a password."""
    import aiohttp

    match error:
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered with status {error.status}"
        case aiohttp.ClientConnectorError():
            return f"{error.host}:{error.port}: {error.os_error}"
        case aiohttp.InvalidURL() | aiohttp.NonHttpUrlClientError():
            return "its base URL or the proxy's is not an HTTP address"
    return type(error).__name__
