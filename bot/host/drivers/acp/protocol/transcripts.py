"""Follows the files in which an agent keeps its conversation, for what ACP does not tell."""

import asyncio
import contextlib
from pathlib import Path

from bot.host.drivers import lines
from bot.host.drivers.base import Json, Launch


def folders_for(launch: Launch, variable: str, default: str = "") -> list[Path]:
    """Where we may find the folder that the agent knows by this variable, or else in its home.

    In a sandbox it lies in the session's own home, unless it is mounted.
    """
    home = Path(launch.agent.env.get("HOME") or Path.home())
    folder = launch.site.folder / (launch.agent.env.get(variable) or home / default)
    if (sandbox := launch.site.sandbox) and sandbox.home and folder.is_relative_to(Path.home()):
        return [sandbox.home / folder.relative_to(Path.home()), folder]
    return [folder]


class TranscriptFiles:
    """Files of JSON lines, which only grow."""

    def __init__(self, folders: list[Path], pattern: str) -> None:
        self._folders = folders
        self._pattern = pattern
        self._offsets: dict[Path, int] = {}

    async def new_records(self) -> list[Json]:
        records, self._offsets = await asyncio.to_thread(self._read, dict(self._offsets))
        return records

    def _read(self, offsets: dict[Path, int]) -> tuple[list[Json], dict[Path, int]]:
        records: list[Json] = []
        found = (path for folder in self._folders for path in folder.glob(self._pattern))
        for path in filter(Path.is_file, found):
            with contextlib.suppress(OSError), path.open("rb") as file:
                file.seek(offsets.get(path, 0))
                while (line := file.readline()).endswith(b"\n"):
                    offsets[path] = file.tell()
                    records += lines.parse([line])
        return records, offsets
