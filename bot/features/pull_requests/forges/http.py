"""The HTTP client of every forge: conditional requests, pages, rate limits and errors."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
from yarl import URL

from bot.features.pull_requests.forges.base import MAX_LOG
from bot.features.pull_requests.forges.errors import ForgeError, NoAccess, NotFound, Unavailable
from bot.features.pull_requests.forges.etags import ETagCache, Page
from bot.features.pull_requests.forges.rate_limits import pause_after, time_of_answer
from connectors.network import Network

DEADLINE = 60.0
LOG_DEADLINE = 180.0
MAX_BODY = 16 * 1024 * 1024
MAX_PAGES = 100
MAX_REDIRECTS = 5
MAX_REASON = 500

Query = Mapping[str, str | int]
Authorization = str | Callable[[], Awaitable[str]]
"""The header's value, such as `Bearer TOKEN`, or a function that gives the current one."""


class Rejected(ForgeError):
    """A refusal that is neither `NoAccess` nor `NotFound`, such as 405, 409 or 422."""

    def __init__(self, reason: str, status: int) -> None:
        super().__init__(reason)
        self.status = status


class Api:
    """A forge's REST API. The token goes only to the origin of `base_url`.

    A `path` starts with a slash, and its caller has quoted whatever it put in.
    """

    def __init__(
        self,
        base_url: str,
        network: Network,
        authorization: Authorization,
        *,
        headers: Mapping[str, str] | None = None,
        page_size: tuple[str, int] = ("per_page", 100),
        forget_token: Callable[[], None] | None = None,
    ) -> None:
        """`forget_token` is for a token that can be renewed. It is called when one is refused."""
        self._base = URL(base_url)
        self._network = network
        self._authorization = authorization
        self._headers = {"Accept": "application/json", "User-Agent": "crewline", **(headers or {})}
        self._page_size = page_size
        self._session: aiohttp.ClientSession | None = None
        self._cache = ETagCache()
        self._forget_token = forget_token
        self._paused_until = 0.0
        self.answered_at = 0.0
        """The time of the latest answer, by the forge's own clock."""

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

    async def get(self, path: str, query: Query | None = None) -> Any:
        return self._parse((await self._page(self._url(path, query))).body)

    async def pages(
        self, path: str, query: Query | None = None, *, key: str = "", most: int | None = None
    ) -> list[Any]:
        """The items of every page, or of the first `most`. `key` names the list in an object."""
        parameter, size = self._page_size
        url = self._url(path, {parameter: size, **(query or {})})
        items: list[Any] = []
        for number in range(1, MAX_PAGES + 1):
            page = await self._page(url)
            body = self._parse(page.body)
            found = (body.get(key) if key and isinstance(body, dict) else body) or []
            if not isinstance(found, list):
                raise ForgeError(f"{self._base.host} sent no list for {path}. Check `api_url`.")
            items += found
            if number == most or not found:
                return items
            if page.next:
                # Behind a proxy, a forge may know itself by another address.
                url = page.next if self._is_ours(page.next) else url.with_query(page.next.query)
            elif page.is_confirmed and len(found) == size:
                # An ETag covers only the body, so a full last page may have got a successor.
                url = url.update_query(page=number + 1)
            else:
                return items
        raise ForgeError(f"{self._base.host} has more than {MAX_PAGES} pages for {path}.")

    async def send(
        self, method: str, path: str, body: Any = None, query: Query | None = None
    ) -> Any:
        """Make a change. Returns the answer's JSON, or None if it is empty."""
        async with self._request(method, self._url(path, query), body=body) as response:
            return self._parse(await self._read(response))

    async def tail(self, path: str, size: int = MAX_LOG) -> str:
        """The last whole lines of a log, which may be kept at another origin."""
        end, is_cut = b"", False
        async with self._request("GET", self._url(path), is_download=True) as response:
            async for chunk in response.content.iter_any():
                is_cut = is_cut or len(end) + len(chunk) > size
                end = (end + chunk)[-size:]
        if is_cut:
            end = end.partition(b"\n")[2] or end
        return end.decode("utf-8-sig", errors="replace")

    def _url(self, path: str, query: Query | None = None) -> URL:
        return URL(str(self._base).rstrip("/") + path, encoded=True).with_query(query)

    def _is_ours(self, url: URL) -> bool:
        base = self._base
        return (url.scheme, url.host, url.port) == (base.scheme, base.host, base.port)

    async def _page(self, url: URL) -> Page:
        known = self._cache.get(url)
        async with self._request("GET", url, etag=known.etag if known else "") as response:
            link = response.links.get("next")
            following = URL(link["url"]) if link else None
            if known and response.status == 304:
                page = Page(known.body, known.etag, following or known.next, is_confirmed=True)
            else:
                page = Page(await self._read(response), response.headers.get("ETag", ""), following)
        self._cache.put(url, page)
        return page

    @asynccontextmanager
    async def _request(
        self, method: str, url: URL, *, body: Any = None, etag: str = "", is_download: bool = False
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Yields an answer that is no error. Its body must be read within the same deadline."""
        host = self._base.host
        if (left := self._paused_until - time.time()) > 0:
            raise Unavailable(f"{host} limits our rate of requests.", after=left)
        source = self._authorization
        authorization = source if isinstance(source, str) else await source()
        ours = self._headers | {"Authorization": authorization}
        ours |= {"If-None-Match": etag} if etag else {}
        session = self._session = self._session or self._network.session()
        try:
            async with asyncio.timeout(LOG_DEADLINE if is_download else DEADLINE):
                for _ in range(MAX_REDIRECTS + 1):
                    headers = ours if self._is_ours(url) else None
                    async with session.request(
                        method, url, json=body, headers=headers, allow_redirects=False
                    ) as response:
                        if response.status not in (301, 302, 303, 307, 308):
                            await self._check(response, authorization.rpartition(" ")[2])
                            yield response
                            return
                        # As it is, since the address of a download is signed.
                        url = url.join(URL(response.headers.get("Location", ""), encoded=True))
                    if not (is_download or self._is_ours(url)):
                        raise ForgeError(f"{host} redirects to {url.host}. Check `api_url`.")
        except (aiohttp.ClientError, TimeoutError) as error:
            # Other errors quote the request, whose address may be a credential.
            why = error if isinstance(error, aiohttp.ClientConnectorError) else type(error).__name__
            raise Unavailable(f"{host} did not answer: {why}") from None
        raise ForgeError(f"{host} redirects in a circle. Check `api_url`.")

    async def _check(self, response: aiohttp.ClientResponse, token: str) -> None:
        status, reason = response.status, ""
        if status >= 400:
            reason = _reason(await self._read(response)) or f"HTTP {status}"
            reason = (reason.replace(token, "***") if token else reason)[:MAX_REASON]
        self.answered_at = time_of_answer(response.headers)
        if pause := pause_after(status, response.headers, reason):
            self._paused_until = max(self._paused_until, time.time() + pause)
        if status < 400:
            return
        if status in (408, 429) or status >= 500 or (status == 403 and pause):
            raise Unavailable(f"{self._base.host}: {reason}", after=pause or None)
        if status == 401 and self._forget_token:
            self._forget_token()
            raise Unavailable(f"{self._base.host}: {reason}")
        if status in (401, 403):
            raise NoAccess(reason)
        if status in (404, 410):
            raise NotFound(reason)
        raise Rejected(reason, status)

    async def _read(self, response: aiohttp.ClientResponse) -> bytes:
        body = bytearray()
        async for chunk in response.content.iter_any():
            body += chunk
            if len(body) > MAX_BODY:
                raise ForgeError(f"{self._base.host} sent more than {MAX_BODY >> 20} MB at once.")
        return bytes(body)

    def _parse(self, body: bytes) -> Any:
        try:
            return json.loads(body) if body.strip() else None
        except (ValueError, RecursionError):
            # A proxy's page for maintenance looks the same as a wrong address.
            raise Unavailable(f"{self._base.host} sent no JSON. Check `api_url`.") from None


def _reason(body: bytes) -> str:
    """The forge's own words for a refusal."""
    try:
        return _words(json.loads(body))
    except (ValueError, RecursionError):
        return ""


def _words(value: Any) -> str:
    if isinstance(value, list):
        return "; ".join(filter(None, map(_words, value)))
    if not isinstance(value, dict):
        return str(value or "")
    said = [value.get(key) for key in ("message", "error", "error_description", "errors")]
    return ": ".join(filter(None, map(_words, said))) or ", ".join(
        f"{key} {_words(detail)}" for key, detail in value.items() if detail and "url" not in key
    )
