"""The two ways from `crewline ask` to the turns API: the control socket, and HTTP with a token."""

import asyncio
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import quote

import msgspec

from bot.base.codec import decode, encode
from bot.cli.configuration import fail
from bot.core.api_tokens import SHAPE
from bot.features.triggers.api_types import ApiRequest, ApiResponse, TurnReport
from connectors.network import Network

TIMEOUT = 20.0
"""Seconds that an answer may take, beyond the wait that was asked for."""

TurnsApi = Callable[[ApiRequest], ApiResponse]


class NoAnswer(Exception):
    """The gateway did not answer, but may have received the request."""


class NotReached(NoAnswer):
    """The request cannot have reached the gateway."""


def connect(config: Path | None, url: str | None, token: str | None) -> TurnsApi:
    if token and not SHAPE.fullmatch(token := token.strip()):
        fail("That is not a token from `crewline token create`.", status=2)
    if url and not url.startswith(("http://", "https://")):
        fail("--url takes an address such as https://crewline.example.com", status=2)
    if url:
        if not token:
            fail("--url needs a token, in CREWLINE_TOKEN or --token.", status=2)
        return partial(_over_http, url.rstrip("/"), token)
    from bot.cli import state_location

    state_dir = state_location.state_dir(config)
    return partial(_over_own_http, state_dir, token) if token else partial(_over_socket, state_dir)


def _over_socket(state_dir: Path, order: ApiRequest) -> ApiResponse:
    from bot.cli import control_client

    try:
        replies = list(control_client.ask(state_dir, order, ApiResponse, wait=order.wait + TIMEOUT))
    except control_client.NotListening:
        raise NotReached(f"no gateway runs in {state_dir}") from None
    if not replies or replies[0].status >= 500:
        raise NoAnswer(replies[0].error if replies else "the gateway hung up")
    return replies[0]


def _over_own_http(state_dir: Path, token: str, order: ApiRequest) -> ApiResponse:
    """Call the local web server, so that a given token's limits apply on this machine too."""
    from bot.cli import control_client
    from bot.config.model import WEB

    description = control_client.describe(state_dir)
    if not (description and (web := description.bots.get(WEB)) and web.link):
        raise NotReached(f"no gateway with a web server runs in {state_dir}")
    return _over_http(web.link.partition("/#")[0], token, order)


def _over_http(url: str, token: str, order: ApiRequest) -> ApiResponse:
    status, body = asyncio.run(_request(url, token, order))
    try:
        if status < 300:
            return ApiResponse(status, decode(body, TurnReport))
        error = decode(body, dict[str, str])["error"]
    except (msgspec.DecodeError, UnicodeError, KeyError):
        error = f"{url} answered with HTTP {status}, and not as Crewline would"
    if status >= 500:
        raise NoAnswer(error)
    return ApiResponse(status, error=error)


async def _request(url: str, token: str, order: ApiRequest) -> tuple[int, bytes]:
    import aiohttp

    path = {"start": "", "poll": f"/{order.turn}", "cancel": f"/{order.turn}/cancel"}[order.action]
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    if order.key:
        headers["Idempotency-Key"] = quote(order.key, safe=bytes(range(33, 127)))
    try:
        async with (
            Network(os.environ).session() as http,
            http.request(
                "GET" if order.action == "poll" else "POST",
                f"{url}/api/turns{path}?wait={order.wait:.2f}",
                data=encode(order.new) if order.new else None,
                headers=headers,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(total=order.wait + TIMEOUT),
            ) as response,
        ):
            return response.status, await response.read()
    except (aiohttp.ClientConnectorError, aiohttp.InvalidURL) as error:
        raise NotReached(f"{url} cannot be reached: {error}") from None
    except (aiohttp.ClientError, OSError) as error:
        raise NoAnswer(f"{url} did not answer: {type(error).__name__}") from None
