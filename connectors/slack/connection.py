"""The life of one Socket Mode connection.

The SDK's socket client reconnects by itself for ever, hides why it failed and drops
acknowledgements when it closes. This adapter feeds Bolt in its place.
"""

import asyncio
import contextlib
import json
import logging

import aiohttp

from connectors.base import Listener
from connectors.errors import TryAgain, refusing_bad_credentials
from connectors.slack.api import Api
from connectors.slack.app import App
from connectors.slack.content import Json
from connectors.slack.failures import network_failures

log = logging.getLogger(__name__)

HEARTBEAT = 10.0
"""Seconds of quiet before a ping. The connection ends if half as long again brings no pong."""
ACK_DEADLINE = 3.0
"""Slack waits no longer than this for an acknowledgement, so neither does closing."""
MAX_IN_FLIGHT = 256


async def listen(api: Api, listener: Listener) -> None:
    with refusing_bad_credentials():
        us = await api.identity()
        app_token = api.settings.app_token.get_secret_value()
        ticket = await api.call(api.client.apps_connections_open(app_token=app_token))

    app = App(api.client, us, listener)
    with network_failures():
        async with api.session.ws_connect(
            ticket["url"],
            heartbeat=HEARTBEAT,
            timeout=aiohttp.ClientWSTimeout(ws_close=1.0),
        ) as socket:
            envelopes = _Envelopes(socket, app)
            try:
                while (frame := await _next_frame(socket)).get("type") != "disconnect":
                    if frame.get("type") == "hello":
                        listener.connected(name=us.name)
                    elif "envelope_id" in frame:
                        await envelopes.start(frame)
            finally:
                await envelopes.finish()


async def _next_frame(socket: aiohttp.ClientWebSocketResponse) -> Json:
    async for frame in socket:
        if frame.type is aiohttp.WSMsgType.ERROR:
            break
        with contextlib.suppress(ValueError):
            if isinstance(content := json.loads(frame.data), dict):
                return content
        log.warning("Slack sent a frame that is not a JSON object. It was skipped.")
    if isinstance(socket.exception(), TimeoutError):
        raise TryAgain("The socket to Slack went silent.")
    raise TryAgain("The socket to Slack was closed.")


class _Envelopes:
    """The envelopes in flight. They start in order and overlap, so a burst can share a commit."""

    def __init__(self, socket: aiohttp.ClientWebSocketResponse, app: App) -> None:
        self._socket = socket
        self._app = app
        self._tasks: set[asyncio.Task[None]] = set()

    async def start(self, envelope: Json) -> None:
        task = asyncio.create_task(self._handle(envelope))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        if len(self._tasks) >= MAX_IN_FLIGHT:
            await asyncio.wait(self._tasks, return_when=asyncio.FIRST_COMPLETED)

    async def finish(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(ACK_DEADLINE):
                await asyncio.gather(*self._tasks)

    async def _handle(self, envelope: Json) -> None:
        if await self._app.handle(envelope.get("payload") or {}):
            # If the socket is gone, Slack delivers the event again and its key is known.
            with contextlib.suppress(ConnectionError):
                await self._socket.send_json({"envelope_id": envelope["envelope_id"]})
