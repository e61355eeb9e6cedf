"""Copies bytes between two connections."""

import asyncio
import contextlib
from typing import NamedTuple

CHUNK = 2**16


class Stream(NamedTuple):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter


async def splice(one: Stream, other: Stream) -> None:
    """Copy both ways, until both ends have finished or one has failed."""
    with contextlib.suppress(ExceptionGroup):
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(_copy(one, other))
            tasks.create_task(_copy(other, one))


async def _copy(source: Stream, sink: Stream) -> None:
    while data := await source.reader.read(CHUNK):
        sink.writer.write(data)
        await sink.writer.drain()
    if sink.writer.can_write_eof():
        sink.writer.write_eof()
    else:
        sink.writer.close()
