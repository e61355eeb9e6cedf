"""The server's end of Socket Mode."""

import asyncio
import contextlib
import secrets
import time
import uuid
from collections.abc import Sequence

from aiohttp import WSMsgType, web

from bot.testing.platform import NotAcknowledged, Simulator
from bot.testing.slack.observer import Observer
from bot.testing.slack.workspace import Json, Workspace, random_id

MAX_SOCKETS = 10


class SocketMode:
    def __init__(self, stage: Simulator, workspace: Workspace, *, observer: Observer) -> None:
        self._observer = observer
        self._stage = stage
        self._workspace = workspace
        self._tickets: set[str] = set()
        self._awaited: dict[web.WebSocketResponse, dict[str, asyncio.Future[bool]]] = {}

    def new_url(self) -> str:
        self._tickets.add(ticket := secrets.token_hex(8))
        return f"ws{self._stage.url.removeprefix('http')}/link/?ticket={ticket}"

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        if (ticket := request.query.get("ticket", "")) not in self._tickets:
            self._stage.refusals.append("socket: the ticket is unknown or used")
            raise web.HTTPUnauthorized
        self._tickets.remove(ticket)
        socket = web.WebSocketResponse(autoping=False, timeout=1.0)
        await socket.prepare(request)
        awaited = self._awaited[socket] = {}
        self._stage.sockets.append(socket)
        try:
            await _write(socket, self._greeting())
            self._stage.changed()
            async for frame in socket:
                if frame.type is WSMsgType.PING and socket not in self._stage.silent:
                    with contextlib.suppress(ConnectionError):
                        await socket.pong(frame.data)
                elif frame.type is WSMsgType.TEXT:
                    _settle(awaited.pop(frame.json()["envelope_id"], None), True)
        finally:
            self._stage.sockets.remove(socket)
            self._stage.silent.discard(socket)
            for ack in self._awaited.pop(socket).values():
                _settle(ack, False)
            self._stage.changed()
        return socket

    def _greeting(self) -> Json:
        if (count := len(self._stage.sockets)) > MAX_SOCKETS:
            return {"type": "disconnect", "reason": "too_many_websockets"}
        app = {"app_id": self._workspace.app}
        return {"type": "hello", "num_connections": count, "connection_info": app}

    def event(self, event: Json, *, is_shared: bool = False) -> Json:
        """An event in the payload that carries it."""
        return {
            "type": "event_callback",
            "team_id": self._workspace.team,
            "event_time": int(time.time()),
            "event_id": random_id("Ev"),
            "event": event,
            "is_ext_shared_channel": is_shared,
        }

    async def deliver(
        self, name: str, kind: str, payloads: Sequence[Json], *, attempt: int = 0
    ) -> None:
        """Wait for a socket, then for each payload's acknowledgement."""
        if (socket := await self._stage.socket_for_event()) is None:
            raise NotAcknowledged(name)
        envelopes = [self._envelope(kind, payload, attempt) for payload in payloads]
        loop = asyncio.get_running_loop()
        acks = {envelope["envelope_id"]: loop.create_future() for envelope in envelopes}
        self._awaited[socket].update(acks)
        for envelope in envelopes:
            await _write(socket, envelope)
        done, late = await asyncio.wait(acks.values(), timeout=self._stage.ack_patience)
        if late or not all(ack.result() for ack in done):
            raise NotAcknowledged(name)

    async def echo(self, event: Json) -> None:
        """Tell the bot of its own doings, as Slack does, if it is listening."""
        for socket in self._stage.open_sockets()[-1:]:
            await _write(socket, self._envelope("events_api", self.event(event), 0))

    async def ask_to_reconnect(self, reason: str) -> None:
        for socket in self._stage.open_sockets():
            await _write(socket, {"type": "disconnect", "reason": reason})

    def _envelope(self, kind: str, payload: Json, attempt: int) -> Json:
        app = {"token": "made-up-verification", "api_app_id": self._workspace.app}
        envelope = {
            "envelope_id": str(uuid.uuid4()),
            "type": kind,
            "payload": app | payload,
            "accepts_response_payload": kind == "slash_commands",
        }
        if kind == "events_api":
            envelope |= {"retry_attempt": attempt, "retry_reason": "timeout" if attempt else ""}
        self._observer.observe_envelope(envelope)
        return envelope


async def _write(socket: web.WebSocketResponse, frame: Json) -> None:
    with contextlib.suppress(ConnectionError):  # `serve` is about to notice
        await socket.send_json(frame)


def _settle(ack: asyncio.Future[bool] | None, has_come: bool) -> None:
    if ack is not None:
        ack.set_result(has_come)
