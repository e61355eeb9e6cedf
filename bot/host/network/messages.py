"""HTTP/1.1 messages on a connection, framed by h11."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable
from typing import TYPE_CHECKING, Any

from bot.host.network.streams import CHUNK, Stream

if TYPE_CHECKING:
    import h11

MAX_HEAD = 2**16
_HOP_BY_HOP = {
    *(b"connection", b"keep-alive", b"upgrade", b"host"),
    *(b"proxy-connection", b"proxy-authorization", b"proxy-authenticate"),
}


class HttpStream:
    """One end of a connection. A message that is not valid raises `ValueError`."""

    def __init__(self, stream: Stream, *, is_server: bool) -> None:
        import h11

        self.stream = stream
        self._h11 = h11.Connection(h11.SERVER if is_server else h11.CLIENT, MAX_HEAD)

    @property
    def may_answer(self) -> bool:
        """Whether no part of a final answer has been sent."""
        import h11

        return self._h11.our_state in (h11.IDLE, h11.SEND_RESPONSE)

    async def receive(self) -> Any:
        import h11

        try:
            while (event := self._h11.next_event()) is h11.NEED_DATA:
                self._h11.receive_data(await self.stream.reader.read(CHUNK))
        except h11.ProtocolError as error:
            raise ValueError("the message is not valid HTTP, or was cut short") from error
        if isinstance(event, h11.ConnectionClosed):
            raise ConnectionResetError("the connection was closed")
        return event

    async def body(self) -> AsyncIterator[h11.Event]:
        """The rest of the message whose head was received, with its end."""
        import h11

        while not isinstance(event := await self.receive(), h11.EndOfMessage):
            yield event
        yield h11.EndOfMessage()

    async def send(self, *events: h11.Event) -> None:
        import h11

        try:
            self.stream.writer.write(b"".join(self._h11.send(event) or b"" for event in events))
        except h11.ProtocolError as error:
            raise ValueError("the message is not valid HTTP") from error
        await self.stream.writer.drain()

    def hand_over(self, to: Stream) -> None:
        """Pass on what came right after the last message, now that this is a tunnel."""
        to.writer.write(self._h11.trailing_data[0])


def passed_on(message: h11.Request | h11.Response) -> list[tuple[Any, Any]]:
    """The headers with which to pass a message on. They close the connection after it."""
    headers: Iterable[tuple[bytes, bytes]] = message.headers.raw_items()
    # Given both a length and chunks, the next server might take the body for a second request.
    is_chunked = any(name == b"transfer-encoding" for name, _ in message.headers)
    dropped = _HOP_BY_HOP | ({b"content-length"} if is_chunked else set())
    kept = [(name, value) for name, value in headers if name.lower() not in dropped]
    return [*kept, (b"Connection", b"close")]
