"""The three ways in which the host, as a client, exchanges messages with an MCP server."""

from __future__ import annotations

import asyncio
import contextlib
import json
import re
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any, Protocol

from bot.base.masking import Mask
from bot.host.bridges import http_relay
from bot.host.bridges.connections import Connection
from bot.host.bridges.declarations import Json
from bot.host.system.processes import MAX_LINE, Process
from bot.link.mcp import McpServerSpec

if TYPE_CHECKING:
    import aiohttp
    from yarl import URL

FAREWELL_DEADLINE = 1.0

_END_OF_EVENT = re.compile(rb"\n\r?\n")
_FIELD = re.compile(rb"^(event|data): ?([^\r\n]*)", re.MULTILINE)


class Broken(Exception):
    """A server gave no answer. The text completes "The server …", and may hold its secret."""


class Expired(Broken):
    """The server no longer knows this client, and has not acted on the message."""


class Transport(Protocol):
    @property
    def is_open(self) -> bool: ...

    async def exchange(self, message: Json) -> Json:
        """Send a message. If it is a request, wait for its answer. Raises `Broken`."""

    async def close(self) -> None: ...


class Stdio:
    def __init__(self, name: str, process: Process, mask: Mask) -> None:
        self._process = process
        self._connection = Connection(name, process, mask, is_outside=True)

    @property
    def is_open(self) -> bool:
        return self._connection.is_open and self._process.is_running

    async def exchange(self, message: Json) -> Json:
        if not _is_request(message):
            await self._connection.send(message)
            return {}
        with self._connection.awaiting(message["id"]) as stream:
            await self._connection.send(message)
            while (said := await stream.get()) and "method" in said:
                if _is_request(said):
                    await self._connection.send(_reply_to(said))
        if not said:
            ending = f"ended with status {await self._process.wait()}"
            raise Broken(f"{ending}: {self._process.errors.strip()}".removesuffix(": "))
        return said

    async def close(self) -> None:
        await self._connection.close()


class Http:
    """Streamable HTTP: the answer to each request is the body of its own POST."""

    def __init__(self, spec: McpServerSpec) -> None:
        from yarl import URL

        self.is_open = True
        self._url = URL(spec.url)
        self._client = http_relay.new_client()
        self._headers = {
            "accept": "application/json, text/event-stream",
            "content-type": "application/json",
            **{name.lower(): value for name, value in spec.headers.items()},
        }

    async def exchange(self, message: Json) -> Json:
        async with self._send("POST", self._url, message) as response:
            if session := response.headers.get("mcp-session-id"):
                self._headers["mcp-session-id"] = session
            if not _is_request(message):
                return {}
            async for _, data in _events(response):
                if (said := await self._heard(data)) and said["id"] == message["id"]:
                    match message["method"], said:
                        case "initialize", {"result": {"protocolVersion": str(version)}}:
                            self._headers["mcp-protocol-version"] = version
                    return said
        raise Broken("did not answer as an MCP server does")

    async def close(self) -> None:
        self.is_open = False
        try:
            if "mcp-session-id" in self._headers:
                with contextlib.suppress(Broken, TimeoutError):
                    async with asyncio.timeout(FAREWELL_DEADLINE), self._send("DELETE", self._url):
                        pass
        finally:
            await self._client.close()

    async def _heard(self, data: bytes) -> Json | None:
        """Reply to what the server asks, and return a message only if it is an answer."""
        match said := _parsed(data):
            case {"method": _, "id": _}:
                await self.exchange(_reply_to(said))
            case {"id": int() | str()}:
                return dict(said)
        return None

    @contextlib.asynccontextmanager
    async def _send(
        self, method: str, url: URL, message: Json | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        import aiohttp

        body = json.dumps(message).encode() if message else None
        try:
            async with await http_relay.send(self._client, method, url, self._headers, body) as got:
                if got.status >= 300:
                    # MCP says 404 for a session that has ended, and many servers say 400.
                    is_expired = got.status in (400, 404) and "mcp-session-id" in self._headers
                    raise (Expired if is_expired else Broken)(f"answered with status {got.status}")
                yield got
        except (aiohttp.ClientError, OSError, ValueError) as error:
            # The error's text would quote the URL.
            raise Broken(f"cannot be reached ({type(error).__name__})") from None


class Sse(Http):
    """The older transport: one stream names the URL for messages, and carries all answers."""

    def __init__(self, spec: McpServerSpec) -> None:
        super().__init__(spec)
        self._endpoint: asyncio.Future[URL] = asyncio.get_running_loop().create_future()
        self._answers: dict[int | str, asyncio.Future[Json]] = {}
        self._reader = asyncio.create_task(self._read())

    async def exchange(self, message: Json) -> Json:
        endpoint = await self._unless_ended(self._endpoint)
        answer: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        if _is_request(message):
            self._answers[message["id"]] = answer
        else:
            answer.set_result({})
        try:
            async with self._send("POST", endpoint, message):
                pass
            return dict(await self._unless_ended(answer))
        finally:
            if _is_request(message):
                del self._answers[message["id"]]

    async def close(self) -> None:
        self._reader.cancel()
        await asyncio.wait([self._reader])
        await super().close()

    async def _unless_ended(self, awaited: asyncio.Future[Any]) -> Any:
        await asyncio.wait([awaited, self._reader], return_when=asyncio.FIRST_COMPLETED)
        if not awaited.done():
            raise Broken("was ended" if self._reader.cancelled() else self._reader.result())
        return awaited.result()

    async def _read(self) -> str:
        """Read the stream, and return why it has ended."""
        try:
            async with self._send("GET", self._url) as response:
                async for event, data in _events(response):
                    if event == b"endpoint" and not self._endpoint.done():
                        self._endpoint.set_result(http_relay.beside(response.url, data.decode()))
                    elif self._endpoint.done() and (said := await self._heard(data)):
                        answer = self._answers.get(said["id"])
                        if answer and not answer.done():
                            answer.set_result(said)
        except Broken as error:
            return str(error)
        finally:
            self.is_open = False
        return "closed its stream"


async def _events(response: aiohttp.ClientResponse) -> AsyncIterator[tuple[bytes, bytes]]:
    """Each event's name and data. A body that is no stream of events counts as one."""
    is_stream, unread = response.content_type == "text/event-stream", bytearray()
    async for chunk in response.content.iter_any():
        searched = max(len(unread) - 2, 0)
        unread += chunk
        while is_stream and (end := _END_OF_EVENT.search(unread, searched)):
            fields = _FIELD.findall(bytes(unread[: end.start()]))
            del unread[: end.end()]
            searched = 0
            yield dict(fields).get(b"event", b""), b"\n".join(v for k, v in fields if k == b"data")
        if len(unread) > MAX_LINE:
            raise Broken(f"sent a message of over {MAX_LINE // 2**20} MB")
    if not is_stream:
        yield b"", bytes(unread)


def _parsed(data: bytes) -> Any:
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(data)
    return None


def _is_request(message: Json) -> bool:
    return "method" in message and "id" in message


def _reply_to(request: Json) -> Json:
    """The host offers a server nothing: no model, no forms and no folders."""
    refusal = {"error": {"code": -32601, "message": "This client does not offer that."}}
    answer = {"result": {}} if request["method"] == "ping" else refusal
    return {"jsonrpc": "2.0", "id": request["id"], **answer}
