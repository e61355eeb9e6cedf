"""JSON-RPC with a program, in both directions."""

import asyncio
import itertools
import logging
from collections.abc import Awaitable, Callable
from typing import Any

from bot.host.drivers import lines
from bot.host.drivers.base import Json, Process
from bot.link.messages import Failed

log = logging.getLogger(__name__)

METHOD_NOT_FOUND = -32601
INTERNAL_ERROR = -32603
MAX_PAGES = 1000


class RpcError(Exception):
    def __init__(self, code: int, message: str, data: Any = None) -> None:
        super().__init__(message)
        self.code = code
        self.data = data


class RpcConnection:
    """Notifications are handled in order, and before any later reply; requests run side by side."""

    def __init__(
        self,
        process: Process,
        *,
        on_notification: Callable[[str, Json], None],
        on_request: Callable[[str, Json], Awaitable[Any]],
    ) -> None:
        self.process = process
        self._on_notification = on_notification
        self._on_request = on_request
        self._ids = itertools.count(1)
        self._replies: dict[int, asyncio.Future[Json]] = {}
        self._serving: dict[int | str, asyncio.Task[None]] = {}
        self._reader = asyncio.create_task(self._read())

    async def call(self, method: str, params: Json) -> Any:
        """Call a method. Raises `RpcError` for an error, and `Failed` if the program ends."""
        number = next(self._ids)
        reply = self._replies[number] = asyncio.get_running_loop().create_future()
        self._send(id=number, method=method, params=params)
        try:
            await self.unless_crashed(reply)
        finally:
            del self._replies[number]
        message = reply.result()
        if error := message.get("error"):
            raise RpcError(error.get("code", 0), str(error.get("message", "")), error.get("data"))
        return message.get("result")

    async def call_paged(self, method: str, params: Json, key: str) -> list[Json]:
        """Call a method that lists things in pages, and return what all pages have under `key`."""
        entries: list[Json] = []
        position: Json = {}
        for _ in range(MAX_PAGES):
            page = await self.call(method, params | position)
            entries += page[key]
            if not (cursor := page.get("nextCursor")):
                return entries
            position = {"cursor": cursor}
        raise RpcError(INTERNAL_ERROR, f"{method} has more than {MAX_PAGES:,} pages")

    def notify(self, method: str, params: Json) -> None:
        self._send(method=method, params=params)

    async def unless_crashed(self, *futures: asyncio.Future[Any]) -> None:
        """Wait until one of the futures is done. Raises `Failed` if the program ends first."""
        await asyncio.wait([*futures, self._reader], return_when=asyncio.FIRST_COMPLETED)
        if not any(future.done() for future in futures):
            raise Failed("crash", str(await self.process.wait()), self.process.errors)

    def on_exit(self, callback: Callable[[], None]) -> None:
        self._reader.add_done_callback(lambda _: callback())

    async def drop_requests(self) -> None:
        """Cancel the handling of every request that the program still has open."""
        serving = list(self._serving.values())
        for task in serving:
            task.cancel()
        await asyncio.gather(*serving, return_exceptions=True)

    async def close(self) -> None:
        await self.process.end()
        await self._reader
        await self.drop_requests()

    def _send(self, **message: Any) -> None:
        lines.send(self.process, {"jsonrpc": "2.0", **message})

    async def _read(self) -> None:
        async for message in lines.receive(self.process):
            try:
                self._dispatch(message)
            except Exception:
                log.exception("Skipped an agent's message: %s", message.get("method"))
        await self.process.end()

    def _dispatch(self, message: Json) -> None:
        match message:
            case {"method": str(method), "id": int() | str() as name}:
                params = message.get("params") or {}
                self._serving[name] = asyncio.create_task(self._serve(name, method, params))
                self._serving[name].add_done_callback(lambda _: self._serving.pop(name, None))
            case {"method": str(method)}:
                self._on_notification(method, message.get("params") or {})
            case {"id": int(number)} if number in self._replies:
                self._replies[number].set_result(message)

    async def _serve(self, name: int | str, method: str, params: Json) -> None:
        try:
            self._send(id=name, result=await self._on_request(method, params))
        except RpcError as error:
            self._send(id=name, error={"code": error.code, "message": str(error)})
        except Exception:
            log.exception("Could not answer an agent's %s", method)
            self._send(id=name, error={"code": INTERNAL_ERROR, "message": "internal error"})
