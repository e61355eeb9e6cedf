"""The gateway's end of the link to one host, whatever carries it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any, Protocol

import msgspec

from bot.link import messages as link

AWAY_AFTER = 60.0
"""Seconds between the looks of a request without a deadline at whether its host is there."""


class HostAway(link.Failed):
    """A request got no answer because its host is away. The host may come back."""


class HostListener(Protocol):
    async def on_events(self, events: Sequence[link.Event]) -> None:
        """Commit the events. The host forgets them once this returns."""

    async def on_hello(self, hello: link.Hello) -> None: ...

    async def on_ready(self, hello: link.Hello) -> None:
        """Every kept event is in. Send again the commands that are still outstanding."""

    async def on_progress(self, progress: link.Progress) -> None: ...

    async def on_unavailable(self, reason: str) -> None: ...

    async def is_working(self, hello: link.Hello) -> bool:
        """Whether the host has work for which it is kept, even if it is old."""


class Peer:
    def __init__(self, name: str) -> None:
        self.name = name
        self.boot: str | None = None
        """The run of the host that new turns may be claimed for, if there is one."""
        self.is_answer_owed = False
        """Nothing has come from the host since we last spoke to it."""
        self.is_silent = False
        """The host has been silent for so long that people have been told."""
        self.problem = ""
        self._is_busy = self._is_dismissed = False
        self._send: Callable[[link.ToHost], None] | None = None
        self._requests: dict[str, tuple[link.Request, asyncio.Future[link.Response]]] = {}

    @property
    def is_away(self) -> bool:
        """Whether a turn would have to wait for the host, for nobody knows how long."""
        return self.is_silent or not self.boot

    @property
    def is_unheard(self) -> bool:
        return self.is_answer_owed

    def need(self) -> None:
        """Start the host, where that is ours to do."""

    def send(self, command: link.ToHost) -> None:
        if self._send:
            self._send(command)

    def dismiss(self) -> None:
        """Note that the host is gone for good, so that no request waits for it."""
        self._is_dismissed = True
        for _, answer in self._requests.values():
            if not answer.done():
                answer.set_exception(self._no_answer())

    def ping(self) -> None:
        """Ask for a sign of life, unless we are busy with a record and could not read it."""
        if self.boot and not (self._is_busy or self.is_answer_owed):
            self.is_answer_owed = True
            self.send(link.Ping())

    async def request(
        self, request_id: str, call: link.Call, shape: Any, deadline: float | None
    ) -> Any:
        """Wait for the host's answer, across its restarts. Raises `Failed`, or its `HostAway`.

        Without a deadline, it waits for as long as the host is there.
        """
        if self._is_dismissed:
            raise self._no_answer()
        request = link.Request(id=request_id, call=call)
        answer: asyncio.Future[link.Response] = asyncio.get_running_loop().create_future()
        self._requests[request_id] = request, answer
        if self.boot:
            self.send(request)
        self.need()
        try:
            while not (await asyncio.wait([answer], timeout=deadline or AWAY_AFTER))[0]:
                if self.is_silent or not self.boot:
                    raise self._no_answer(HostAway)
                if deadline:
                    raise self._no_answer()
        finally:
            del self._requests[request_id]
        if failure := (response := answer.result()).failure:
            raise link.Failed(failure.kind, failure.subject, failure.output)
        return msgspec.convert(response.value, shape)

    def _no_answer(self, error: type[link.Failed] = link.Failed) -> link.Failed:
        return error("host_away", self.name)

    def _on_hello(self, hello: link.Hello) -> None:
        """Check a host's hello. Raises `ConnectionError` if it is not even to be heard."""

    def _welcomes(self, hello: link.Hello) -> bool:
        """Whether it may have new turns, now that its kept events are in."""
        return hello.version == link.VERSION

    def _is_old(self, hello: link.Hello) -> bool:
        """Whether a successor would run other code."""
        return hello.is_outdated

    async def _retire_if_old(self, hello: link.Hello, listener: HostListener) -> None:
        """Shut down an old host once it is idle. Until then, one of our version takes turns."""
        if self._is_old(hello) and not await listener.is_working(hello):
            self.boot = None
            if not await listener.is_working(hello):  # A turn may just have been claimed.
                self.send(link.Shutdown())

    async def _converse(
        self,
        batches: AsyncIterator[list[link.ToGateway]],
        send: Callable[[link.ToHost], None],
        listener: HostListener,
    ) -> None:
        """Serve one connection, from hello to its end. OSError means that there was no hello."""
        try:
            # A frozen host accepts a connection, and says hello whenever it thaws.
            self.is_answer_owed = True
            records: list[link.ToGateway] = await anext(batches, [])
            if not (records and isinstance(hello := records.pop(0), link.Hello)):
                raise ConnectionError("it closed the link without a word")
            self._send = send
            self._on_hello(hello)
            await listener.on_hello(hello)
            while len(records) < hello.kept:
                if not (more := await anext(batches, None)):
                    return
                records += more
            await self._receive(records[: hello.kept], listener)
            if self._welcomes(hello):
                self.boot = hello.boot
                for request, _ in self._requests.values():
                    self.send(request)
            await listener.on_ready(hello)
            await self._receive(records[hello.kept :], listener)
            await self._retire_if_old(hello, listener)
            async for batch in batches:
                await self._receive(batch, listener)
                await self._retire_if_old(hello, listener)
        finally:
            self.is_answer_owed = self._is_busy = False
            self.boot = self._send = None

    async def _receive(self, records: Sequence[object], listener: HostListener) -> None:
        self.is_answer_owed, self._is_busy = False, True
        for record in records:
            match record:
                case link.Leaving():
                    self.boot = None
                case link.Progress():
                    await listener.on_progress(record)
                case link.Response() if record.id in self._requests:
                    _, answer = self._requests[record.id]
                    if not answer.done():
                        answer.set_result(record)
        if events := [record for record in records if isinstance(record, link.Event)]:
            await listener.on_events(events)
            for event in events:
                self.send(link.Confirm(event=event.seq))
        self._is_busy = False
