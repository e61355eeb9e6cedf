"""The bot's HTTP server, as those see it who put routes on it."""

from __future__ import annotations

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, Protocol

from connectors.card import Card
from connectors.errors import ConnectorError
from connectors.network import is_loopback

if TYPE_CHECKING:
    from aiohttp import web

STALL_SECONDS = 30
"""How long a client may leave a request unfinished or a response unread."""


Guard = Literal["page", "site", "own"]
"""`page` lets in only the person at the page: loopback, the same origin, the page's token.
`site` lets in loopback and `public_url`, from the same origin; the handler checks who it is.
`own` leaves all checks to the handler, which can therefore be reached through any proxy."""


class Rejection(Exception):
    """Raised by a handler, it is answered with this status and `{"error": reason}`."""

    def __init__(self, status: int, reason: str, *, retry_after: int | None = None) -> None:
        super().__init__(reason)
        self.status = status
        self.retry_after = retry_after


class Server(Protocol):
    def mount(self, routes: Sequence[web.AbstractRouteDef], *, guard: Guard) -> None:
        """Add routes, before the server starts. A connector does so while it is being made."""

    @property
    def public_url(self) -> str | None:
        """Where a proxy offers the server, without a last slash."""

    @property
    def local_url(self) -> str | None:
        """Where it listens, while it does."""

    def has_token(self, request: web.Request) -> bool:
        """Whether the request carries the page's token."""

    async def follow_link(self, on_link: Callable[[str], None]) -> None:
        """Pass on the link that opens the page, and each later one, until cancelled.

        Raises `Refused` if the server cannot listen.
        """


class Page(Protocol):
    """The connector that shows its chats on the server's own page."""

    def show_unstored(self, card: Card) -> None:
        """Show a card on the pages that are open now, for when nothing can be stored."""

    def to_html(self, markdown: str) -> str:
        """HTML that loads nothing and runs nothing. Slow for a long text."""


async def body_of(request: web.Request, *, limit: int, complaint: str) -> bytes:
    return b"".join([chunk async for chunk in chunks_of(request, limit=limit, complaint=complaint)])


async def chunks_of(request: web.Request, *, limit: int, complaint: str) -> AsyncIterator[bytes]:
    """A body that is announced as too large is not read at all."""
    from aiohttp.web import RequestPayloadError

    size = 0
    while max(size, request.content_length or 0) <= limit:
        try:
            async with asyncio.timeout(STALL_SECONDS):
                chunk = await request.content.readany()
        except (ConnectionError, TimeoutError):
            raise Rejection(408, "the request stopped halfway; send it again") from None
        except RequestPayloadError:
            raise Rejection(400, "the body is not encoded as its headers say") from None
        if not chunk:
            return
        size += len(chunk)
        yield chunk
    raise Rejection(413, complaint)


async def respond_with(
    request: web.Request,
    chunks: AsyncIterator[bytes],
    *,
    content_type: str,
    size: int | None = None,
) -> web.StreamResponse:
    from aiohttp.web import StreamResponse

    response = StreamResponse()
    response.content_type = content_type
    response.content_length = size
    # Once the headers are out, closing the connection is the only way to report a failure.
    response.force_close()
    with suppress(ConnectionError, TimeoutError, ConnectorError):
        await response.prepare(request)
        async for chunk in chunks:
            async with asyncio.timeout(STALL_SECONDS):
                await response.write(chunk)
    return response


_HOST = re.compile(r"(?:\[(?P<v6>[0-9a-f:]+)\]|(?P<name>[\w.-]+))(?::[0-9]+)?")


def is_local(request: web.Request) -> bool:
    # Any port will do, since the near end of a tunnel may have another.
    return is_loopback(host_name(request))


def host_name(request: web.Request) -> str:
    match = _HOST.fullmatch(request.headers.get("Host", "").lower())
    return match["v6"] or match["name"] if match else ""
