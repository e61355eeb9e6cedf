"""Opens connections, and copies bytes between them."""

import asyncio
import contextlib
import socket
import ssl
from collections.abc import Sequence
from typing import NamedTuple

CHUNK = 2**16
NEXT_ADDRESS_AFTER = 3.0
HALF_CLOSED_DEADLINE = 600.0
"""Seconds that one end may go on for, once the other has finished."""


class Stream(NamedTuple):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter


async def connect(addresses: Sequence[str], port: int) -> Stream:
    """Connect to the first of the addresses that answers. Raises `OSError`."""
    for address in addresses[:-1]:
        with contextlib.suppress(OSError):
            async with asyncio.timeout(NEXT_ADDRESS_AFTER):
                return Stream(*await asyncio.open_connection(address, port))
    return Stream(*await asyncio.open_connection(addresses[-1], port))


async def accept(connection: socket.socket, tls: ssl.SSLContext | None) -> Stream:
    """Become the server of a connection. Raises `OSError`."""
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
    protocol = asyncio.StreamReaderProtocol(reader)
    transport, _ = await loop.connect_accepted_socket(lambda: protocol, connection, ssl=tls)
    return Stream(reader, asyncio.StreamWriter(transport, protocol, reader, loop))


async def splice(one: Stream, other: Stream) -> None:
    """Copy both ways, until both ends have finished or one has failed."""
    with contextlib.suppress(ExceptionGroup):
        async with asyncio.TaskGroup() as tasks:
            both = tasks.create_task(_copy(one, other)), tasks.create_task(_copy(other, one))
            await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
            async with asyncio.timeout(HALF_CLOSED_DEADLINE):
                await asyncio.wait(both)


async def _copy(source: Stream, sink: Stream) -> None:
    while data := await source.reader.read(CHUNK):
        sink.writer.write(data)
        await sink.writer.drain()
    if sink.writer.can_write_eof():
        sink.writer.write_eof()
    else:
        sink.writer.close()
