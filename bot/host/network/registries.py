"""Adds the user's login to a download from their registry, and keeps it out of the answer."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from bot.base.echoes import EchoFilter
from bot.host.network.messages import HttpStream, passed_on
from bot.host.system.mirrors import Mirror
from bot.link.destinations import WEB_PORTS, Destination

if TYPE_CHECKING:
    import h11

_OF_A_DOWNLOAD = re.compile(rb"host|accept|user-agent|range|if-[a-z-]+|cache-control")
"""The headers that go with a login. Another could make the request more than a download."""
_TEXT = re.compile(rb"text/|json|xml")


def with_login(mirrors: Iterable[Mirror], wanted: Destination) -> Mirror | None:
    for mirror in (it for it in mirrors if it.logins):
        host, port = Destination.parse(mirror.origin)
        if wanted == (host, port or WEB_PORTS["https" if mirror.tls else "http"]):
            return mirror
    return None


def signed(request: h11.Request, path: str, mirror: Mirror) -> h11.Request:
    """The request with the login, if it is a download. Any other stays as it is."""
    import h11

    has_body = any(name in (b"content-length", b"transfer-encoding") for name, _ in request.headers)
    if has_body or not (login := mirror.login_for(request.method.decode(), path)):
        return request
    kept = [(name, value) for name, value in request.headers if _OF_A_DOWNLOAD.fullmatch(name)]
    added = (b"Authorization", login.authorization.encode()), (b"Accept-Encoding", b"identity")
    return h11.Request(
        method=request.method, target=path, headers=[*kept, *added], http_version=b"1.0"
    )


async def relay_answer(
    head: h11.Response, server: HttpStream, client: HttpStream, mirror: Mirror
) -> None:
    """Pass an answer on with the login masked, except in a package, whose checksum must hold."""
    import h11

    is_error = head.status_code >= 400
    secrets = [secret for login in mirror.logins for secret in login.secrets]
    in_head = EchoFilter(secrets, is_error=is_error)
    is_text = is_error or _TEXT.search(dict(head.headers).get(b"content-type", b""))
    in_body = EchoFilter(secrets if is_text else (), is_error=is_error)
    # A session cookie would be as good as the login.
    dropped = (b"set-cookie", b"content-length") if is_text else (b"set-cookie",)
    headers = [(k, in_head.whole(v)) for k, v in passed_on(head) if k.lower() not in dropped]
    reason = in_head.whole(head.reason)
    await client.send(h11.Response(status_code=head.status_code, reason=reason, headers=headers))
    async for event in server.body():
        if isinstance(event, h11.Data):
            await client.send(h11.Data(in_body.feed(bytes(event.data))))
    await client.send(*(h11.Data(rest) for rest in [in_body.rest()] if rest), h11.EndOfMessage())
