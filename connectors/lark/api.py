"""Sends the SDK's typed requests through one pooled session, with a tenant token.

The SDK's own client opens a connection for each call, blocks the loop to fetch its token, and
takes its proxy from the process's environment.
"""

import asyncio
import io
import re
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from typing import Any, TypeVar
from urllib.parse import quote

import aiohttp

from connectors.errors import MissingScope, Refused, TryAgain
from connectors.lark import codes, failures
from connectors.lark.payload import Json, fields, parse, part, required, serialise, string
from connectors.lark.quota import Quota
from connectors.lark.settings import Settings
from connectors.network import Network
from connectors.throttle import Throttle

T = TypeVar("T")

CALL_SECONDS = 20
UPLOAD_SECONDS = 300
ASK_AGAIN_AFTER = 86400
"""Seconds for which a call that the app is not entitled to is not made again."""
_TOKEN_PATH = "/open-apis/auth/v3/tenant_access_token/internal"
_TOKEN_MARGIN = 300
_RATES = (48, 1.1), (980, 61.0)
"""An app may call each API 50 times a second and 1,000 times a minute."""


class Api:
    def __init__(
        self,
        settings: Settings,
        network: Network,
        scopes: dict[str, str | None] | None = None,
        *,
        keeps_rates: bool = False,
    ) -> None:
        self._scopes = {} if scopes is None else scopes
        self.settings = settings
        self.quota = Quota()
        self._barred_until: dict[str, float] = {}
        self._network = network
        self._session: aiohttp.ClientSession | None = None
        self._token = ""
        self._token_ends = 0.0
        self._throttle = Throttle(lambda _: _RATES if keeps_rates else ())
        self._fetching = asyncio.Lock()

    def session(self) -> aiohttp.ClientSession:
        self._session = self._session or self._network.session()
        return self._session

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()

    async def call(
        self, request: Any, *, file: bytes | None = None, is_optional: bool = False
    ) -> Json:
        """Send a request and return its answer's `data`. With a `file`, it is sent as a form.

        The owners are not told that an optional request lacks its scope.
        """

        async def attempt(token: str) -> Json:
            body = _json(request.body) if file is None else _form(request.body, file)
            async with asyncio.timeout(CALL_SECONDS if file is None else UPLOAD_SECONDS):
                method, path = request.http_method.name, _path(request)
                response = await self._open(method, path, token, params=request.queries, data=body)
                return await self._answer(response)

        if is_optional:
            return part(await self._with_token(_name(request), attempt), "data")
        return part(await self._noting_scope(request, attempt), "data")

    async def call_if_entitled(self, request: Any) -> Json:
        """Make an optional call. Once it has lacked its scope, it fails without being sent."""
        if self.is_not_entitled_to(call := _name(request)):
            raise MissingScope(f"The app lacks the scope for {call}.")
        try:
            return await self.call(request, is_optional=True)
        except MissingScope:
            self._barred_until[call] = time.time() + ASK_AGAIN_AFTER
            raise

    def is_not_entitled_to(self, call: str) -> bool:
        return time.time() < self._barred_until.get(call, 0)

    async def get(self, uri: str, **paths: str) -> Json:
        """The whole answer to an optional call for which no part of the SDK is worth loading."""
        path = _filled(uri, paths)

        async def attempt(token: str) -> Json:
            async with asyncio.timeout(CALL_SECONDS):
                return await self._answer(await self._open("GET", path, token))

        return await self._with_token(f"GET {uri}", attempt)

    async def sign_in(self, path: str, credentials: Json) -> Json:
        """The whole answer, from an endpoint that takes the app's secret and not a token."""
        with self.quota.spending(path), failures.translated():
            async with asyncio.timeout(CALL_SECONDS):
                response = await self._open("POST", path, data=_json(credentials))
                return await self._answer(response, is_sign_in=True)

    async def download(self, request: Any, *, may_be_html: bool) -> AsyncGenerator[bytes, None]:
        async def attempt(token: str) -> aiohttp.ClientResponse:
            response = await self._open("GET", _path(request), token, params=request.queries)
            if response.status != 200:
                await self._answer(response)
                raise failures.from_page(response.status)
            return response

        async with await self._noting_scope(request, attempt) as response:
            is_page = response.content_type == "text/html" and not response.content_disposition
            if is_page and not may_be_html:
                raise Refused("A web page came in place of the file. Check the proxy.")
            with failures.translated():
                async for piece in response.content.iter_chunked(2**16):
                    yield piece

    async def _noting_scope(self, request: Any, attempt: Callable[[str], Awaitable[T]]) -> T:
        call = _name(request)
        try:
            answer = await self._with_token(call, attempt)
        except MissingScope as error:
            self._scopes[call] = str(error)
            raise
        self._scopes[call] = None
        return answer

    async def _with_token(self, call: str, attempt: Callable[[str], Awaitable[T]]) -> T:
        await self._throttle.admit(call)
        with self.quota.spending(call), failures.translated():
            token = await self._current_token()
            try:
                return await attempt(token)
            except failures.TokenRejected:
                return await attempt(await self._current_token(rejected=token))

    async def _current_token(self, *, rejected: str = "") -> str:
        async with self._fetching:
            if self._token == rejected or time.time() >= self._token_ends:
                secret = self.settings.app_secret.get_secret_value()
                credentials = {"app_id": self.settings.app_id, "app_secret": secret}
                answer = await self.sign_in(_TOKEN_PATH, credentials)
                self._token = required(answer, "tenant_access_token")
                self._token_ends = time.time() + (answer.get("expire") or 1800) - _TOKEN_MARGIN
            return self._token

    async def _open(
        self, method: str, path: str, token: str = "", **options: Any
    ) -> aiohttp.ClientResponse:
        try:
            session = self.session()
        except OSError as error:
            raise TryAgain(f"Cannot load the certificate authorities: {error}") from None
        return await session.request(
            method,
            self.settings.api_url + path,
            headers={"Authorization": f"Bearer {token}"} if token else {},
            allow_redirects=method == "GET",  # A body may hold the secret.
            middlewares=(_once,),
            **options,
        )

    async def _answer(self, response: aiohttp.ClientResponse, *, is_sign_in: bool = False) -> Json:
        async with response:
            answer = parse(await response.read())
        code = answer.get("code")
        if not isinstance(code, int):
            raise failures.from_page(response.status)
        if code == 0:
            return answer
        reason = string(answer, "msg")
        for secret in filter(None, (self.settings.app_secret.get_secret_value(), self._token)):
            reason = reason.replace(secret, "***")
        raise codes.error_for(
            code,
            reason[:500],
            status=response.status,
            headers=response.headers,
            is_sign_in=is_sign_in,
        )


async def _once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Stops aiohttp from repeating a PUT whose answer was lost: its sequence number is spent."""
    with failures.translated():
        return await send(request)


def _name(request: Any) -> str:
    return f"{request.http_method.name} {request.uri}"


def _path(request: Any) -> str:
    return _filled(request.uri, request.paths)


def _filled(uri: str, paths: Mapping[str, str]) -> str:
    return re.sub(r":(\w+)", lambda name: quote(paths[name[1]], safe=""), uri)


def _json(body: Any) -> aiohttp.Payload | None:
    if body is None:
        return None
    return aiohttp.StringPayload(serialise(body), content_type="application/json; charset=utf-8")


def _form(body: Any, file: bytes) -> aiohttp.FormData:
    form = aiohttp.FormData(fields(body))
    form.add_field("file", io.BytesIO(file), filename="file")
    return form
