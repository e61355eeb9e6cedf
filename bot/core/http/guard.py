"""Who may use the server, and how a request is refused. It knows nothing of chats."""

import hmac
from collections.abc import Callable, Mapping

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from connectors.errors import ConnectorError, Gone, Refused
from connectors.http import Guard, Rejection, host_name, is_local

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def protect(
    app: web.Application,
    guards: Mapping[web.AbstractRoute, Guard],
    *,
    token: Callable[[], str],
    public_url: str | None,
) -> None:
    """Install the guards. An unknown path needs the token, so it tells a stranger nothing."""

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        kind = guards.get(request.match_info.route)
        try:
            if kind != "own":
                _check_site(request, None if kind == "page" else public_url)
            if kind in ("page", None) and not has_token(request, token()):
                raise Rejection(
                    401, "send the token from the printed link as `Authorization: Bearer TOKEN`"
                )
            return await handler(request)
        except (Rejection, ConnectorError) as error:
            return _refuse(error)

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(HEADERS)

    app.middlewares.append(guard)
    app.on_response_prepare.append(add_headers)


def has_token(request: web.Request, token: str) -> bool:
    given = request.headers.get("Authorization", "").encode(errors="replace")
    return hmac.compare_digest(given, f"Bearer {token}".encode())


def _check_site(request: web.Request, public_url: str | None) -> None:
    """Refuse other sites. A proxy may rewrite `Host`, but `Origin` is the browser's own."""
    public = URL(public_url) if public_url else None
    origins = [None, str(public.origin()) if public else None]
    if is_local(request):
        origins.append(f"http://{request.headers['Host'].lower()}")
    elif not public or host_name(request) != public.raw_host:
        reason = "open this server as 127.0.0.1 or localhost, or its console at `web.public_url`"
        raise Rejection(403, reason)
    if request.headers.get("Origin") not in origins:
        raise Rejection(403, "requests from other sites are refused")


def _refuse(error: Rejection | ConnectorError) -> web.Response:
    headers = {}
    match error:
        case Rejection():
            status = error.status
            if error.retry_after:
                headers["Retry-After"] = str(error.retry_after)
        case Gone():
            status = 404
        case Refused():
            status = 409
        case _:
            status = 503
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    return web.json_response({"error": str(error)}, status=status, headers=headers)
