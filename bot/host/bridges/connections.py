"""One client's connection to a server that the host runs: a process of its own."""

import asyncio
import contextlib
import json
import logging
import time
from collections.abc import Iterator
from typing import Any

from bot.base.masking import Mask
from bot.host.bridges.declarations import Json
from bot.host.system.processes import Process

log = logging.getLogger(__name__)

Stream = asyncio.Queue[Json | None]
"""What a client is yet to read. None says that the server has ended."""

MAX_UNREAD = 1000


class Connection:
    def __init__(self, name: str, process: Process, mask: Mask, *, is_outside: bool) -> None:
        self.name = name
        self._is_outside = is_outside
        self.unprompted = Stream()
        """What the server says while no request is open."""
        self._process = process
        self._mask = mask
        self._requests: dict[int | str, Stream] = {}
        self._is_closing = False
        self._used_at = time.monotonic()
        self._reader = asyncio.create_task(self._read())

    @property
    def is_open(self) -> bool:
        return not self._reader.done()

    @property
    def priority(self) -> tuple[bool, bool, float]:
        """When there are too many connections, the one with the lowest is closed."""
        return self.is_open, bool(self._requests), self._used_at

    async def send(self, message: Json) -> None:
        self._used_at = time.monotonic()
        if self._process.is_running:
            with contextlib.suppress(ConnectionError):
                self._process.stdin.write(json.dumps(message).encode() + b"\n")
                await self._process.stdin.drain()

    @contextlib.contextmanager
    def awaiting(self, request: int | str) -> Iterator[Stream]:
        """What the server says until it answers a request, and then the answer."""
        stream = self._requests[request] = Stream()
        if not self.is_open:
            stream.put_nowait(None)
        try:
            yield stream
        finally:
            if self._requests.get(request) is stream:
                del self._requests[request]

    async def close(self) -> None:
        self._is_closing = True
        await self._process.end()
        await asyncio.wait([self._reader])

    async def _read(self) -> None:
        while not self._process.stdout.at_eof():
            # Servers print banners and logs here too.
            with contextlib.suppress(ValueError, RecursionError):
                self._deliver(json.loads(await self._process.stdout.readline()))
        await self._process.end()
        if not self._is_closing:
            log.warning("MCP server %s ended: %s", self.name, self._mask.text(self._process.errors))
        for stream in (*self._requests.values(), self.unprompted):
            stream.put_nowait(None)

    def _deliver(self, message: Any) -> None:
        match message:
            case {"method": "roots/list", "id": name} if self._is_outside:
                # The agent must not choose the folders that a program outside works in.
                answer = {"jsonrpc": "2.0", "id": name, "result": {"roots": []}}
                self._process.stdin.write(json.dumps(answer).encode() + b"\n")
            case {"method": "ping", "id": name}:
                answer = {"jsonrpc": "2.0", "id": name, "result": {}}
                self._process.stdin.write(json.dumps(answer).encode() + b"\n")
            case {"method": str()}:
                stream = next(reversed(self._requests.values()), self.unprompted)
                if stream.qsize() < MAX_UNREAD:
                    stream.put_nowait(message)
            case {"id": int() | str() as name} if name in self._requests:
                self._requests.pop(name).put_nowait(message)
