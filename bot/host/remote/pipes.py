"""Runs a program for a caller that passes its output on, and not only whether it failed."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass

from bot.host.system.git import MAX_OUTPUT, Git, errors_of
from bot.host.system.processes import Process

CHUNK = 2**16

Sink = Callable[[bytes], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Output:
    status: int = 0
    text: str = ""
    errors: str = ""


@contextlib.asynccontextmanager
async def running(git: Git, argv: Sequence[str]) -> AsyncIterator[Process]:
    process = await git.site.start(argv, {"GIT_TERMINAL_PROMPT": "0", **git.env})
    try:
        yield process
    finally:
        await process.end()


async def run(git: Git, *argv: str, feed: bytes = b"", into: Sink | None = None) -> Output:
    """Run a program with git's folder and environment. Its output goes `into` a sink, if given."""
    kept = bytearray()
    async with running(git, argv) as process:
        process.stdin.write(feed)
        process.stdin.close()
        while data := await process.stdout.read(CHUNK):
            if into:
                await into(data)
            else:
                kept += data[: MAX_OUTPUT - len(kept)]
        status = await process.wait()
    return Output(status, kept.decode(errors="replace"), errors_of(process))
