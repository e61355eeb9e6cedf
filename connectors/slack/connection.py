"""The life of one Socket Mode connection, which outlasts the sockets that Slack recycles.

The SDK's socket client reconnects by itself for ever, hides why it failed and drops
acknowledgements when it closes. This adapter feeds Bolt in its place.
"""

import asyncio
import contextlib
import json
import logging
from typing import Any

import aiohttp

from connectors.base import Listener
from connectors.errors import TryAgain, refusing_bad_credentials
from connectors.slack.api import Api
from connectors.slack.app import App
from connectors.slack.content import Json
from connectors.slack.ephemeral import Ephemeral
from connectors.slack.failures import network_failures

log = logging.getLogger(__name__)

HEARTBEAT = 10.0
"""Seconds of quiet before a ping. The connection ends if half as long again brings no pong."""
ACK_DEADLINE = 3.0
"""Slack waits no longer than this for an acknowledgement, so neither does closing."""
OVERLAP = 15.0
"""Seconds for which a replaced socket is still read. Slack closes it after about ten."""
BACK_OFF = 15.0
"""Seconds before the next attempt, once Slack has turned a socket away."""
MAX_IN_FLIGHT = 256

_TURNED_AWAY = {
    "too_many_websockets": "Slack allows an app ten sockets, and this app has too many "
    "(too_many_websockets). Stop any other program that uses its app_token.",
    "link_disabled": "Socket Mode is turned off for the Slack app (link_disabled). "
    "Turn it on in the app's settings.",
}


async def listen(api: Api, listener: Listener, ephemeral: Ephemeral) -> None:
    """Ends as soon as no socket is open, so that the caller catches up on the gap."""
    with refusing_bad_credentials():
        us = await api.identity()
    app, readers = App(api, us, listener, ephemeral), set[asyncio.Task[None]]()

    def open_socket() -> _Socket:
        socket = _Socket(api, app)
        readers.add(socket.reader)
        socket.reader.add_done_callback(readers.discard)
        return socket

    try:
        current = open_socket()
        await _first(current.greeted, current.reader)
        if current.greeted.done():
            listener.connected(name=us.name)
        while True:
            await _first(current.warned, current.reader)
            if current.has_ended:
                return await current.reader
            successor = open_socket()
            await _first(successor.greeted, successor.reader, current.reader)
            if current.has_ended or not successor.greeted.done():
                return await (current if current.has_ended else successor).reader
            current.retire()
            current = successor
    finally:
        for reader in readers:
            reader.cancel()
        await asyncio.gather(*readers, return_exceptions=True)


async def _first(*futures: asyncio.Future[Any]) -> None:
    await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)


class _Socket:
    """One socket, read from the moment that it is made."""

    def __init__(self, api: Api, app: App) -> None:
        self._api = api
        self._app = app
        self.greeted = asyncio.Future[None]()
        self.warned = asyncio.Future[None]()
        """Done once Slack has said that it will close this socket soon."""
        self.has_ended = False
        """No more events will come. Some may still be waiting for their acknowledgement."""
        self.reader = asyncio.create_task(self._run())
        # How a replaced socket ends is of no interest, and asyncio would log it.
        self.reader.add_done_callback(lambda reader: reader.cancelled() or reader.exception())

    def retire(self) -> None:
        """Go on reading for a while, since Slack never repeats a click that it sent here."""
        timer = asyncio.get_running_loop().call_later(OVERLAP, self.reader.cancel)
        self.reader.add_done_callback(lambda _: timer.cancel())

    async def _run(self) -> None:
        api = self._api
        try:
            with refusing_bad_credentials():
                app_token = api.settings.app_token.get_secret_value()
                ticket = await api.call(api.client.apps_connections_open(app_token=app_token))
            with network_failures():
                async with api.session.ws_connect(
                    ticket["url"],
                    heartbeat=HEARTBEAT,
                    timeout=aiohttp.ClientWSTimeout(ws_close=1.0),
                ) as socket:
                    envelopes = _Envelopes(socket, self._app)
                    try:
                        await self._read(socket, envelopes)
                    finally:
                        self.has_ended = True
                        await envelopes.finish()
        finally:
            self.has_ended = True

    async def _read(self, socket: aiohttp.ClientWebSocketResponse, envelopes: "_Envelopes") -> None:
        while True:
            match frame := await _next_frame(socket):
                case {"type": "hello"}:
                    _settle(self.greeted)
                case {"type": "disconnect", "reason": "warning"}:
                    _settle(self.warned)
                case {"type": "disconnect", "reason": str(reason)} if reason in _TURNED_AWAY:
                    raise TryAgain(_TURNED_AWAY[reason], after=BACK_OFF)
                case {"type": "disconnect"}:
                    return
                case {"envelope_id": _}:
                    await envelopes.start(frame)


def _settle(future: asyncio.Future[None]) -> None:
    if not future.done():
        future.set_result(None)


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
