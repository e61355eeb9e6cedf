"""A JSON object on each line of a program's standard streams: every protocol here is that."""

import contextlib
import json
import logging
from collections.abc import AsyncIterator, Iterable, Iterator

from bot.host.drivers.base import Json, Process

log = logging.getLogger(__name__)


def send(process: Process, message: Json) -> None:
    if process.is_running:
        process.stdin.write(json.dumps(message).encode() + b"\n")


async def receive(process: Process) -> AsyncIterator[Json]:
    """Read messages until the program ends. A line that is too long or no object is skipped."""
    while not process.stdout.at_eof():
        try:
            line = await process.stdout.readline()
            message = json.loads(line.decode(errors="replace")) if line.strip() else None
        except (ValueError, RecursionError) as error:
            log.warning("Skipped a line of an agent's output: %s", type(error).__name__)
            continue
        if isinstance(message, dict):
            yield message


def parse(lines: Iterable[str | bytes]) -> Iterator[Json]:
    """Read the lines of a file that an agent keeps. A line that is no JSON object is skipped."""
    for line in lines:
        with contextlib.suppress(ValueError):
            if isinstance(entry := json.loads(line), dict):
                yield entry
