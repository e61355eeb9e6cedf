"""The HTTP proxy through which a sandbox reaches the network.

It sees nothing inside TLS, except for a package registry to which it adds the user's login.
"""

from __future__ import annotations

import asyncio
import contextlib
import re
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from bot.base.deadlines import within
from bot.host.network import registries
from bot.host.network.dialer import Dialer
from bot.host.network.messages import HttpStream, passed_on
from bot.host.network.policy import Refused
from bot.host.network.streams import CHUNK, Stream, accept, splice
from bot.host.system.mirrors import Mirror
from bot.link import messages as link
from bot.link.destinations import WEB_PORTS, Destination

if TYPE_CHECKING:
    import h11

HEAD_DEADLINE = 30.0

_ON_CARD = "An owner can allow it on this turn's card. Say that you need it, and try no other way."
_IN_CONFIG = "Only the operator can allow it, under `network:` in bot.yaml."
_EXPLANATIONS: dict[link.RefusalCause, str] = {
    "unlisted": f"it is not on the network list. {_ON_CARD}",
    "private": f"it has a private address. {_ON_CARD}",
    "local": f"it has an address of the bot's machine. {_ON_CARD}",
    "closed": f"it has a loopback or link-local address. {_IN_CONFIG}",
    "own_server": "that is the port of the bot's own server, which is never allowed.",
}


@dataclass(frozen=True, slots=True)
class Proxy:
    dialer: Dialer
    on_refusal: Callable[[link.HostRefused], Awaitable[None]]
    mirrors: Sequence[Mirror] = ()

    async def serve(self, connection: socket.socket) -> None:
        """Answer one request: for a tunnel, or for a URL over plain HTTP."""
        inside = Stream(*await asyncio.open_connection(sock=connection))
        client = HttpStream(inside, is_server=True)
        with contextlib.closing(inside.writer), contextlib.suppress(OSError, ValueError):
            try:
                request: h11.Request = await within(HEAD_DEADLINE, client.receive())
                wanted, path = _target_of(request)
            except ValueError:
                await _fail(client, 400, "Ask for CONNECT HOST:PORT, or for an http:// URL.")
                return
            async with self._explaining(client, wanted):
                mirror = registries.with_login(self.mirrors, wanted)
                if path:
                    await self._pass_on(client, request, wanted, path, mirror)
                elif mirror:
                    await self._intercept(await _tunnel_end(client, connection), wanted, mirror)
                else:
                    await self._open_tunnel(client, wanted)

    async def forward(self, wanted: Destination, connection: socket.socket) -> None:
        """Join a connection to one destination, for a program that knows of no proxy."""
        if mirror := registries.with_login(self.mirrors, wanted):
            await self._intercept(connection, wanted, mirror)
            return
        inside = Stream(*await asyncio.open_connection(sock=connection))
        with contextlib.closing(inside.writer), contextlib.suppress(OSError, ValueError):
            try:
                async with self.dialer.tunnel(wanted) as server:
                    server.hand_over(inside)
                    await splice(inside, server.stream)
            except Refused as error:
                await self.on_refusal(error.refusal)

    @contextlib.asynccontextmanager
    async def _explaining(self, client: HttpStream, wanted: Destination) -> AsyncIterator[None]:
        """Turn a refusal or a failure inside the block into an answer that says why."""
        try:
            yield
        except Refused as error:
            await self.on_refusal(error.refusal)
            why = _EXPLANATIONS[error.refusal.cause]
            await _fail(client, 403, f"The sandbox refused {wanted}: {why}")
        except (OSError, ValueError) as error:
            why = "no answer in time" if isinstance(error, TimeoutError) else _cause(error)
            await _fail(client, 502, f"The sandbox could not reach {wanted}: {why}")

    async def _intercept(
        self, connection: socket.socket, wanted: Destination, mirror: Mirror
    ) -> None:
        """Answer in a registry's place, to add the login to the first request and pass it on."""
        with contextlib.suppress(OSError, ValueError):
            inside = await accept(connection, mirror.tls.inside if mirror.tls else None)
            with contextlib.closing(inside.writer):
                client = HttpStream(inside, is_server=True)
                request = await within(HEAD_DEADLINE, client.receive())
                if (path := request.target.decode()).startswith("/"):
                    async with self._explaining(client, wanted):
                        await self._pass_on(client, request, wanted, path, mirror)

    async def _open_tunnel(self, client: HttpStream, wanted: Destination) -> None:
        """Answer a request for a tunnel."""
        import h11

        async with self.dialer.tunnel(wanted) as server:
            await client.send(h11.Response(status_code=200, reason="OK", headers=[]))
            client.hand_over(server.stream)
            server.hand_over(client.stream)
            await splice(client.stream, server.stream)

    async def _pass_on(
        self,
        client: HttpStream,
        request: h11.Request,
        wanted: Destination,
        path: str,
        mirror: Mirror | None,
    ) -> None:
        """Answer a request for a URL. The server is told the host that was checked."""
        import h11

        tls = mirror.tls if mirror else None
        request = registries.signed(request, path, mirror) if mirror else request
        async with self.dialer.for_request(wanted, tls) as (outside, upstream):
            host = str(wanted).removesuffix(f":{WEB_PORTS['https' if tls else 'http']}")
            target, login = (f"http://{host}{path}", upstream.headers) if upstream else (path, ())
            headers = [("Host", host), *passed_on(request), *login]
            server = HttpStream(outside, is_server=False)
            await server.send(h11.Request(method=request.method, target=target, headers=headers))
            await _exchange(client, server, mirror)


