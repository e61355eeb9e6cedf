"""The gateway's end of the link to a host on another machine."""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncGenerator, Awaitable, Callable
from itertools import count, takewhile
from typing import Protocol

from bot.base import retries
from bot.link import bus, frames
from bot.link import messages as link
from bot.link.peer import HostListener, Peer

Fence = Callable[[], Awaitable[None]]
"""Returns only while this gateway leads."""


class RemoteListener(HostListener, Protocol):
    async def on_left(self) -> None:
        """Note that the host has stopped in order, so that no further result is to come."""


class RemoteHost(Peer):
    def __init__(self, name: str, address: bus.Address, *, fence: Fence) -> None:
        super().__init__(name)
        self.is_expected = False
        """It has joined and not left, so its silence is a trouble."""
        self._address = address
        self._fence = fence
        self._outgoing: asyncio.Queue[frames.Down] = asyncio.Queue()
        self._line = ""

    @property
    def is_unheard(self) -> bool:
        return self.is_expected and (self.is_answer_owed or not self._send)

    async def run(self, listener: RemoteListener) -> None:
        """Keep the link up. Nothing that one host says can end the gateway."""
        await retries.retry_connection(Exception, f"The link to {self.name}")(self._serve, listener)

    async def _serve(self, listener: RemoteListener) -> None:
        try:
            async with bus.connect(self._address) as connection:
                self.problem, self._outgoing = "", asyncio.Queue()
                await connection.listen("reports")
                await connection.listen("news")
                await bus.together(
                    self._send_frames(connection), self._open_lines(connection, listener)
                )
        except Exception as error:
            self.problem = str(error)
            raise

    async def _send_frames(self, connection: bus.Bus) -> None:
        while True:
            frame = await self._outgoing.get()
            await self._fence()
            if frame.line == self._line:
                await connection.send("commands", frame)

    async def _open_lines(self, connection: bus.Bus, listener: RemoteListener) -> None:
        while True:
            with contextlib.suppress(ConnectionError):
                await self._use_line(connection, listener)

    async def _use_line(self, connection: bus.Bus, listener: RemoteListener) -> None:
        line, numbers = secrets.token_hex(8), count(1)

        def send(record: link.ToHost) -> None:
            self._outgoing.put_nowait(frames.Command(line, next(numbers), record))

        self._line = line
        self._outgoing.put_nowait(frames.Connect(line))
        said = _records(connection, line, listener, self._fence)
        async with contextlib.aclosing(said) as records:
            await self._converse(records, send, listener)

    def _on_hello(self, hello: link.Hello) -> None:
        self.is_expected, self.problem = True, ""
        if hello.version != link.VERSION and not hello.is_outdated:
            self.problem = (
                f"the host speaks version {hello.version} of the link and the gateway "
                f"{link.VERSION}; install the same Crewline on both"
            )
            self._outgoing.put_nowait(frames.Refuse(self._line, self.problem))


async def _records(
    connection: bus.Bus, line: str, listener: RemoteListener, fence: Fence
) -> AsyncGenerator[list[link.ToGateway], None]:
    """What the host says on one line. It ends when the host asks for another."""
    opening = _Opening()
    while True:
        arrived: list[frames.Up | None] = await connection.receive(frames.Up)
        whole = takewhile(lambda frame: frame is not None, arrived)
        reports = [frame for frame in whole if isinstance(frame, frames.Report)]
        if not opening.has_begun and (events := _events_beside(line, reports)):
            await listener.on_events(events)
        ours = [report.record for report in reports if report.line == line]
        if records := opening.in_order(ours):
            yield records
        if frames.Stopped(line) in arrived and None not in arrived:
            await listener.on_left()
        await fence()  # They may be for a successor.
        await connection.forget_received()
        if None in arrived:
            raise bus.BusError("a report cannot be read")
        ends = frames.Reconnect(), frames.Reconnect(line), frames.Stopped(line)
        if any(end in arrived for end in ends):
            return


def _events_beside(line: str, reports: list[frames.Report]) -> list[link.Event]:
    """The events that waited in the stream for a gateway, whose host may have gone since.

    The host sends them again on the next line, which only `Woke` cannot bear.
    """
    others = (report.record for report in reports if report.line != line)
    events = (record for record in others if isinstance(record, link.Event))
    return [event for event in events if not isinstance(event.body, link.Woke)]


class _Opening:
    """A line starts with the hello and the kept events. News can overtake them, so it waits."""

    def __init__(self) -> None:
        self.has_begun = False
        self._owed = 1
        self._early: list[link.ToGateway] = []

    def in_order(self, records: list[link.ToGateway]) -> list[link.ToGateway]:
        ordered: list[link.ToGateway] = []
        for record in records:
            if not self._owed:
                ordered.append(record)
            elif isinstance(record, link.Hello | link.Event):
                self._owed = record.kept if isinstance(record, link.Hello) else self._owed - 1
                self.has_begun = True
                ordered += record, *(() if self._owed else self._early)
            else:
                self._early.append(record)
        return ordered
