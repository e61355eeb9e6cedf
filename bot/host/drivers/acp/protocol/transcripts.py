"""Follows the files in which an agent keeps its conversation, for what ACP does not tell."""

import asyncio
import contextlib
from pathlib import Path

from bot.host.drivers import lines
from bot.host.drivers.base import Json, Place


class TranscriptFiles:
    """Files of JSON lines, which only grow."""

    def __init__(self, place: Place, pattern: str) -> None:
        self._place = place
        self._pattern = pattern
        self._offsets: dict[Path, int] = {}

    async def new_records(self) -> list[Json]:
        records, self._offsets = await asyncio.to_thread(self._read, dict(self._offsets))
        return records

    def _read(self, offsets: dict[Path, int]) -> tuple[list[Json], dict[Path, int]]:
        records: list[Json] = []
        for path in filter(Path.is_file, self._place.stored.glob(self._pattern)):
            with contextlib.suppress(OSError), self._place.open_stored(path) as file:
                file.seek(offsets.get(path, 0))
                while (line := file.readline()).endswith(b"\n"):
                    offsets[path] = file.tell()
                    records += lines.parse([line])
        return records, offsets