async def _tunnel_end(client: HttpStream, connection: socket.socket) -> socket.socket:
    """Accept a CONNECT without connecting anywhere. Returns the socket, with its data unread."""
    import h11

    cast(asyncio.Transport, client.stream.writer.transport).pause_reading()
    await client.send(h11.Response(status_code=200, reason="OK", headers=[]))
    return connection.dup()


def _target_of(request: h11.Request) -> tuple[Destination, str | None]:
    """Where a request is for, and its path unless it asks for a tunnel. Raises `ValueError`."""
    is_tunnel = request.method == b"CONNECT"
    form = r"([^/?#@*]+:\d+)()" if is_tunnel else r"(?i)http://(?:[^/?#]*@)?([^/?#@*]+)(.*)"
    if not (found := re.fullmatch(form, request.target.decode())):
        raise ValueError(request.target)
    if (wanted := Destination.parse(found[1])).is_wildcard:
        raise ValueError(request.target)
    wanted = wanted._replace(port=wanted.port or WEB_PORTS["http"])
    return wanted, None if is_tunnel else f"/{found[2].removeprefix('/')}"


async def _exchange(client: HttpStream, server: HttpStream, mirror: Mirror | None) -> None:
    """Pass on one request's body and its answer. A later request is unchecked, so is dropped."""
    import h11

    async def upload() -> None:
        with contextlib.suppress(OSError, ValueError):
            async for event in client.body():
                # The server may answer without reading all of it.
                with contextlib.suppress(OSError):
                    await server.send(event)
            while await client.stream.reader.read(CHUNK):
                pass
        server.stream.writer.close()

    uploading = asyncio.create_task(upload())
    try:
        while isinstance(head := await server.receive(), h11.InformationalResponse):
            await client.send(h11.InformationalResponse(status_code=head.status_code, headers=[]))
        if head.status_code == 407:
            raise OSError("the operator's proxy answered with status 407")
        if mirror:
            await registries.relay_answer(head, server, client, mirror)
            return
        headers = passed_on(head)
        await client.send(
            h11.Response(status_code=head.status_code, reason=head.reason, headers=headers)
        )
        async for event in server.body():
            await client.send(event)
    finally:
        uploading.cancel()


async def _fail(client: HttpStream, status: int, why: str) -> None:
    """Answer with an error. The status line says why too, since most programs show only that."""
    if client.may_answer:
        line = " ".join(why.split()).encode("ascii", "replace").decode()
        head = f"HTTP/1.1 {status} {line}\r\nContent-Type: text/plain\r\nConnection: close\r\n"
        client.stream.writer.write(
            f"{head}Content-Length: {len(line) + 1}\r\n\r\n{line}\n".encode()
        )
        if not client.stream.writer.can_write_eof():
            return
        client.stream.writer.write_eof()
        # Closed with an upload unread, the connection would be reset and the answer lost.
        async with asyncio.timeout(HEAD_DEADLINE):
            while await client.stream.reader.read(CHUNK):
                pass


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
