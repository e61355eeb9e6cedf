"""The server's end of the long connection: discovery, pings, events and acknowledgements."""

import asyncio
import json
import time
from collections import defaultdict
from contextlib import suppress

from aiohttp import WSMsgType, web

from bot.testing.lark.frames import CONTROL, DATA, SERVICE, Frame
from bot.testing.lark.tenant import Json, Tenant, new_id

MAX_CONNECTIONS = 50


class Push:
    def __init__(self, tenant: Tenant) -> None:
        self.ticket = new_id("ticket")
        """The secret in the socket's URL."""
        self.ping_interval: float = 120
        self.is_silent = False
        """Set it to leave pings unanswered."""
        self.is_forbidden = False
        """Set it to refuse the handshake for good."""
        self.fragment_size = 2**16
        self._tenant = tenant
        self._stage = tenant.stage
        self._waiting: dict[web.WebSocketResponse, dict[str, asyncio.Future[bool]]]
        self._waiting = defaultdict(dict)

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/callback/ws/endpoint", self._discover), web.get("/ws/v2", self._serve)]

    def envelope(self, kind: str, event: Json) -> Json:
        header = {
            "event_id": new_id("event"),
            "event_type": kind,
            "create_time": str(int(time.time() * 1000)),
            "app_id": self._tenant.app_id,
            "tenant_key": self._tenant.key,
            "token": "",
        }
        return {"schema": "2.0", "header": header, "event": event}

    async def deliver(self, kind: str, event: Json, *, frame_type: str = "event") -> bool:
        """Send an event under a new event id, and say whether it was acknowledged."""
        payload = json.dumps(self.envelope(kind, event)).encode()
        if (socket := await self._stage.socket_for_event()) is None:
            return False
        name = new_id("frame")
        ack = self._waiting[socket][name] = asyncio.Future[bool]()
        size = self.fragment_size
        pieces = [payload[start : start + size] for start in range(0, len(payload), size)]
        headers = {
            "type": frame_type,
            "message_id": name,
            "trace_id": name,
            "sum": f"{len(pieces)}",
        }
        with suppress(TimeoutError, ConnectionError):
            async with asyncio.timeout(self._stage.ack_patience):
                for place, piece in reversed(list(enumerate(pieces))):  # Any order is allowed.
                    frame = Frame(DATA, headers | {"seq": str(place)}, piece)
                    await socket.send_bytes(frame.encode())
                return await ack
        return False

    async def _discover(self, request: web.Request) -> web.Response:
        body, tenant = await request.json(), self._tenant
        if fault := tenant.next_scripted("discover"):
            return web.json_response({"code": fault.code, "msg": str(fault)}, status=fault.status)
        if (body.get("AppID"), body.get("AppSecret")) != (tenant.app_id, tenant.app_secret):
            return self._refuse(1000040345, "app_id or app_secret is invalid")
        if len(self._stage.sockets) >= MAX_CONNECTIONS:
            return self._refuse(1000040350, "too many connections")
        query = f"device_id=1&service_id={SERVICE}&ticket={self.ticket}"
        url = f"ws{self._stage.url.removeprefix('http')}/ws/v2?{query}"
        return web.json_response({"code": 0, "data": {"URL": url, "ClientConfig": self._config()}})

    def _refuse(self, code: int, reason: str) -> web.Response:
        self._stage.refusals.append(f"discovery: {code} {reason}")
        self._stage.changed()
        return web.json_response({"code": code, "msg": reason})

    def _config(self) -> Json:
        reconnect = {"ReconnectCount": -1, "ReconnectInterval": 120, "ReconnectNonce": 30}
        return {**reconnect, "PingInterval": self.ping_interval}

    async def _serve(self, request: web.Request) -> web.StreamResponse:
        if self.is_forbidden or request.query.get("ticket") != self.ticket:
            headers = {"handshake-status": "403", "handshake-msg": "forbidden"}
            return web.Response(status=403, headers=headers)
        socket = web.WebSocketResponse(autoping=False, timeout=1)
        await socket.prepare(request)
        self._stage.sockets.append(socket)
        self._stage.changed()
        try:
            async for message in socket:
                if socket in self._stage.silent:
                    continue
                if message.type is WSMsgType.PING:
                    with suppress(ConnectionError):
                        await socket.pong(message.data)
                elif message.type is WSMsgType.BINARY:
                    await self._receive(socket, Frame.decode(message.data))
        finally:
            self._stage.sockets.remove(socket)
            self._stage.silent.discard(socket)
            for ack in self._waiting.pop(socket, {}).values():
                if not ack.done():
                    ack.set_result(False)
            self._stage.changed()
        return socket

    async def _receive(self, socket: web.WebSocketResponse, frame: Frame) -> None:
        if frame.method == DATA:
            ack = self._waiting[socket].pop(frame.headers["message_id"], None)
            if ack and not ack.done():
                ack.set_result(json.loads(frame.payload)["code"] == 200)
        elif frame.headers.get("type") == "ping" and not self.is_silent:
            pong = Frame(CONTROL, {"type": "pong"}, json.dumps(self._config()).encode())
            with suppress(ConnectionError):
                await socket.send_bytes(pong.encode())
